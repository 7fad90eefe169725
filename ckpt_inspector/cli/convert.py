"""`ckpt-inspector convert`: the tensors in another format, or the whole model for another framework."""

import argparse
import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..checkpoint import state_of
from ..core.conversion import Proposal
from ..core.errors import OptionError
from ..core.shapes import parse_named_shape
from ..exporting.converting import CONVERTERS, TRANSLATIONS, implied_format
from ..exporting.export import ExportReport
from ..exporting.requests import parse_constant
from ..exporting.translating import exporter_named
from ..recipe import Recipe
from ..storage.resolving import place_of
from ..views.dimensions import editable
from .apply_syntax import parse_step
from .command import Command, add_path, add_verification, checkpoint_of
from .terminal import Terminal


@dataclass(frozen=True)
class Conversion:
    """A dry run's report has no files."""

    report: ExportReport
    proposal: Proposal | None = None  # of a translation

    @property
    def failed(self) -> bool:
        return self.report.unverified

    def to_json(self) -> dict[str, Any]:
        return self.report.to_json() | (self.proposal._asdict() if self.proposal else {})

    def show(self, terminal: Terminal) -> None:
        if self.proposal:
            terminal.line(f"With {_as_flags(self.proposal)}")
        for change in self.report.changes:
            terminal.paragraph(change)
        for loss in self.report.lost:
            terminal.paragraph(f"Lost: {loss.brief()}", "yellow")
        for file in self.report.files:
            terminal.line(f"Wrote {file}")
        terminal.paragraph(" ".join(self.report.checked) or "This was a dry run: nothing was written.", "dim")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_path(parser)
    parser.add_argument("file", metavar="FILE", help="the file or folder to write; a known suffix implies the format")
    parser.add_argument("--format", choices=[*CONVERTERS, *TRANSLATIONS])
    parser.add_argument("--apply", action="append", default=[], metavar="'FIX NAME=VALUE ...'", help="first this fix")
    add_verification(parser)
    parser.add_argument(
        "--output", action="append", default=[], metavar="NAME", help="a node that a translation ends at"
    )
    parser.add_argument(
        "--constant", action="append", default=[], metavar="NAME=VALUE", help="fix an input: is_training=false"
    )
    parser.add_argument("--opset", type=int, help="of a translation to ONNX")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file, but never the source")
    parser.add_argument("--dry-run", action="store_true", help="say what would be lost, and write nothing")


def run(arguments: argparse.Namespace) -> Conversion:
    file = arguments.file
    checkpoint = checkpoint_of(arguments).apply(Recipe(tuple(map(parse_step, arguments.apply))))
    if (format := arguments.format or implied_format(place_of(file), state_of(checkpoint).format)) is None:
        raise OptionError(f"{file}: its suffix implies no format. Choose one with --format.")
    boundary: dict[str, Any] = {
        "inputs": {name: parse_named_shape(text) for name, text in _pairs(arguments.input)},
        "outputs": arguments.output,
        "constants": {name: parse_constant(name, text) for name, text in _pairs(arguments.constant)},
    }
    is_translation = exporter_named(state_of(checkpoint).format, format) is not None
    proposal = checkpoint.propose(**boundary) if is_translation else None
    if proposal and (proposal.unvalued or (proposal.unshaped and not arguments.dry_run)):
        raise OptionError(f"{checkpoint.name}: the graph does not tell all. Complete these: {_as_flags(proposal)}")
    if proposal and not arguments.dry_run and any(name not in boundary["constants"] for name in proposal.constants):
        raise OptionError(
            f"{checkpoint.name}: some inputs seem to switch training on. For inference, give {_as_flags(proposal)}"
        )
    if arguments.dry_run:
        boundary["constants"] = proposal.constants if proposal else boundary["constants"]  # as they are shown
        return Conversion(checkpoint.preview(format, **boundary, opset=arguments.opset), proposal)
    options = {"opset": arguments.opset, "overwrite": arguments.overwrite, "verify_with": arguments.verify_with}
    return Conversion(checkpoint.export(file, format, **boundary, **options, data=arguments.data), proposal)


def _pairs(texts: Sequence[str]) -> Iterator[tuple[str, str]]:
    return ((name, value) for name, _, value in (text.rpartition("=") for text in texts))


def _as_flags(proposal: Proposal) -> str:
    """In capitals is what the user has to fill in."""
    inputs = {name: "SHAPE" if s is None else editable(s).replace(" ", "") for name, s in proposal.inputs.items()}
    constants = {name: "VALUE" if value is None else json.dumps(value) for name, value in proposal.constants.items()}
    flags = [
        *(("--input", f"{name}={shape}") for name, shape in inputs.items()),
        *(("--output", name) for name in proposal.outputs),
        *(("--constant", f"{name}={value}") for name, value in constants.items()),
    ]
    return " ".join(map(shlex.join, flags))


COMMAND = Command("convert", "Write the tensors in another format, or translate the model.", add_arguments, run)
