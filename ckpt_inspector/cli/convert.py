"""`ckpt-inspector convert`: the tensors in another format."""

import argparse
from dataclasses import dataclass
from typing import Any

from ..checkpoint import state_of
from ..core.errors import OptionError
from ..exporting.converting import CONVERTERS, implied_format
from ..exporting.export import ExportReport
from ..recipe import Recipe
from ..registry import FORMATS
from ..storage.resolving import place_of
from .apply_syntax import parse_step
from .command import Command, add_path, add_verification, checkpoint_of, input_shapes
from .terminal import Terminal


@dataclass(frozen=True)
class Conversion:
    """A dry run's report has no files."""

    report: ExportReport

    @property
    def failed(self) -> bool:
        return self.report.unverified

    def to_json(self) -> dict[str, Any]:
        return self.report.to_json()

    def show(self, terminal: Terminal) -> None:
        for change in self.report.changes:
            terminal.paragraph(change)
        for loss in self.report.lost:
            terminal.paragraph(f"Lost: {loss.brief()}", "yellow")
        for file in self.report.files:
            terminal.line(f"Wrote {file}")
        terminal.paragraph(" ".join(self.report.checked) or "This was a dry run: nothing was written.", "dim")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_path(parser)
    parser.add_argument("file", metavar="FILE", help="the file to write; a known suffix implies the format")
    parser.add_argument(
        "--format", choices=[*CONVERTERS, *(e.framework.name for format in FORMATS for e in format.exporters)]
    )
    parser.add_argument("--apply", action="append", default=[], metavar="'FIX NAME=VALUE ...'", help="first this fix")
    add_verification(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file, but never the source")
    parser.add_argument("--dry-run", action="store_true", help="say what would be lost, and write nothing")


def run(arguments: argparse.Namespace) -> Conversion:
    file = arguments.file
    checkpoint = checkpoint_of(arguments).apply(Recipe(tuple(map(parse_step, arguments.apply))))
    if (format := arguments.format or implied_format(place_of(file), state_of(checkpoint).format)) is None:
        raise OptionError(f"{file}: its suffix implies no format. Choose one with --format.")
    if arguments.dry_run:
        return Conversion(checkpoint.preview(format, input_shapes(arguments)))
    inputs, python = input_shapes(arguments), arguments.verify_with
    return Conversion(checkpoint.export(file, format, inputs=inputs, overwrite=arguments.overwrite, verify_with=python))


COMMAND = Command("convert", "Write the tensors to one file of another format.", add_arguments, run)
