"""`ckpt-inspector diff`: what changed between two checkpoints."""

import argparse
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..analysis.comparison import Difference, compare
from ..checkpoint import load, opened
from .command import Command
from .terminal import Terminal


@dataclass(frozen=True)
class Differences:
    rows: list[Difference]

    @property
    def failed(self) -> bool:
        return any(row.status != "same" for row in self.rows)

    def to_json(self) -> dict[str, Any]:
        """JSON has no NaN or infinity, so those become null."""
        rows = [
            row._asdict() | ({} if math.isfinite(row.max_abs_diff) else {"max_abs_diff": None}) for row in self.rows
        ]
        return {"counts": Counter(row.status for row in self.rows), "tensors": rows}

    def show(self, terminal: Terminal) -> None:
        if differing := [row for row in self.rows if row.status != "same"]:
            cells = ((name, status, f"{gap:.6g}" * (status == "changed")) for name, status, gap in differing)
            terminal.table(cells, ("name", "status", "max_abs_diff"))
            terminal.line()
        counts = Counter(row.status for row in self.rows)
        terminal.line(", ".join(f"{count:,} {status}" for status, count in counts.items()) or "No stored tensors.")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a checkpoint")
    parser.add_argument("b", metavar="B", help="another, of any format")


def run(arguments: argparse.Namespace) -> Differences:
    first = load(arguments.a)
    return Differences(compare(first.tensors, opened(arguments.b, beside=first).tensors))


COMMAND = Command("diff", "Compare the names, shapes and values of two checkpoints.", add_arguments, run)
