"""`ckpt-inspector check`: why it fails, for a person or for a build."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..checkpoint import Checkpoint, load, opened, state_of
from ..core.errors import CheckpointError, OptionError
from ..core.text import counted
from ..diagnosis.checking import parse_target, worst_first
from ..exporting.requests import checked_data
from ..exporting.standing import try_as_it_stands
from ..exporting.verifying import Verifier
from ..storage.url import shown
from .command import (
    Command,
    add_error,
    add_inputs,
    add_real_inputs,
    add_target,
    add_variant,
    error_of,
    input_shapes,
    variant_option,
)
from .diagnosis import Diagnosis, show_scope
from .gate import Gate, add_gate
from .terminal import Terminal
from .wording import for_the_shell


@dataclass(frozen=True, kw_only=True)
class Checked(Diagnosis):
    """`verified` is what the real framework did, if it was asked."""

    gate: Gate
    verified: list[str]
    unverified: bool

    @property
    def failed(self) -> bool:
        return self.unverified or any(map(self.gate.stops, self.findings))

    @property
    def ignored(self) -> list[str]:
        return sorted(self.gate.ignored.intersection(finding.code for finding in self.findings))

    def to_json(self) -> dict[str, Any]:
        outcome = {"passed": not self.failed, "ignored": self.ignored}
        return super().to_json() | outcome | {"verified": self.verified, "unverified": self.unverified}

    def show(self, terminal: Terminal) -> None:
        self.show_findings(terminal, [f for f in self.findings if f.code not in self.gate.ignored])
        self.show_verdicts(terminal)
        self._show_outcome(terminal)
        show_scope(terminal, self.target, self.values)

    def show_briefly(self, terminal: Terminal) -> None:
        """Among many, only what fails the build is spelt out."""
        word, style = ("FAILED", "bold red") if self.failed else ("passed", "bold green")
        terminal.line(f"{word}  {self.checkpoint.path}", style)
        terminal.paragraph(self.tally(), indent=2)
        self._show_outcome(terminal, indent=2)
        self.show_findings(terminal, list(filter(self.gate.stops, self.findings)))

    def _show_outcome(self, terminal: Terminal, indent: int = 0) -> None:
        if self.ignored:
            terminal.paragraph(f"Ignored: {', '.join(self.ignored)}.", "dim", indent)
        for sentence in self.verified:
            terminal.paragraph(sentence, "yellow" if self.unverified else "", indent)


class Unchecked(NamedTuple):
    path: str
    error: CheckpointError

    def to_json(self) -> dict[str, Any]:
        error = {"type": type(self.error).__name__, "message": for_the_shell(str(self.error))}
        return {"path": self.path, "passed": False, "error": error}

    def show_briefly(self, terminal: Terminal) -> None:
        terminal.line(f"FAILED  {self.path}", "bold red")
        terminal.paragraph(str(self.error), indent=2)


@dataclass(frozen=True)
class Several:
    results: list[Checked | Unchecked]
    target: str | None
    values: bool

    @property
    def failed(self) -> bool:
        return self._counts()["passed"] < len(self.results)

    @property
    def has_unusable_input(self) -> bool:
        return bool(self._counts()["unusable"])

    def to_json(self) -> dict[str, Any]:
        return {"counts": self._counts(), "checkpoints": [result.to_json() for result in self.results]}

    def show(self, terminal: Terminal) -> None:
        for result in self.results:
            result.show_briefly(terminal)
        passed, failed, unusable = self._counts().values()
        rest = f", {unusable:,} could not be checked" if unusable else ""
        total = counted(len(self.results), "checkpoint")
        terminal.paragraph(f"{total}: {passed:,} passed, {failed:,} failed{rest}.", "bold")
        show_scope(terminal, self.target, self.values)

    def _counts(self) -> dict[str, int]:
        failed = [result.failed for result in self.results if isinstance(result, Checked)]
        return {"passed": failed.count(False), "failed": sum(failed), "unusable": len(self.results) - len(failed)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="any file of a checkpoint, its prefix, folder, archive or URL"
    )
    add_variant(parser)
    add_target(parser, "where it must load")
    add_error(parser, "an error to explain")
    parser.add_argument("--like", metavar="PATH", help="a graph or checkpoint to load into, or an adapter's base model")
    add_inputs(parser, "a shape that the graph must take")
    parser.add_argument("--values", action="store_true", help="also read the weights")
    add_gate(parser)
    parser.add_argument("--verify-with", metavar="PYTHON", help="have the real framework there load it, and run it")
    add_real_inputs(parser)


def run(arguments: argparse.Namespace) -> Checked | Several:
    checker = _Checker(arguments)
    if len(arguments.paths) == 1:
        return checker.check(checker.open(arguments.paths[0]))
    return Several(list(checker.check_each()), arguments.target, arguments.values)


class _Checker:
    """Refuses wrong options once, before any file is opened."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments, self._gate, self._inputs = arguments, Gate.of(arguments), input_shapes(arguments)
        parse_target(arguments.target)
        self._error, self._verifier = error_of(arguments), None
        if arguments.verify_with is not None:
            self._verifier = Verifier.of(arguments.verify_with, self._inputs, data=checked_data(arguments.data))
        elif arguments.data is not None:
            raise OptionError(f"{arguments.data}: nothing would run on this data. Name a Python with --verify-with.")

    def open(self, path: str) -> Checkpoint:
        return load(path, **variant_option(self._arguments.variant))

    def check(self, checkpoint: Checkpoint) -> Checked:
        target, values, like = self._arguments.target, self._arguments.values, self._arguments.like
        like = None if like is None else opened(like, beside=checkpoint)
        findings = checkpoint.diagnose(target, self._error, like, values, self._inputs)
        verified, is_complete = list[str](), True
        if self._verifier:
            state = state_of(checkpoint)
            (verified, is_complete, _), faults = try_as_it_stands(state.origin, state.contents, self._verifier)
            findings = worst_first([*findings, *faults])
        return Checked(
            checkpoint, findings, target, values, like, gate=self._gate, verified=verified, unverified=not is_complete
        )

    def check_each(self) -> Iterator[Checked | Unchecked]:
        """A checkpoint counts once, however many of its files are named, as they are by a glob or a hook."""
        seen = set()
        for path in self._arguments.paths:
            try:
                checkpoint = self.open(path)
                state = state_of(checkpoint)
                if (key := frozenset(map(state.origin.folder.path, state.contents.members))) not in seen:
                    seen.add(key)
                    yield self.check(checkpoint)
            except CheckpointError as error:
                yield Unchecked(shown(path), error)


COMMAND = Command("check", "Say what will fail, why, and which fix mends it.", add_arguments, run)
