"""The row of an open checkpoint: its size, its findings and its verdicts."""

from collections.abc import Sequence
from dataclasses import replace

from ..checkpoint import Checkpoint, state_of
from ..core.findings import Finding
from ..diagnosis.verdicts import word_for
from ..editing.repairing import usual_verdicts
from .plan import Plan
from .rows import Row


def described(path: str, checkpoint: Checkpoint, plan: Plan) -> Row:
    target = plan.target_for(checkpoint)
    findings = checkpoint.diagnose(target, values=plan.values)
    stored = [tensor for tensor in checkpoint.tensors.values() if tensor.stored]
    row = Row(
        path=path,
        format=checkpoint.format,
        tensors=len(stored),
        parameters=checkpoint.parameters,
        bytes=sum(tensor.nbytes or 0 for tensor in stored),
        files=state_of(checkpoint).contents.members,
        target=str(target) if target else None,
        errors=sum(finding.severity == "error" for finding in findings),
        warnings=sum(finding.severity == "warning" for finding in findings),
        codes=codes(findings),
        message=next((finding.message for finding in findings if finding.severity != "info"), None),
    )
    return with_verdicts(row, checkpoint, findings, plan)


def with_verdicts(row: Row, checkpoint: Checkpoint, findings: Sequence[Finding], plan: Plan) -> Row:
    """`findings` are those for the scan's target, where it applies."""
    verdicts = usual_verdicts(state_of(checkpoint), findings)
    loads, fails, unchecked = (
        tuple(each.target for each in verdicts if each.verdict == word) for word in ("loads", "fails", "unchecked")
    )
    row = replace(row, loads=loads, fails=fails, unchecked=unchecked, verdict=None, reason=None)
    word, reason = word_for(findings)
    if plan.target and not plan.target_for(checkpoint) and word != "fails":
        word, reason = "unchecked", f"Its format, {checkpoint.format}, is not one of {plan.target.framework}'s."
    # With no target, only what holds for every target is a verdict.
    return row if word == "loads" and not plan.target else replace(row, verdict=word, reason=reason or None)


def codes(findings: Sequence[Finding]) -> tuple[str, ...]:
    """Of errors and warnings, worst first."""
    return tuple(dict.fromkeys(finding.code for finding in findings if finding.severity != "info"))
