"""`rename`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Annotated

from ..core.capabilities import optimizers_of
from ..core.contents import Contents
from ..core.errors import FixRefusedError, OptionError
from ..core.graph import Graph
from ..core.options import Help
from ..core.rules import Edit, remedy
from ..core.text import listed

_MOST_LISTED = 200


def require_distinct(names: Iterable[str], new_names: Mapping[str, str]) -> None:
    counts = Counter(new_names.get(name, name) for name in names)
    if clashes := [name for name, count in counts.items() if count > 1]:
        raise FixRefusedError(f"several tensors would be called {listed(clashes)}.")
    if "" in new_names.values():
        raise FixRefusedError("a tensor would be left with an empty name.")


def shortened(changes: list[str], verb: str = "Renamed") -> list[str]:
    extra = len(changes) - _MOST_LISTED
    return [*changes[:_MOST_LISTED], f"{verb} {extra:,} more."] if extra > 0 else changes


def substitution(pattern: str, to: str) -> Callable[[str], str]:
    try:
        re.sub(pattern, to, "")
    except (re.error, IndexError) as error:
        raise OptionError(f"the replacement {to!r} is not valid ({error}).") from error
    return partial(re.compile(pattern).sub, to)


@remedy(
    "rename",
    "Rename by pattern",
    "Renames tensors, and their variables in the graph with them. Inputs and outputs keep their names. It is safe "
    "where there is a graph, and each of its nodes keeps its values.",
    "review",
    after=("strip-wrapper",),
    topic="Names",
)
def rename_fix(
    contents: Contents,
    *,
    pattern: Annotated[str, Help("A regular expression, searched for in each name.", is_regex=True, label="Find")],
    to: Annotated[
        str, Help(r"What replaces each match, as in re.sub: \1 is the first group.", label="Replace with")
    ] = "",
) -> Edit:
    # What the graph misses is left alone, so that stored tensors can be renamed to it.
    names = [tensor.name for tensor in contents.tensors or contents.rows]
    substitute = substitution(pattern, to)
    new_names = {name: new for name in names if (new := substitute(name)) != name}
    new_names = _sparing_slots(contents, new_names)
    if not any(re.search(pattern, name) for name in names):
        raise OptionError(f"no tensor's name matches {pattern!r}.")
    require_distinct(names, new_names)
    result = contents.renamed(new_names)
    changes = shortened([f"Renamed {old} to {new}." for old, new in new_names.items()])
    return Edit(result, changes, safety="safe" if _graph_followed(contents, result, new_names) else "review")


def _sparing_slots(contents: Contents, new_names: dict[str, str]) -> dict[str, str]:
    """A pattern for the model's layers may match inside an optimizer's state too, where a `0` is no layer."""
    inside = {
        slot: slot.removeprefix(optimizer.home)
        for optimizer in optimizers_of(contents)
        for group in optimizer.groups
        for parameter in group.parameters
        for slot in parameter.slots
    }
    if new_names.keys() <= inside.keys():
        return new_names
    return {old: new for old, new in new_names.items() if new.endswith(inside.get(old, ""))}


def _graph_followed(before: Contents, after: Contents, new_names: Mapping[str, str]) -> bool:
    """Whether each node has the values that it had. Without a graph, code that we cannot see gives names meaning."""
    if before.graph is None or after.graph is None:
        return False

    def held(contents: Contents, graph: Graph) -> list[list[str]]:
        stored = {row.name for row in contents.rows if row.stored}
        return [[name for name in node.tensors if name in stored] for node in graph.nodes]

    had = held(before, before.graph)
    return any(had) and [[new_names.get(name, name) for name in names] for names in had] == held(after, after.graph)
