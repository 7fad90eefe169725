"""What the Export tab says before and after an export."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ...checkpoint import Checkpoint, state_of
from ...core.conversion import Proposal
from ...core.errors import CheckpointError
from ...core.text import counted, listed
from ...exporting import naming
from ...exporting.export import ExportReport
from ...exporting.planning import Plan, plan_export
from ...exporting.requests import checked_request
from ...storage.resolving import place_of
from ...views import markup
from ...views.screen_words import for_the_screen
from .boundary import Boundary
from .choices import is_translation, proposed_name


class Preview(NamedTuple):
    """A translation has a proposal, even where it is refused. It has no plan while a value has to be asked for."""

    plan: Plan | None
    proposal: Proposal | None = None
    refusal: str = ""


def previewed(checkpoint: Checkpoint, format: str, boundary: Boundary) -> Preview:
    state, name = state_of(checkpoint), "".join(proposed_name(checkpoint, format))
    state.require_undamaged()
    request = replace(checked_request(state.name, **boundary._asdict()), is_preview=True)
    plan = partial(plan_export, state.origin, state.contents, state.history, format, name, request)
    if not is_translation(checkpoint, format):
        return Preview(plan())
    proposal = checkpoint.propose(boundary.inputs, outputs=boundary.outputs, constants=boundary.constants)
    try:
        return Preview(None if proposal.unvalued else plan(), proposal)
    except CheckpointError as error:
        return Preview(None, proposal, for_the_screen(str(error)))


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


def objection_html(message: str) -> str:
    return f'<span class="ckpt-objection ckpt-error">{markup.text(message)}</span>'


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
