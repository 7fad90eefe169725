"""Writes a checkpoint's files, and checks them before they get their names."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .accounting import lost_by_translation, lost_by_writing, lost_on_reopening
from .converting import convert
from .core.contents import Contents, Output
from .core.conversion import Exporter, NamedShapes
from .core.errors import ExportError
from .core.folder import LocalFolder
from .core.format import Format
from .core.losses import Loss
from .core.text import counted, listed, printable
from .loading import open_path
from .origin import Origin
from .remote.url import Location
from .repacking import repacked
from .staging import Stage, staged
from .verifying import UNVERIFIED, Located, Verifier
from .writing import write_outputs


@dataclass(frozen=True)
class ExportReport:
    """The files written, what the fixes changed, what was not carried over, and what was verified."""

    files: list[Location]
    changes: list[str]
    lost: list[Loss]
    checked: list[str]

    @property
    def losses(self) -> list[str]:
        """`lost` in sentences."""
        return list(map(str, self.lost))

    def to_json(self) -> dict[str, list[str]]:
        files = list(map(str, self.files))
        return {"files": files, "changes": self.changes, "losses": self.losses, "checked": self.checked}

    def __str__(self) -> str:
        parts = {
            "Wrote": list(map(str, self.files)),
            "Changed": self.changes,
            "Lost": [loss.brief() for loss in self.lost],
            "Checked": self.checked,
        }
        return "\n".join(f"{label}: {printable(line)}" for label, lines in parts.items() for line in lines)


@dataclass(frozen=True)
class Export:
    """One export of `contents` to `path`, in any of three ways. `changes` and `losses` are those of the fixes."""

    origin: Origin
    contents: Contents[Any]
    path: Location
    changes: list[str]
    losses: list[Loss]
    overwrite: bool
    verifier: Verifier | None

    def __post_init__(self) -> None:
        if damage := self.contents.damage:
            raise ExportError(f"{damage[0]} To export what is still readable, apply the fix 'salvage' first.")

    def as_it_came(self) -> ExportReport:
        origin, contents, archive = self.origin, self.contents, self.origin.archive
        outputs = contents.outputs()
        if not outputs:
            raise ExportError(f"{contents.name}: nothing readable is left to export.")
        names = [archive.name] if archive else [output.name for output in outputs]
        losses = lost_by_writing(contents, {output.name for output in outputs}, self.losses)
        with staged(self.path, names, protected=origin.files(contents), overwrite=self.overwrite) as stage:
            members = stage.folder / f"{archive.name}.members" if archive else stage.folder
            write_outputs(members, outputs)
            reopened, checked = self._check(origin.format, contents, members, outputs[0].name, compare=True)
            losses = lost_on_reopening(contents, reopened, losses)
            if archive:
                written = {origin.inner_prefix + o.name: LocalFolder(members).open(o.name) for o in outputs}
                read = [origin.inner_prefix + member for member in contents.members]
                packed, left_out = repacked(archive, origin, read, written, is_edited=bool(self.changes))
                write_outputs(stage.folder, [packed])
                losses += left_out
        changes = [*self.changes, *(f"Took the {kind} off {name}." for name, kind in contents.wrapped.items())]
        return ExportReport([self.path / name for name in names], changes + stage.changes, losses, checked)

    def converted(self, format: str) -> ExportReport:
        converted = convert(self.contents, format, self.path.name)
        outputs = converted.contents.outputs()
        with self._staged_files(outputs) as stage:
            write_outputs(stage.folder, outputs)
            reopened, checked = self._check(
                converted.format, converted.contents, stage.folder, outputs[0].name, compare=False
            )
            losses = lost_on_reopening(converted.contents, reopened, self.losses + converted.losses)
        return ExportReport(self._files(outputs), self.changes + converted.changes + stage.changes, losses, checked)

    def translated(self, exporter: Exporter, inputs: NamedShapes) -> ExportReport:
        exported = exporter.export(self.contents, self.path.name, inputs)
        with self._staged_files(exported.outputs) as stage:
            write_outputs(stage.folder, exported.outputs)
            file = stage.folder / self.path.name
            checked = [*exported.check(file), *self._verify_translation(file)]
        carried = self.contents.by_name if exported.carried is None else exported.carried
        losses = self.losses + lost_by_translation(self.contents, carried, exported.losses)
        return ExportReport(
            self._files(exported.outputs), self.changes + exported.changes + stage.changes, losses, checked
        )

    def _staged_files(self, outputs: Sequence[Output]) -> AbstractContextManager[Stage]:
        names, source = [output.name for output in outputs], self.origin.files(self.contents)
        return staged(self.path.parent, names, protected=source, overwrite=self.overwrite, among_others=True)

    def _files(self, outputs: Sequence[Output]) -> list[Location]:
        return [self.path.parent / output.name for output in outputs]

    def _check(
        self, format: Format, contents: Contents[Any], folder: Path, entry: str, *, compare: bool
    ) -> tuple[Contents[Any], list[str]]:
        """Read the export back, so that a fault of ours is caught here and not by the user's framework."""
        reopened = format.read(LocalFolder(folder), entry, **contents.load_options())
        wanted, found = _outline(contents), _outline(reopened)
        if reopened.damage or wanted != found:
            fault = reopened.damage[0].cause if reopened.damage else f"{listed(sorted(wanted ^ found))} differ."
            raise ExportError(f"{contents.name}: the export did not read back as it should, and was discarded: {fault}")
        tensors = counted(sum(row.stored for row in reopened.rows), "tensor")
        graph = f", and the graph's {counted(len(reopened.graph.nodes), 'node')}" if reopened.graph else ""
        checked = [f"The files were reopened, and hold the expected names, shapes and types of {tensors}{graph}."]
        if self.verifier is None:
            return reopened, [*checked, UNVERIFIED]
        return reopened, checked + self.verifier.verify(Located(folder, reopened), self._source() if compare else None)

    def _source(self) -> Located | None:
        """The original's own files, if a framework can open them where they are."""
        origin = self.origin
        if not isinstance(origin.folder, LocalFolder):
            return None
        return Located(origin.folder.root, origin.format.read(origin.folder, origin.entry, **origin.options))

    def _verify_translation(self, file: Path) -> list[str]:
        """Against the model that was translated: the source or, after fixes, a copy that has them."""
        if self.verifier is None:
            return [UNVERIFIED]
        original = None if self.changes else self._source()
        if original is None:
            original = Located(file.parent / f"{file.name}.original", self.contents)
            write_outputs(original.folder, self.contents.outputs())
        verifier = replace(self.verifier, must_agree=True)
        return verifier.verify(Located(file.parent, open_path(file, {})[1]), original, is_translation=True)


def _outline(contents: Contents[Any]) -> set[str]:
    tensors = {f"{row.name} ({row.dtype} {row.shape} {row.stype})" for row in contents.rows if row.stored}
    return tensors | ({f"a graph of {len(contents.graph.nodes)} nodes"} if contents.graph else set())
