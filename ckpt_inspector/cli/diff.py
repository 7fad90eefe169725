"""`ckpt-inspector diff`: what changed between two checkpoints."""

import argparse
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..checkpoint import load
from ..comparing import Comparison, compared
from .command import Command, variant_option
from .terminal import Terminal


@dataclass(frozen=True)
class Differences:
    comparison: Comparison

    @property
    def failed(self) -> bool:
        return not self.comparison.agrees

    def to_json(self) -> dict[str, Any]:
        """JSON has no NaN or infinity, so those become null."""
        tensors = self.comparison.tensors
        rows = [row._asdict() | ({} if math.isfinite(row.max_abs_diff) else {"max_abs_diff": None}) for row in tensors]
        parts = [part._asdict() for part in self.comparison.parts]
        return {"counts": Counter(row.status for row in tensors), "tensors": rows, "parts": parts}

    def show(self, terminal: Terminal) -> None:
        tensors, parts = self.comparison.tensors, self.comparison.parts
        if differing := [row for row in tensors if row.status != "same"]:
            cells = (
                (name, status, f"{gap:.6g}" if status == "changed" else "", reason)
                for name, status, gap, reason in differing
            )
            has_reasons = any(row.reason for row in differing)
            terminal.table(cells, ("name", "status", "max_abs_diff", "reason" if has_reasons else ""))
            terminal.line()
        if others := [part for part in parts if part.status != "same"]:
            terminal.table(others, ("name", "kind", "status", "detail"))
            terminal.line()
        counts = _counts(row.status for row in tensors)
        if parts:
            terminal.line(f"Tensors: {counts or 'none'}. Besides them: {_counts(part.status for part in parts)}.")
        else:
            terminal.line(counts or "No stored tensors.")


def _counts(statuses: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in Counter(statuses).items())


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a checkpoint")
    parser.add_argument("b", metavar="B", help="another, of any format")
    parser.add_argument("--variant", metavar="NAME", help="which weights of the model's folder A, such as fp16")
    parser.add_argument("--variant-b", metavar="NAME", help="the same for B")


def run(arguments: argparse.Namespace) -> Differences:
    first = load(arguments.a, **variant_option(arguments.variant))
    second = load(arguments.b, **variant_option(arguments.variant_b))
    return Differences(compared(first, second))


COMMAND = Command("diff", "Compare the tensors, graphs and metadata of two checkpoints.", add_arguments, run)
