"""`ckpt-inspector check`: why it fails."""

import argparse
import sys
from pathlib import Path

from ..checkpoint import opened
from ..core.errors import UnreadableError
from ..wire.documents import decode
from .command import Command, add_inputs, add_path, add_target, checkpoint_of, input_shapes
from .diagnosis import Diagnosis


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_path(parser)
    add_target(parser, "where it must load")
    parser.add_argument("--error", metavar="TEXT|@FILE|-", help="an error to explain: its text, a file, or - for stdin")
    parser.add_argument("--like", metavar="PATH", help="a graph or checkpoint to load into, or an adapter's base model")
    add_inputs(parser, "a shape that the graph must take")
    parser.add_argument("--values", action="store_true", help="also read the weights")


def run(arguments: argparse.Namespace) -> Diagnosis:
    checkpoint = checkpoint_of(arguments)
    inputs = input_shapes(arguments)
    error = _error_text(arguments.error)
    like = None if arguments.like is None else opened(arguments.like, beside=checkpoint)
    findings = checkpoint.diagnose(arguments.target, error, like, arguments.values, inputs)
    return Diagnosis(checkpoint, findings, arguments.target, arguments.values, like)


def _error_text(given: str | None) -> str | None:
    if given == "-":
        return decode(sys.stdin.buffer.read())
    if given is None or not given.startswith("@"):
        return given
    try:
        return decode(Path(given[1:]).expanduser().read_bytes())
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", error)
        raise UnreadableError(given[1:], f"the error text cannot be read ({cause}). Check the path.") from error


COMMAND = Command("check", "Say what will fail, why, and which fix mends it.", add_arguments, run)
