"""Writes a checkpoint's files, and checks them before they get their names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.capabilities import load_options_of
from ..core.contents import Contents, Output, open_salvage
from ..core.conversion import NamedShapes
from ..core.errors import ExportError
from ..core.folder import LocalFolder
from ..core.format import Format
from ..core.losses import Loss
from ..core.text import counted, listed, printable
from ..loading import salvage_mark
from ..loading.origin import Origin
from ..loading.reading import open_path
from ..rules.damage import unwrapping_changes
from ..storage.url import Location
from .accounting import AppliedEdit, former_names, lost_by_translation, lost_by_writing, lost_on_reopening
from .converting import convert, exporter_named
from .repacking import repacked
from .staging import staged
from .verifying import UNVERIFIED, Located, Verification, Verifier
from .writing import write_outputs


@dataclass(frozen=True)
class ExportReport:
    """The files written, what the fixes changed, what was not carried over, and what was verified."""

    files: list[Location]
    changes: list[str]
    lost: list[Loss]
    checked: list[str]
    unverified: bool = False  # a verification was asked for, and could not be made

    @property
    def losses(self) -> list[str]:
        """`lost` in sentences."""
        return list(map(str, self.lost))

    def to_json(self) -> dict[str, Any]:
        files = list(map(str, self.files))
        sentences = {"changes": self.changes, "losses": self.losses, "checked": self.checked}
        return {"files": files, **sentences, "unverified": self.unverified}

    def __str__(self) -> str:
        parts = {
            "Wrote": list(map(str, self.files)),
            "Changed": self.changes,
            "Lost": [loss.brief() for loss in self.lost],
            "Checked": self.checked,
        }
        return "\n".join(f"{label}: {printable(line)}" for label, lines in parts.items() for line in lines)


@dataclass(frozen=True)
class Plan:
    """What an export will write, and what that changes and loses. Making one writes nothing.

    `format` reads the files back as `contents`. A translation has a `check` of its own instead.
    """

    outputs: list[Output]
    changes: list[str]
    losses: list[Loss]
    format: Format
    contents: Contents[Any]
    is_one_file: bool = False
    check: Callable[[Path], list[str]] | None = None


@dataclass(frozen=True)
class Export:
    """The export of `contents`, which `history` made of the checkpoint at `origin`."""

    origin: Origin
    contents: Contents[Any]
    history: Sequence[AppliedEdit]

    def plan(self, format: str | None, file_name: str, inputs: NamedShapes | None) -> Plan:
        """In its own format, or else converted or translated into the file `file_name`."""
        contents, own = self.contents, self.origin.format
        changes = [change for applied in self.history for change in applied.edit.changes]
        losses = [loss for applied in self.history for loss in applied.lost]
        if exporter := exporter_named(own, format):
            exported = exporter.export(contents, file_name, inputs)
            losses += lost_by_translation(contents, exported.carried, exported.losses)
            plan = Plan(exported.outputs, changes + exported.changes, losses, own, contents, True, exported.check)
        elif format is not None:
            new = convert(contents, format, file_name)
            plan = Plan(
                new.contents.outputs(), changes + new.changes, losses + new.losses, new.format, new.contents, True
            )
        elif outputs := contents.outputs():
            marks = [name for name in contents.members if name.endswith(salvage_mark.SUFFIX)]
            losses = lost_by_writing(contents, {*marks, *(output.name for output in outputs)}, losses)
            plan = Plan(outputs, changes + unwrapping_changes(contents), losses, own, contents)
        else:
            raise ExportError(f"{contents.name}: nothing readable is left to export.")
        return replace(plan, changes=plan.changes + former_names(self.history, plan.losses))

    def write(self, plan: Plan, path: Location, overwrite: bool, verifier: Verifier | None) -> ExportReport:
        origin, salvage = self.origin, open_salvage(self.contents)
        archive, folder = (None, path.parent) if plan.is_one_file else (origin.archive, path)
        entry = plan.outputs[0].name
        names = [output.name for output in plan.outputs] + ([entry + salvage_mark.SUFFIX] if salvage else [])
        published = [archive.name] if archive else names
        source = origin.files(self.contents)
        with staged(
            folder,
            published,
            protected=source,
            overwrite=overwrite,
            among_others=plan.is_one_file,
            beside_source=origin.folder.has,
        ) as stage:
            members = stage.folder / f"{archive.name}.members" if archive else stage.folder
            write_outputs(members, plan.outputs)
            if plan.check:
                checked, losses = plan.check(members / entry), plan.losses
                reopened = open_path(members / entry, {})[1] if verifier or salvage else None
            else:
                reopened = plan.format.read(LocalFolder(members), entry, **load_options_of(plan.contents))
                checked = [_require_same(plan.contents, reopened)]
                losses = lost_on_reopening(plan.contents, reopened, plan.losses)
            if reopened and salvage:
                write_outputs(members, [salvage_mark.mark_output(reopened, salvage, entry)])
            verification = Verification([UNVERIFIED])
            if reopened and verifier:
                verification = self._verify(verifier, plan, Located(members, reopened))
            if archive:
                written = {origin.inner_prefix + name: LocalFolder(members).open(name) for name in names}
                read = [origin.inner_prefix + member for member in self.contents.members]
                packed, left_out = repacked(archive, origin, read, written, is_edited=bool(self.history))
                write_outputs(stage.folder, [packed])
                losses = losses + left_out
        files, checked = [folder / name for name in published], checked + verification.sentences
        return ExportReport(files, plan.changes + stage.changes, losses, checked, not verification.is_complete)

    def _verify(self, verifier: Verifier, plan: Plan, export: Located) -> Verification:
        if plan.check is None:
            return verifier.verify(export, None if plan.is_one_file else self._source())
        # A translation is compared with the model that was translated: the source or, after fixes, a copy with them.
        original = None if self.history else self._source()
        if original is None:
            title = "the edited model" if self.history else "the original"
            original = Located(export.folder / f"{plan.outputs[0].name}.original", self.contents, title)
            write_outputs(original.folder, self.contents.outputs())
        return replace(verifier, must_agree=True).verify(export, original, is_translation=True)

    def _source(self) -> Located | None:
        """The original's own files, if a framework can open them where they are."""
        origin = self.origin
        if not isinstance(origin.folder, LocalFolder):
            return None
        return Located(origin.folder.root, origin.format.read(origin.folder, origin.entry, **origin.options))


def _require_same(contents: Contents[Any], reopened: Contents[Any]) -> str:
    """The export is read back, so that a fault of ours is caught here and not by the user's framework."""
    wanted, found = _outline(contents), _outline(reopened)
    if reopened.damage or wanted != found:
        fault = reopened.damage[0].cause if reopened.damage else f"{listed(sorted(wanted ^ found))} differ."
        raise ExportError(f"{contents.name}: the export did not read back as it should, and was discarded: {fault}")
    tensors = counted(sum(row.stored for row in reopened.rows), "tensor")
    graph = f", and the graph's {counted(len(reopened.graph.nodes), 'node')}" if reopened.graph else ""
    return f"The files were reopened, and hold the expected names, shapes and types of {tensors}{graph}."


def _outline(contents: Contents[Any]) -> set[str]:
    tensors = {f"{row.name} ({row.dtype} {row.shape} {row.stype})" for row in contents.rows if row.stored}
    return tensors | ({f"a graph of {len(contents.graph.nodes)} nodes"} if contents.graph else set())
