"""What a command gives `main`, and the arguments that commands share."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from ..formats import FRAMEWORKS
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
    parser.add_argument("path", metavar="PATH", help="any file of the checkpoint, its prefix, folder or archive")


def add_target(parser: argparse.ArgumentParser, purpose: str) -> None:
    forms = []
    for framework in FRAMEWORKS:
        versions = f"-{{{','.join(framework.versions)}}}" if framework.versions else ""
        loaders = f"[+{'|+'.join(framework.loaders)}]" if framework.loaders else ""
        forms.append(framework.name + versions + loaders + "".join(f"[+{flag}]" for flag in framework.switches))
    parser.add_argument("--target", help=f"{purpose}: {', '.join(forms)}")
