"""`ckpt-inspector compare`: where the values of two running models part."""

import argparse
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..agreement.result import Agreement, Row
from ..agreement.running import TOLERANCE, agreement
from ..checkpoint import load
from .command import Command, add_inputs, input_shapes
from .terminal import Terminal

_AROUND = 3  # rows on each side of the first that differs


@dataclass(frozen=True)
class Compared:
    found: Agreement
    shows_all: bool

    @property
    def failed(self) -> bool:
        return not self.found.agrees

    def to_json(self) -> dict[str, Any]:
        found = self.found
        return {
            "agrees": found.agrees,
            "verdict": found.verdict,
            "first": _as_json(found.first) if found.first else None,
            "causes": [cause._asdict() for cause in found.causes],
            "notes": found.notes,
            "counts": Counter(row.status for row in found.rows),
            "values": [_as_json(row) for row in found.rows],
        }

    def show(self, terminal: Terminal) -> None:
        found, rows = self.found, self.found.rows
        terminal.paragraph(found.verdict, "bold")
        for number, cause in enumerate(found.causes):
            terminal.paragraph(
                ("Also: " if number else "" if cause.kind == "unknown" else "Likely cause: ") + cause.text
            )
        if not self.shows_all:
            at = next((at for at, row in enumerate(rows) if row.status == "differs"), None)
            rows = () if at is None else rows[max(at - _AROUND, 0) : at + _AROUND + 1]
        if rows:
            terminal.line()
            cells = [
                (
                    row.name,
                    row.op,
                    row.other or "",
                    row.status,
                    "" if math.isnan(row.error) else f"{row.error:.3g}",
                    row.note,
                )
                for row in rows
            ]
            terminal.table(
                cells, ("name", "op", "other", "status", "error", "note" if any(r.note for r in rows) else "")
            )
            terminal.line()
        for note in found.notes:
            terminal.paragraph(note)


def _as_json(row: Row) -> dict[str, Any]:
    """JSON has no NaN or infinity, so those become null."""
    return {key: None if isinstance(v, float) and not math.isfinite(v) else v for key, v in row._asdict().items()}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a model with a graph: ONNX, MXNet or TensorFlow")
    parser.add_argument("b", metavar="B", help="another, or an .npz of values that were recorded elsewhere")
    parser.add_argument("--data", metavar="FILE.npz", help="the inputs by name; without it they are seeded")
    add_inputs(parser, "the shape of a seeded input")
    parser.add_argument(
        "--tolerance", type=float, default=TOLERANCE, help="relative to a value's largest magnitude (%(default)s)"
    )
    parser.add_argument("--all", action="store_true", help="list every value")


def run(arguments: argparse.Namespace) -> Compared:
    found = agreement(
        load(arguments.a), load(arguments.b), arguments.data, input_shapes(arguments), arguments.tolerance
    )
    return Compared(found, arguments.all)


COMMAND = Command("compare", "Run two models, and name the first value where they part.", add_arguments, run)
