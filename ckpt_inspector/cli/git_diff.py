"""`ckpt-inspector git-diff`: `diff` as git's external driver, which has arguments of its own and must not fail."""

import argparse
from dataclasses import dataclass
from typing import Any

from ..checkpoint import load
from ..comparing import compared
from ..core.errors import CheckpointError, OptionError
from ..core.text import counted
from .command import Command
from .diff import Differences, add_comparison, tolerance_of
from .terminal import Terminal

_NO_FILE = "/dev/null"  # as git spells it, on Windows too
_UNMERGED, _CHANGED, _RENAMED = 1, 7, 9  # how many arguments git passes


@dataclass(frozen=True)
class Change:
    old_path: str
    new_path: str
    found: Differences | str
    failed: bool = False  # git would stop, and leave out the remaining files

    def to_json(self) -> dict[str, Any]:
        found = {"note": self.found} if isinstance(self.found, str) else self.found.to_json()
        return {"a": self.old_path, "b": self.new_path} | found

    def show(self, terminal: Terminal) -> None:
        terminal.line(f"diff --checkpoint a/{self.old_path} b/{self.new_path}", "bold")
        if isinstance(self.found, str):
            terminal.paragraph(self.found)
        else:
            self.found.show(terminal)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("from_git", nargs="+", metavar="ARGUMENT", help="what git passes to an external diff")
    add_comparison(parser)


def run(arguments: argparse.Namespace) -> Change:
    given, tolerance = arguments.from_git, tolerance_of(arguments)
    if len(given) == _UNMERGED:
        return Change(given[0], given[0], "It is not merged yet.")
    if len(given) not in (_CHANGED, _RENAMED):
        raise OptionError("git-diff is for git to call. To compare two checkpoints, use 'ckpt-inspector diff A B'.")
    paths, old, new = (given[0], given[7] if len(given) == _RENAMED else given[0]), given[1], given[4]
    try:
        if _NO_FILE in (old, new):
            verb, file = ("Added", new) if old == _NO_FILE else ("Deleted", old)
            return Change(*paths, f"{verb}, with {counted(len(load(file).tensors), 'tensor')}.")
        return Change(*paths, Differences(compared(load(old), load(new), tolerance=tolerance, by=arguments.by), paths))
    except CheckpointError as error:
        return Change(*paths, f"Not compared: {error}")


COMMAND = Command("git-diff", "Show git what changed in a checkpoint, as its diff driver.", add_arguments, run)
