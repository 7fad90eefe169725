"""Checks the files of an export before they are published: with our own reader, and on request in a framework."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from ..core.capabilities import load_options_of
from ..core.contents import Contents
from ..core.errors import ExportError
from ..core.folder import LocalFolder
from ..core.losses import Loss
from ..core.text import counted, listed
from ..core.views import Showing
from ..loading.origin import Origin
from ..loading.reading import open_path
from ..translation.model import model_files
from .accounting import lost_on_reopening
from .parting import after_edits, after_translation
from .planning import Plan
from .verifying import Located, Verification, Verifier
from .writing import write_outputs


def read_back(plan: Plan, folder: Path, will_reopen: bool) -> tuple[Contents | None, list[str], list[Loss]]:
    """What the files hold, what was checked, and all the losses. A translation is reopened only on request."""
    if plan.translation:
        checked = plan.translation.check(folder / plan.entry)
        entry = plan.outputs[-1].name if plan.translation.trial else plan.entry  # source code is no checkpoint
        return open_path(folder / entry, {})[1] if will_reopen else None, checked, plan.losses
    reopened = plan.format.read(LocalFolder(folder), plan.entry, **load_options_of(plan.contents))
    if plan.is_renamed and (unfound := [each.name for each in plan.outputs if each.name not in reopened.members]):
        raise ExportError(f"{plan.entry}: under this name, {listed(unfound)} would not be found. Name a folder.")
    return reopened, [_require_same(plan.contents, reopened)], lost_on_reopening(plan.contents, reopened, plan.losses)


def verify(plan: Plan, verifier: Verifier, export: Located) -> Verification:
    if (translation := plan.translation) is None:
        if original := None if plan.is_converted else _source(plan.origin):
            verifier = replace(verifier, locate=partial(after_edits, plan.format, export.contents, original.contents))
        return verifier.verify(export, original)
    verifier, scratch = replace(verifier, must_agree=True), export.folder / f"{plan.entry}.original"
    if translation.trial and translation.model:
        write_outputs(scratch, files := model_files(translation.model, "model.onnx"))
        pivot = Located(scratch, open_path(scratch / files[0].name, {})[1], "the ONNX model")
        return verifier.verify_source(
            plan.entry, export.folder, replace(translation.trial, feeds=translation.feeds()), pivot
        )
    # A translation is compared with the model that was translated: the source or, after fixes, a copy with them.
    original = None if plan.has_fixes or translation.part else _source(plan.origin)
    if original is None:
        title = "the edited model" if plan.has_fixes or translation.part else "the original"
        original = Located(scratch, translation.part or plan.edited, title)
        write_outputs(original.folder, original.contents.outputs())
    assert export.contents.graph
    request = replace(plan.request, outputs=plan.request.outputs or export.contents.graph.output_names)
    locate = partial(
        after_translation, plan.format, plan.edited, plan.request, original=original, python=verifier.python
    )
    return replace(verifier, locate=locate).verify_translation(export, original, request, translation.feeds())


def _source(origin: Origin) -> Located | None:
    """The original's own files, if a framework can open them where they are."""
    folder = origin.folder.whole if isinstance(origin.folder, Showing) else origin.folder
    if not isinstance(folder, LocalFolder):
        return None
    return Located(folder.root, origin.format.read(origin.folder, origin.entry, **origin.options))


def _require_same(contents: Contents, reopened: Contents) -> str:
    """The export is read back, so that a fault of ours is caught here and not by the user's framework."""
    wanted, found = _outline(contents), _outline(reopened)
    if reopened.damage or wanted != found:
        fault = reopened.damage[0].cause if reopened.damage else f"{listed(sorted(wanted ^ found))} differ."
        raise ExportError(f"{contents.name}: the export did not read back as it should, and was discarded: {fault}")
    tensors = counted(sum(row.stored for row in reopened.rows), "tensor")
    graph = f", and the graph's {counted(len(reopened.graph.nodes), 'node')}" if reopened.graph else ""
    return f"The files were reopened, and hold the expected names, shapes and types of {tensors}{graph}."


def _outline(contents: Contents) -> set[str]:
    tensors = {f"{row.name} ({row.dtype} {row.shape} {row.stype})" for row in contents.rows if row.stored}
    return tensors | ({f"a graph of {len(contents.graph.nodes)} nodes"} if contents.graph else set())
