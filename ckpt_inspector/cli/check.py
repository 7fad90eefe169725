"""`ckpt-inspector check`: why it fails."""

import argparse

from ..checkpoint import opened
from .command import Command, add_error, add_inputs, add_path, add_target, checkpoint_of, error_of, input_shapes
from .diagnosis import Diagnosis


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_path(parser)
    add_target(parser, "where it must load")
    add_error(parser, "an error to explain")
    parser.add_argument("--like", metavar="PATH", help="a graph or checkpoint to load into, or an adapter's base model")
    add_inputs(parser, "a shape that the graph must take")
    parser.add_argument("--values", action="store_true", help="also read the weights")


def run(arguments: argparse.Namespace) -> Diagnosis:
    checkpoint = checkpoint_of(arguments)
    inputs = input_shapes(arguments)
    error = error_of(arguments)
    like = None if arguments.like is None else opened(arguments.like, beside=checkpoint)
    findings = checkpoint.diagnose(arguments.target, error, like, arguments.values, inputs)
    return Diagnosis(checkpoint, findings, arguments.target, arguments.values, like)


COMMAND = Command("check", "Say what will fail, why, and which fix mends it.", add_arguments, run)
