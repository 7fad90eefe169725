"""`rename`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from ..core.contents import Contents
from ..core.errors import FixRefusedError, OptionError
from ..core.options import Option
from ..core.rules import Edit, Remedy
from ..core.text import listed

_MOST_LISTED = 200


def require_distinct(names: Iterable[str], new_names: Mapping[str, str]) -> None:
    counts = Counter(new_names.get(name, name) for name in names)
    if clashes := [name for name, count in counts.items() if count > 1]:
        raise FixRefusedError(f"several tensors would be called {listed(clashes)}.")
    if "" in new_names.values():
        raise FixRefusedError("a tensor would be left with an empty name.")


def shortened(changes: list[str]) -> list[str]:
    extra = len(changes) - _MOST_LISTED
    return [*changes[:_MOST_LISTED], f"Renamed {extra:,} more."] if extra > 0 else changes


def substitution(pattern: str, to: str) -> Callable[[str], str]:
    try:
        re.sub(pattern, to, "")
    except (re.error, IndexError) as error:
        raise OptionError(f"the replacement {to!r} is not valid ({error}).") from error
    return partial(re.compile(pattern).sub, to)


def _rename(contents: Contents[Any], pattern: str, to: str) -> Edit[Contents[Any]]:
    # What the graph misses is left alone, so that stored tensors can be renamed to it.
    names = [tensor.name for tensor in contents.tensors or contents.rows]
    substitute = substitution(pattern, to)
    new_names = {name: new for name in names if (new := substitute(name)) != name}
    if not any(re.search(pattern, name) for name in names):
        raise OptionError(f"no tensor's name matches {pattern!r}.")
    require_distinct(names, new_names)
    return Edit(contents.renamed(new_names), shortened([f"Renamed {old} to {new}." for old, new in new_names.items()]))


RENAME = Remedy(
    "rename",
    "Rename by pattern",
    "Renames tensors, and their variables in the graph with them. Inputs and outputs keep their names.",
    "safe",
    _rename,
    (
        Option("pattern", "regex", "A regular expression, searched for in each name.", required=True),
        Option("to", "text", r"What replaces each match, as in re.sub: \1 is the first group.", default=""),
    ),
)
CHECKS = ()
REMEDIES = (RENAME,)
