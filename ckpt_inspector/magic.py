"""The `%ckpt` magic."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from IPython.core.error import UsageError

from .checkpoint import Checkpoint
from .ui import Inspector

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_USAGE = "Usage: %ckpt [PATH | VARIABLE] [--target TARGET] [--static]"
# Not shlex: an apostrophe or a backslash in a path is part of that path.
_WORD = re.compile(r"""\s*(?:"[^"]*"(?!\S)|'[^']*'(?!\S)|\S+)""")


@dataclass(frozen=True)
class Arguments:
    source: str = ""  # as typed, with its quotes
    target: str | None = None
    static: bool = False


def register(shell: "InteractiveShell") -> None:
    def ckpt(line: str) -> Inspector:
        """Inspect, fix and export a checkpoint.

        %ckpt [PATH | VARIABLE] [--target TARGET] [--static]

        PATH             any file of a checkpoint, a prefix, a folder or an archive; leave it out for a file picker
        VARIABLE         the name of a Checkpoint, or of a dictionary of arrays
        --target TARGET  the framework to check it for, as framework-version+flag
        --static         stock controls and a static picture only
        """
        arguments = parse(line)
        variable = shell.user_ns.get(arguments.source)
        source = variable if isinstance(variable, Checkpoint | Mapping) else _path(arguments.source)
        return Inspector(source, target=arguments.target, static=arguments.static)

    shell.magics_manager.register_function(ckpt, "line", "ckpt")
    with suppress(ImportError):  # no anywidget
        import_module(".ui.graph.canvas", __package__)  # now, so that the first graph does not wait for it


def parse(line: str) -> Arguments:
    source, target, static = "", None, False
    words = iter(_WORD.findall(line))
    for word in words:
        option, _, value = word.strip().partition("=")
        if option == "--target":
            target = _unquoted(value or next(words, "").strip())
            if not target or target.startswith("--"):
                raise UsageError(f"--target needs a value. {_USAGE}")
        elif word.strip() == "--static":
            static = True
        elif re.match(r"--\w", option):
            raise UsageError(f"There is no option {word.strip()}; put quotes around a path that has it. {_USAGE}")
        else:
            source += word
    return Arguments(source.strip(), target, static)


def _path(typed: str) -> str | None:
    if typed != _unquoted(typed) or os.path.lexists(typed):
        return _unquoted(typed) or None
    return typed.replace("\\ ", " ") or None  # tab completion escapes spaces


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
