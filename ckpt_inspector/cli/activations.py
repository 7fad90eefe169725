"""`ckpt-inspector activations`: the range of every value of a running model."""

import argparse
import math
from dataclasses import dataclass
from typing import Any

from ..analysis.activations import COLUMNS, Activation, Activations, activations
from ..checkpoint import state_of
from ..core.shapes import format_shape
from ..exporting.runnables import runnable
from .command import Command, add_inputs, add_path, checkpoint_of, input_shapes
from .terminal import Terminal


@dataclass(frozen=True)
class Measured:
    found: Activations

    @property
    def failed(self) -> bool:
        """Infinity alone is no failure, since attention masks have it."""
        return self.found.first_nan is not None

    def to_json(self) -> dict[str, Any]:
        first_nan = self.found.first_nan
        return {
            "seeded": self.found.is_seeded,
            "first_nan": first_nan.name if first_nan else None,
            "remarks": self.found.remarks,
            "values": list(map(_plain, self.found.rows)),
        }

    def show(self, terminal: Terminal) -> None:
        terminal.table(map(_cells, self.found.rows), COLUMNS)
        terminal.line()
        for remark in self.found.remarks:
            terminal.paragraph(remark)


def _plain(row: Activation) -> dict[str, Any]:
    """JSON has no NaN, so the ends of a range that does not exist are null."""
    return row._asdict() | ({"min": None, "max": None} if math.isnan(row.min) else {})


def _cells(row: Activation) -> list[str]:
    ends = ("" if math.isnan(end) else f"{end:.4g}" for end in (row.min, row.max))
    counts = (f"{count:,}" for count in (row.zeros, row.nan, row.inf))
    return [row.name, format_shape(row.shape), row.dtype, *ends, *counts, ", ".join(row.faults)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_path(parser)
    parser.add_argument("--data", metavar="NPZ", help="the inputs to run it on, by name; without it they are seeded")
    add_inputs(parser, "the shape of a seeded input")


def run(arguments: argparse.Namespace) -> Measured:
    state = state_of(checkpoint_of(arguments))
    return Measured(activations(runnable(state.format, state.contents, arguments.data, input_shapes(arguments))))


COMMAND = Command(
    "activations", "Run a model, and show each value's range, the first NaN and float16's limits.", add_arguments, run
)
