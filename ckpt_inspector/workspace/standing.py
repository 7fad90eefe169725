"""What the checks have found, gathered for the chips and the strip."""

from collections.abc import Iterable
from dataclasses import replace

from ..checkpoint import Checkpoint, state_of
from ..core.findings import Finding
from ..core.target import Target
from ..diagnosis.checking import parse_target, value_codes
from ..diagnosis.verdicts import word_for
from ..editing.repairing import is_for_a_library
from ..exporting.translating import exporters_of
from ..models.contents import FolderContents
from ..views.verdicts.chips import Chip, Mark, chips
from ..views.verdicts.strip import Standing
from .background_checks import BackgroundChecks

_VALUES_UNREAD = "The values have not all been checked."


def chips_of(checks: BackgroundChecks) -> list[Chip]:
    """The usual targets, those that the checkpoint can be exported for, and the chosen one."""
    checkpoint, chosen = checks.request.checkpoint, checks.request.target
    if checkpoint is None:
        return []
    waiting: Mark = "unchecked" if checks.stage == "stopped" else "checking"
    judged = {parse_target(each.target): (each.verdict, each.reason) for each in checks.verdicts}
    marks: dict[Target | None, tuple[Mark, str]] = {parse_target(t): (waiting, "") for t in checks.usual_targets}
    marks |= judged
    for target in _export_targets(checkpoint):
        marks[target] = "unchecked", "The export is checked once it is the target."
    if chosen and (chosen not in judged or checks.request.like):  # a usual verdict is about the files alone
        marks[chosen] = word_for(checks.findings) if checks.has_findings else (waiting, "")
    if checks.stage != "done":
        marks |= {target: (mark, _VALUES_UNREAD) for target, (mark, _) in marks.items() if mark == "loads"}
    return chips({target: mark for target, mark in marks.items() if target}, chosen)


def standing_of(checks: BackgroundChecks) -> Standing:
    request, verdicts = checks.request, checks.verdicts
    assert request.checkpoint is not None
    if isinstance(state_of(request.checkpoint).contents, FolderContents):
        verdicts = list(filter(is_for_a_library, verdicts))  # that its weights can be read is no all-clear
    inputs = checks.inference.inputs if checks.inference else ()
    return Standing(
        checks.causes,
        request.target,
        pending=_pending(checks),
        has_findings=checks.has_findings,
        needs_export=bool(request.checkpoint.history) or request.target in _export_targets(request.checkpoint),
        is_cured=_is_cured(checks),
        loads=[each.target for each in verdicts if each.verdict == "loads"],
        lost=_lost_targets(checks),
        unchecked=[each.reason for each in verdicts if each.verdict == "unchecked"],
        unshaped=[name for name in inputs if name not in request.inputs],
    )


def _export_targets(checkpoint: Checkpoint) -> list[Target]:
    exporters = exporters_of(state_of(checkpoint).format) if checkpoint.graph else ()
    return [Target(exporter.framework.name) for exporter in exporters]


def _is_cured(checks: BackgroundChecks) -> bool:
    """Whether a fault that was seen before a fix is known to be gone: for the target or, with none, for any."""
    request = checks.request
    assert request.checkpoint is not None
    unknown = set() if checks.stage == "done" else value_codes(state_of(request.checkpoint).format)
    passing = {
        each.target
        for each in checks.verdicts
        if each.verdict == "loads" and request.target in (None, parse_target(each.target))
    }
    for seen in checks.earlier.values():
        is_same_question = replace(seen.request, checkpoint=request.checkpoint) == request
        if is_same_question and _faults(seen.findings) - _faults(checks.findings) - unknown:
            return True
        if not _faults(seen.findings) & unknown and any(
            each.verdict == "fails" and each.target in passing for each in seen.verdicts
        ):
            return True
    return False


def _faults(findings: Iterable[Finding]) -> set[str]:
    return {finding.code for finding in findings if finding.severity != "info" and not finding.unchecked}


def _lost_targets(checks: BackgroundChecks) -> list[str]:
    first = checks.earlier[min(checks.earlier)].verdicts if checks.earlier else ()
    passed = {each.target for each in first if each.verdict != "fails"}
    return [each.target for each in checks.verdicts if each.verdict == "fails" and each.target in passed]


def _pending(checks: BackgroundChecks) -> str:
    if checks.stage == "done":
        return ""
    if not checks.has_findings:
        return "Nothing has been checked." if checks.stage == "stopped" else "Checking the headers and the graph…"
    return _VALUES_UNREAD if checks.stage == "stopped" else "The values are still being checked."
