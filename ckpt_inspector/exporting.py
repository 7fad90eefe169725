"""Writes a checkpoint's files, and checks them before they get their names."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .converting import convert
from .core import progress
from .core.contents import Contents, Output
from .core.conversion import Exporter, NamedShapes
from .core.errors import CheckpointWarning, ExportError
from .core.folder import LocalFolder
from .core.format import Format
from .core.text import counted, listed
from .loading import Origin
from .staging import staged


@dataclass(frozen=True)
class ExportReport:
    """The files written, what the fixes changed, what was not carried over, and what was verified."""

    files: list[Path]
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


def export(
    origin: Origin, contents: Contents[Any], folder: Path, changes: list[str], losses: list[str], overwrite: bool
) -> ExportReport:
    _require_whole(contents)
    outputs = contents.outputs()
    if not outputs:
        raise ExportError(f"{contents.name}: nothing readable is left to export.")
    archive = origin.archive
    names = [archive.name] if archive else [output.name for output in outputs]
    folder = folder.expanduser().absolute()
    with staged(folder, names, protected=origin.files(contents), overwrite=overwrite) as stage:
        members = stage / f"{archive.name}.members" if archive else stage
        _write(members, outputs)
        checked = _check(origin.format, contents, members, outputs[0].name)
        if archive:
            written = {origin.inner_prefix + output.name: LocalFolder(members).open(output.name) for output in outputs}
            read = [origin.inner_prefix + member for member in contents.members]
            _write(stage, [archive.repacked(without=read, written=written)])
            losses = [
                *losses,
                *(f"The archive's member {name}, which is no plain file inside it." for name in archive.skipped),
            ]
    return ExportReport([folder / name for name in names], changes, [*losses, *contents.export_losses()], checked)


def export_as(
    format: str,
    origin: Origin,
    contents: Contents[Any],
    file: Path,
    changes: list[str],
    losses: list[str],
    overwrite: bool,
) -> ExportReport:
    _require_whole(contents)
    file = file.expanduser().absolute()
    converted = convert(contents, format, file.name)
    for danger in converted.dangers:
        warnings.warn(f"{contents.name}: {danger}", CheckpointWarning, stacklevel=3)
    outputs = converted.contents.outputs()
    names = [output.name for output in outputs]
    with staged(file.parent, names, protected=origin.files(contents), overwrite=overwrite, among_others=True) as stage:
        _write(stage, outputs)
        checked = _check(converted.format, converted.contents, stage, names[0])
    return ExportReport([file.parent / name for name in names], changes, losses + converted.losses, checked)


def export_model(
    exporter: Exporter,
    inputs: NamedShapes,
    origin: Origin,
    contents: Contents[Any],
    file: Path,
    changes: list[str],
    losses: list[str],
    overwrite: bool,
) -> ExportReport:
    _require_whole(contents)
    file = file.expanduser().absolute()
    exported = exporter.export(contents, file.name, inputs)
    names = [output.name for output in exported.outputs]
    with staged(file.parent, names, protected=origin.files(contents), overwrite=overwrite, among_others=True) as stage:
        _write(stage, exported.outputs)
        checked = [*exported.check(stage / names[0]), "No framework has compared its outputs with the original's."]
    return ExportReport(
        [file.parent / name for name in names], changes + exported.changes, losses + exported.losses, checked
    )


def _require_whole(contents: Contents[Any]) -> None:
    if contents.damage:
        raise ExportError(f"{contents.damage[0]} To export what is still readable, apply the fix 'salvage' first.")


def _write(folder: Path, outputs: Sequence[Output]) -> None:
    with progress.task(f"Writing {listed(output.name for output in outputs)}", sum(output.size for output in outputs)):
        for output in outputs:
            path = folder / output.name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as out:
                output.write(out)
                out.flush()
                os.fsync(out.fileno())


def _check(format: Format, contents: Contents[Any], folder: Path, entry: str) -> list[str]:
    """Read the export back, so that a fault of ours is caught here and not by the user's framework."""
    reopened = format.read(LocalFolder(folder), entry, **contents.load_options())
    wanted, found = _outline(contents), _outline(reopened)
    if reopened.damage or wanted != found:
        fault = reopened.damage[0].cause if reopened.damage else f"{listed(sorted(wanted ^ found))} differ."
        raise ExportError(f"{contents.name}: the export did not read back as it should, and was discarded: {fault}")
    tensors = counted(sum(row.stored for row in reopened.rows), "tensor")
    graph = f", and the graph's {counted(len(reopened.graph.nodes), 'node')}" if reopened.graph else ""
    return [
        f"The files were reopened, and hold the expected names, shapes and types of {tensors}{graph}.",
        "No framework has loaded them.",
    ]


def _outline(contents: Contents[Any]) -> set[str]:
    tensors = {f"{row.name} ({row.dtype} {row.shape} {row.stype})" for row in contents.rows if row.stored}
    return tensors | ({f"a graph of {len(contents.graph.nodes)} nodes"} if contents.graph else set())
