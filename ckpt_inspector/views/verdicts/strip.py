"""The one thing to say under the chips: the worst finding, or how things stand when there is none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...core.findings import Fix
from ...core.target import Target
from ...core.text import counted, listed
from ...diagnosis.causes import Cause
from .. import markup
from .chips import target_name, target_names

Tone = Literal["error", "warning", "info", "safe"]


@dataclass(frozen=True)
class Standing:
    """What is known of a checkpoint. `loads` and the two lists after it are of the usual targets."""

    causes: Sequence[Cause]
    target: Target | None = None
    pending: str = ""  # a sentence on the checks that have not been made, if any
    has_findings: bool = True
    needs_export: bool = False  # it has been edited, or the target reads only a translation of it
    is_cured: bool = False  # the fixes have removed an error or a warning
    loads: Sequence[str] = ()
    lost: Sequence[str] = ()  # they failed only after a fix
    unchecked: Sequence[str] = ()  # a sentence for each gap
    unshaped: Sequence[str] = ()  # the graph's inputs that have been given no shape


class Strip(NamedTuple):
    """`rest` is the label of the way to the other findings. `asks_shape` names an input."""

    tone: Tone
    sign: str
    lead: str
    message: str
    rest: str = ""
    fix: Fix | None = None
    repair: str = ""
    offers_export: bool = False
    asks_shape: str = ""


def strip(standing: Standing) -> Strip:
    if not standing.has_findings:
        return Strip("info", "…", "", standing.pending)
    causes = [cause for cause in standing.causes if cause.matters]
    if any(cause.is_error for cause in causes):
        return _finding(standing, causes)._replace(repair=repair_label(causes))
    for cause in causes:
        if cause.lead.unchecked and (name := next((n for n in cause.subjects if n in standing.unshaped), "")):
            return Strip("warning", "?", "", cause.lead.message, _more(len(causes) - 1), asks_shape=name)
    if standing.is_cured:
        return _without_fault(standing, causes)._replace(lead="Fixed.", offers_export=True)
    found = _finding(standing, causes) if causes else _without_fault(standing, causes)
    return found._replace(offers_export=standing.needs_export)


def repair_label(causes: Sequence[Cause]) -> str:
    """Empty if no error has a safe fix. It says "all" only if each has one."""
    errors = [cause for cause in causes if cause.is_error]
    curable = sum(cause.safe_fix is not None for cause in errors)
    if curable < len(errors):
        return f"Repair {curable} of {len(errors)}" if curable else ""
    return {0: "", 1: "Repair", 2: "Repair both"}.get(curable, f"Repair all {curable}")


def strip_html(said: Strip) -> str:
    lead = f"<b>{markup.text(said.lead)}</b> " if said.lead else ""
    whole = markup.text(f"{said.lead} {said.message}".strip())
    sign = f'<span class="ckpt-sign" aria-hidden="true">{said.sign}</span>'
    words = f'<span class="ckpt-words" title="{whole}">{lead}{markup.text(said.message)}</span>'
    return f'<div role="status">{sign}{words}</div>'


def _finding(standing: Standing, causes: Sequence[Cause]) -> Strip:
    cause = causes[0]
    finding, fix, rest = cause.lead, next(iter(cause.fixes), None), _more(len(causes) - 1)
    if cause.targets:  # which nobody chose, so it is no alarm
        others = f" and {counted(len(cause.targets) - 1, 'other')}" if cause.targets[1:] else ""
        return Strip("info", "✗", f"In {target_name(cause.targets[0])}{others}:", finding.message, rest, fix)
    lead = "Your error:" if finding.explains_error else ""
    if finding.severity == "error":
        return Strip("error", "✗", lead, finding.message, rest, fix)
    return Strip("warning", "?" if finding.unchecked else "!", lead, finding.message, rest, fix)


def _without_fault(standing: Standing, causes: Sequence[Cause]) -> Strip:
    """`causes` are the warnings that are left, and the errors of targets that nobody chose."""
    gaps = [f.message for cause in standing.causes for f in cause.findings if f.unchecked]
    rest = f"{len(causes)} more" if causes else "Details" if standing.causes else ""
    if standing.target is None and not standing.loads:
        gaps += standing.unchecked
    if standing.pending:
        return Strip("info", "…", "", " ".join(["No error found so far.", standing.pending, *gaps[:1]]), rest)
    if gaps:
        return Strip("warning", "?", "", f"No error found, but not everything was checked. {gaps[0]}", rest)
    if standing.target:
        return Strip("safe", "✓", "", f"No errors for {target_name(standing.target)}.", rest)
    sentences = [f"It loads in {_names(standing.loads)}."] if standing.loads else []
    if failing := [t for t in dict.fromkeys(t for c in causes for t in c.targets) if t not in standing.lost]:
        sentences.append(f"It still fails in {_names(failing)}.")
    if standing.lost:
        sentences.append(f"It now fails in {_names(standing.lost)}.")
    if not standing.loads:
        return Strip("info", "?", "", " ".join([*sentences, "Choose a target to see whether it loads there."]), rest)
    return Strip("safe", "✓", "", " ".join(sentences), rest)


def _names(targets: Sequence[str]) -> str:
    return listed(target_names(targets), 5)


def _more(count: int) -> str:
    return f"{count:,} more" if count else "Details"
