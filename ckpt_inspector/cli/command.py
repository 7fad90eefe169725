"""What a command gives `main`, and the arguments that commands share."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ..checkpoint import Checkpoint, load
from ..core.errors import UnreadableError
from ..core.shapes import InputShapes, parse_shape
from ..registry import FRAMEWORKS
from ..wire.documents import decode
from .terminal import Terminal


class Result(Protocol):
    """A command prints nothing while it works, so that with --json its output is one object."""

    @property
    def failed(self) -> bool: ...

    def to_json(self) -> dict[str, Any]: ...

    def show(self, terminal: Terminal) -> None: ...


@dataclass(frozen=True)
class Command:
    name: str
    help: str
    add_arguments: Callable[[argparse.ArgumentParser], None]
    run: Callable[[argparse.Namespace], Result]


def add_path(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="any file of the checkpoint, its prefix, folder, archive or URL")
    add_variant(parser)


def add_variant(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--variant", metavar="NAME", help="which weights of a model's folder, such as fp16")


def variant_option(variant: str | None) -> dict[str, Any]:
    """For `load`. Only a model's folder takes the option, so it is left out unless it was given."""
    return {} if variant is None else {"variant": variant}


def checkpoint_of(arguments: argparse.Namespace, **options: Any) -> Checkpoint:
    """What the arguments of `add_path` name."""
    return load(arguments.path, **options | variant_option(arguments.variant))


def add_inputs(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--input", action="append", default=[], metavar="NAME=SHAPE", help=f"{purpose}: data=1,3,224,224"
    )


def input_shapes(arguments: argparse.Namespace) -> InputShapes:
    return {name: parse_shape(shape) for name, _, shape in (text.rpartition("=") for text in arguments.input)}


def add_verification(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--verify-with", metavar="PYTHON", help="have the real framework in this interpreter check it")
    add_inputs(parser, "an input's shape, with ? for a dynamic size")
    add_real_inputs(parser)


def add_real_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", metavar="FILE.npz", help="inputs by name, to run it on in place of seeded ones")


def add_target(parser: argparse.ArgumentParser, purpose: str) -> None:
    forms = []
    for framework in FRAMEWORKS:
        versions = f"-{{{','.join(framework.versions)}}}" if framework.versions else ""
        loaders = f"[+{'|+'.join(framework.loaders)}]" if framework.loaders else ""
        forms.append(framework.name + versions + loaders + "".join(f"[+{flag}]" for flag in framework.switches))
    parser.add_argument("--target", help=f"{purpose}: {', '.join(forms)}")


def add_error(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--error", metavar="TEXT|@FILE|-", help=f"{purpose}: its text, a file, or - for stdin")


def error_of(arguments: argparse.Namespace) -> str | None:
    given: str | None = arguments.error
    if given == "-":
        return decode(sys.stdin.buffer.read())
    if given is None or not given.startswith("@"):
        return given
    try:
        return decode(Path(given[1:]).expanduser().read_bytes())
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", error)
        raise UnreadableError(given[1:], f"the error text cannot be read ({cause}). Check the path.") from error
