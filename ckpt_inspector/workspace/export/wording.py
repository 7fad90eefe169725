"""What the Export tab says before and after an export."""

from collections.abc import Sequence
from dataclasses import replace

from ...checkpoint import Checkpoint, state_of
from ...core.shapes import InputShapes
from ...core.text import counted, listed
from ...exporting import naming
from ...exporting.export import ExportReport
from ...exporting.planning import Plan, plan_export
from ...exporting.requests import checked_request
from ...storage.resolving import place_of
from ...views import markup
from ...views.screen_words import for_the_screen
from .choices import is_translation, proposed_name

SHAPES_NEEDED = '<b role="status" class="ckpt-objection ckpt-warning">It needs the shape of the input, below.</b>'


def planned(checkpoint: Checkpoint, format: str, inputs: InputShapes) -> Plan:
    """A translation that still needs the shape of an input has no outputs."""
    state, name = state_of(checkpoint), "".join(proposed_name(checkpoint, format))
    state.require_undamaged()
    request = replace(checked_request(state.name, inputs), is_preview=True)
    return plan_export(state.origin, state.contents, state.history, format, name, request)


def carried(checkpoint: Checkpoint, format: str) -> str:
    """What goes into the export."""
    if format == naming.OWN:
        what = f"All of this {state_of(checkpoint).format.title} checkpoint"
    else:
        what = "The graph and its weights" if is_translation(checkpoint, format) else "The tensors only"
    fixes = len(checkpoint.history)
    return f"{what}, with {'1 fix' if fixes == 1 else f'{fixes:,} fixes'}." if fixes else f"{what}."


def files_at(plan: Plan, path: str) -> str:
    """What an export in its own format makes of `path`."""
    place = place_of(path)
    if path.endswith("/") or not naming.names_a_file(place, plan.members):
        return f"A folder with {listed(plan.published, 4)}."
    names = [output.name for output in plan.as_file(place.name).outputs]
    return f"The {'file' if len(names) == 1 else 'files'} {listed(names, 4)}."


def losses_html(plan: Plan) -> str:
    lines = "".join(f"<div>{markup.text(loss.brief())}</div>" for loss in plan.losses)
    return lines or markup.muted("Nothing.")


def report_html(report: ExportReport, files: Sequence[str]) -> str:
    return markup.labelled(
        {
            "Wrote": files,
            "Changed": report.changes or ["Nothing."],
            "Lost": [loss.brief() for loss in report.lost] or ["Nothing."],
            "Checked": [for_the_screen(sentence) for sentence in report.checked],
        }
    )


def headline(report: ExportReport, where: str, caveat: str) -> tuple[str, str]:
    """A sentence and its tone. `caveat` is what the findings, or a change since the click, add to it."""
    unverified = "The verification could not be made." if report.unverified else ""
    said = [f"Exported {counted(len(report.files), 'file')}{where}.", caveat, unverified]
    return " ".join(filter(None, said)), "warning" if caveat or unverified else "safe"
