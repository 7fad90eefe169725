"""`ckpt-inspector diff`: what changed between two checkpoints."""

import argparse
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..analysis.comparison import worst_first
from ..analysis.gaps import Tolerance
from ..checkpoint import load
from ..comparing import Comparison, compared, recipe_of
from ..core.errors import OptionError
from ..storage.url import shown
from ..views import diff_report
from .command import Command, variant_option
from .terminal import Terminal


@dataclass(frozen=True)
class Differences:
    comparison: Comparison
    paths: tuple[str, str]
    as_markdown: bool = False
    recipe_file: Path | None = None

    @property
    def failed(self) -> bool:
        return not self.comparison.agrees

    def to_json(self) -> dict[str, Any]:
        """JSON has no NaN or infinity, so those become null."""
        tensors = self.comparison.tensors
        rows = [
            {key: None if isinstance(x, float) and not math.isfinite(x) else x for key, x in row._asdict().items()}
            for row in worst_first(tensors)
        ]
        return {
            "agrees": self.comparison.agrees,
            "counts": Counter(row.status for row in tensors),
            "tensors": rows,
            "parts": [part._asdict() for part in self.comparison.parts],
            "recipe": self.recipe_file and str(self.recipe_file),
        }

    def show(self, terminal: Terminal) -> None:
        found = self.comparison.tensors, self.comparison.parts
        if self.as_markdown:
            for line in diff_report.markdown(self.paths, *found):
                terminal.line(line)
            return
        for header, rows in diff_report.tables(*found):
            terminal.table(rows, header)
            terminal.line()
        terminal.line(diff_report.summary(*found))
        if self.recipe_file:
            terminal.line(f"Wrote {self.recipe_file}")


def add_comparison(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rtol", type=float, default=0, help="forgive each element this share of its size in A")
    parser.add_argument("--atol", type=float, default=0, help="and this much besides")
    parser.add_argument(
        "--by", choices=("name", "value"), default="name", help="value pairs through renames, transposes and casts"
    )


def tolerance_of(arguments: argparse.Namespace) -> Tolerance:
    return Tolerance(arguments.rtol, arguments.atol)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a checkpoint")
    parser.add_argument("b", metavar="B", help="another, of any format")
    parser.add_argument("--variant", metavar="NAME", help="which weights of the model's folder A, such as fp16")
    parser.add_argument("--variant-b", metavar="NAME", help="the same for B")
    add_comparison(parser)
    parser.add_argument("--markdown", action="store_true", help="print tables for a pull request")
    parser.add_argument("--save-recipe", metavar="FILE", help="with --by value, save the steps that take A to B")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing recipe")


def run(arguments: argparse.Namespace) -> Differences:
    tolerance = tolerance_of(arguments)
    if arguments.markdown and arguments.json:
        raise OptionError("choose one of --markdown and --json.")
    if arguments.save_recipe and arguments.by != "value":
        raise OptionError("a recipe is made of the pairs that --by value finds. Add that option.")
    first = load(arguments.a, **variant_option(arguments.variant))
    second = load(arguments.b, **variant_option(arguments.variant_b))
    found, file = compared(first, second, tolerance=tolerance, by=arguments.by), None
    if arguments.save_recipe:
        file = recipe_of(found, first, second).save(arguments.save_recipe, overwrite=arguments.overwrite)
    return Differences(found, (shown(arguments.a), shown(arguments.b)), arguments.markdown, file)


COMMAND = Command("diff", "Compare the tensors, graphs and metadata of two checkpoints.", add_arguments, run)
