"""The row of an open checkpoint: its size, its findings and its verdicts."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.findings import Finding
from ..diagnosis.verdicts import word_for
from ..editing.repairing import usual_verdicts
from ..editing.state import State
from ..models.contents import FolderContents
from .plan import ScanPlan
from .rows import Row


def described(path: str, state: State, plan: ScanPlan) -> Row:
    target = plan.target_for(state)
    findings = state.diagnose(target, values=plan.values)
    stored = [tensor for tensor in state.contents.by_name.values() if tensor.stored]
    row = Row(
        path=path,
        format=state.origin.format.name,
        tensors=len(stored),
        parameters=state.parameters,
        bytes=sum(tensor.nbytes or 0 for tensor in stored),
        files=state.contents.members,
        target=str(target) if target else None,
        errors=sum(finding.severity == "error" for finding in findings),
        warnings=sum(finding.severity == "warning" for finding in findings),
        codes=codes(findings),
        message=next((finding.message for finding in findings if finding.severity != "info"), None),
    )
    return with_verdicts(row, state, findings, plan)


def with_verdicts(row: Row, state: State, findings: Sequence[Finding], plan: ScanPlan) -> Row:
    """`findings` are those for the scan's target, where it applies."""
    verdicts = usual_verdicts(state, findings)
    loads, fails, unchecked = (
        tuple(each.target for each in verdicts if each.verdict == word) for word in ("loads", "fails", "unchecked")
    )
    row = replace(row, loads=loads, fails=fails, unchecked=unchecked, verdict=None, reason=None)
    word, reason = word_for(findings)
    if plan.target and not plan.target_for(state) and word != "fails":
        word, reason = "unchecked", f"Its format, {state.origin.format.name}, is not one of {plan.target.framework}'s."
        if isinstance(state.contents, FolderContents):
            reason = f"It is a folder for {state.contents.library}, and not for {plan.target.framework}."
    # With no target, only what holds for every target is a verdict.
    return row if word == "loads" and not plan.target else replace(row, verdict=word, reason=reason or None)


def codes(findings: Sequence[Finding]) -> tuple[str, ...]:
    """Of errors and warnings, worst first."""
    return tuple(dict.fromkeys(finding.code for finding in findings if finding.severity != "info"))
