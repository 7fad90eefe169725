"""Writes a checkpoint's files, and checks them before they get their names."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .converting import convert
from .core.contents import Contents, Output
from .core.conversion import Exporter, NamedShapes
from .core.errors import CheckpointWarning, ExportError
from .core.folder import LocalFolder
from .core.format import Format
from .core.text import counted, listed
from .loading import open_path
from .origin import Origin
from .remote.url import Location
from .staging import staged
from .verifying import UNVERIFIED, Located, Verifier
from .writing import write_outputs


@dataclass(frozen=True)
class ExportReport:
    """The files written, what the fixes changed, what was not carried over, and what was verified."""

    files: list[Location]
    changes: list[str]
    losses: list[str]
    checked: list[str]

    def __str__(self) -> str:
        parts = {
            "Wrote": list(map(str, self.files)),
            "Changed": self.changes,
            "Lost": self.losses,
            "Checked": self.checked,
        }
        return "\n".join(f"{label}: {line}" for label, lines in parts.items() for line in lines)


@dataclass(frozen=True)
class Export:
    """One export of `contents` to `path`, in any of three ways. `changes` and `losses` are those of the fixes."""

    origin: Origin
    contents: Contents[Any]
    path: Location
    changes: list[str]
    losses: list[str]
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
        losses = [*self.losses, *contents.export_losses()]
        with staged(self.path, names, protected=origin.files(contents), overwrite=self.overwrite) as stage:
            members = stage / f"{archive.name}.members" if archive else stage
            write_outputs(members, outputs)
            checked = self._check(origin.format, contents, members, outputs[0].name, compare=True)
            if archive:
                written = {origin.inner_prefix + o.name: LocalFolder(members).open(o.name) for o in outputs}
                read = [origin.inner_prefix + member for member in contents.members]
                write_outputs(stage, [archive.repacked(without=read, written=written)])
                losses += [
                    f"The archive's member {name}, which is no plain file inside it." for name in archive.skipped
                ]
        changes = [*self.changes, *(f"Took the {kind} off {name}." for name, kind in contents.wrapped.items())]
        return ExportReport([self.path / name for name in names], changes, losses, checked)

    def converted(self, format: str) -> ExportReport:
        converted = convert(self.contents, format, self.path.name)
        for danger in converted.dangers:
            warnings.warn(f"{self.contents.name}: {danger}", CheckpointWarning, stacklevel=3)
        outputs = converted.contents.outputs()
        with self._staged_files(outputs) as stage:
            write_outputs(stage, outputs)
            checked = self._check(converted.format, converted.contents, stage, outputs[0].name, compare=False)
        return ExportReport(self._files(outputs), self.changes, self.losses + converted.losses, checked)

    def translated(self, exporter: Exporter, inputs: NamedShapes) -> ExportReport:
        exported = exporter.export(self.contents, self.path.name, inputs)
        with self._staged_files(exported.outputs) as stage:
            write_outputs(stage, exported.outputs)
            file = stage / self.path.name
            checked = [*exported.check(file), *self._verify_translation(file)]
        return ExportReport(
            self._files(exported.outputs), self.changes + exported.changes, self.losses + exported.losses, checked
        )

    def _staged_files(self, outputs: Sequence[Output]) -> AbstractContextManager[Path]:
        names, source = [output.name for output in outputs], self.origin.files(self.contents)
        return staged(self.path.parent, names, protected=source, overwrite=self.overwrite, among_others=True)

    def _files(self, outputs: Sequence[Output]) -> list[Location]:
        return [self.path.parent / output.name for output in outputs]

    def _check(self, format: Format, contents: Contents[Any], folder: Path, entry: str, *, compare: bool) -> list[str]:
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
            return [*checked, UNVERIFIED]
        return checked + self.verifier.verify(Located(folder, reopened), self._source() if compare else None)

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
