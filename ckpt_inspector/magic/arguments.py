"""The line after `%ckpt`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from IPython.core.error import UsageError

from ..checkpoint import Checkpoint, Loadable

_USAGE = "Usage: %ckpt [PATH | VARIABLE] [--last] [--target TARGET] [--static]"
# Not shlex: an apostrophe or a backslash in a path is part of that path.
_WORD = re.compile(r"""\s*(?:"[^"]*"(?![^\s#])|'[^']*'(?![^\s#])|\S+)""")


@dataclass(frozen=True)
class Arguments:
    source: str = ""  # as typed, with its quotes
    target: str | None = None
    static: bool = False
    last: bool = False


def parse(line: str) -> Arguments:
    source, target, flags = "", None, set[str]()
    words = iter(_WORD.findall(line))
    for word in words:
        option, _, value = word.strip().partition("=")
        if option.startswith("#") and not _starts_a_name(source + word):
            break
        if option == "--target":
            target = _unquoted(value or next(words, "").strip())
            if not target or target.startswith(("--", "#")):
                raise UsageError(f"--target needs a value. {_USAGE}")
        elif word.strip() in ("--static", "--last"):
            flags.add(option)
        elif re.match(r"--\w", option):
            raise UsageError(f"There is no option {word.strip()}; put quotes around a path that has it. {_USAGE}")
        else:
            source += word
    return Arguments(source.strip(), target, "--static" in flags, "--last" in flags)


def source_of(typed: str, variables: Mapping[str, object]) -> Checkpoint | Loadable | None:
    """A variable that holds something to open goes before a path of the same name."""
    value = variables.get(typed)
    if isinstance(value, Checkpoint | Mapping | str | os.PathLike):
        return value
    if typed != _unquoted(typed) or os.path.lexists(typed):
        return _unquoted(typed) or None
    return typed.replace("\\ ", " ") or None  # tab completion escapes spaces


def _starts_a_name(typed: str) -> bool:
    """As in `run #2/model.pt`, where the sign starts no comment."""
    before, _, after = typed.strip().replace("\\ ", " ").rpartition("#")
    return os.path.lexists(os.path.expanduser(f"{before}#{after.partition('/')[0]}"))  # noqa: PTH111  # never raises


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
