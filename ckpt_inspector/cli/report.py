"""`ckpt-inspector report`: one page to send to someone."""

import argparse
from dataclasses import dataclass
from typing import Any

from ..checkpoint import state_of
from ..core.errors import ExportError
from ..exporting.publishing import Destination
from ..storage.place import Place
from ..storage.resolving import place_of
from .command import Command, add_inputs, add_path, add_target, checkpoint_of, input_shapes
from .diagnosis import Diagnosis
from .terminal import Terminal


@dataclass(frozen=True, kw_only=True)
class Report(Diagnosis):
    file: Place

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"report": str(self.file)}

    def show(self, terminal: Terminal) -> None:
        terminal.line(f"Wrote {self.file}")
        terminal.paragraph(self.tally(), "bold")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_path(parser)
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="the HTML file to write")
    add_target(parser, "where it must load")
    add_inputs(parser, "a shape that the graph must take")
    parser.add_argument("--values", action="store_true", help="also read the weights, and add their statistics")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file, but no checkpoint's")


def run(arguments: argparse.Namespace) -> Report:
    from ..views.report import Page  # the other commands do without the widget's imports

    checkpoint = checkpoint_of(arguments)
    inputs = input_shapes(arguments)
    file = place_of(arguments.output)
    if file.names_a_folder():
        raise ExportError(f"{file}: this is a folder. Name the page itself, such as report.html.")
    # Staged first, so that a name which is taken is refused before the weights are read.
    with Destination.of_note(file, arguments.overwrite, checkpoint.files).staged() as stage:
        findings = checkpoint.diagnose(arguments.target, values=arguments.values, inputs=inputs)
        page = Page(state_of(checkpoint), findings, arguments.target, arguments.values, inputs)
        (stage.folder / file.name).write_text(page.html(), encoding="utf-8")
    return Report(checkpoint, findings, arguments.target, arguments.values, file=file)


COMMAND = Command("report", "Write one HTML page with the summary, findings, graph and table.", add_arguments, run)
