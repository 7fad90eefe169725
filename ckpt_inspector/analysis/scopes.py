"""The scopes of a graph's nodes, read from their names in the same way for every format.

A name is split at the first of `/`, `.` and `_` that it has. Since `_` also joins the words of one name, a scope read
from it counts only if one of its operators feeds another.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from ..core.graph import Scope
from .repeats import Group, Sibling, group_siblings, may_be_grouped

Inputs = Sequence[Sequence[tuple[int, ...]]]
Child = str | int  # a scope by its name, or an operator by its position

MAX_DEPTH = 24
_NUMBERING = "0123456789_"
_STATISTIC = re.compile(r"(moving|running)_[a-z]+$")  # one word, though it has an underscore
_NUMBER = re.compile(r"[_-]?\d+")


def find_scopes(names: Sequence[str], ops: Sequence[str], inputs: Inputs, operators: Sequence[int]) -> list[Scope]:
    """The scope of each node, with repeated siblings in groups. Each of a node's inputs starts with a position.

    `operators` are the positions of the nodes that compute the model. Any other whose name has no path, such as a
    weight, goes with the first operator that uses it.
    """
    paths = {position: _path(name) for position, name in enumerate(names) if "/" in name or "." in name}
    plain = [position for position in operators if position not in paths]
    paths |= _connected(_word_scopes(plain, names, ops, inputs), inputs)

    previous = dict(zip(operators[1:], operators, strict=False))

    def sibling(child: Child) -> Sibling:
        if isinstance(child, str):
            return Sibling(child, stem_of(child))
        return Sibling(names[child], ops[child], any(entry[0] == previous.get(child) for entry in inputs[child]))

    scopes = _with_groups(paths, operators, ops, sibling)
    is_operator = set(operators)
    for position in operators:
        scope = scopes[position]
        for entry in inputs[position]:
            if entry[0] not in is_operator:
                scopes.setdefault(entry[0], scope)
    return [scopes.get(position, ()) for position in range(len(names))]


def common_scope(first: Scope, second: Scope) -> Scope:
    for depth, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return first[:depth]
    return min(first, second, key=len)


def without_groups(scope: Scope) -> Scope:
    """The parts that name a scope: those of the file, and its own."""
    return (*(part for part in scope[:-1] if not isinstance(part, Group)), *scope[-1:])


def tensor_scope(name: str) -> str:
    """The start of a tensor's name that says which layer it is in, with the separator that the name uses.

    Dots count after the last slash, as in a pipeline's `unet/conv_in.weight`.
    """
    slash, dot = name.rfind("/"), name.rfind(".")
    if slash >= 0:
        return name[: (dot if dot > slash + 1 else slash) + 1]
    return name[: (dot if dot >= 0 else _STATISTIC.sub("", name).rfind("_")) + 1]


def scope_pieces(prefix: str) -> list[str]:
    """A `tensor_scope` from the top down, each piece with its separator: `unet/`, `mid_block.`, `conv.`."""
    cut = prefix.rfind("/") + 1
    runs = filter(None, (prefix[:cut], prefix[cut:]))
    return [piece + run[-1] for run in runs for piece in run[:-1].split(run[-1], MAX_DEPTH)]


def _path(name: str) -> Scope:
    return tuple(filter(None, name.split("/" if "/" in name else ".", MAX_DEPTH)[:-1]))


def _word_scopes(
    operators: Sequence[int], names: Sequence[str], ops: Sequence[str], inputs: Inputs
) -> dict[int, Scope]:
    """An operator that was given no name, such as `_plus3` or `expand_dims0`, goes with its latest computed input."""
    scopes: dict[int, Scope] = {}
    by_prefix: dict[str, Scope] = {}
    for position in operators:
        name, op = names[position], ops[position].rstrip(_NUMBERING).lower()
        stem = name.rstrip(_NUMBERING)
        is_named_for_op = op and stem.lower().endswith(op)
        prefix = (stem[: -len(op)] if is_named_for_op else name).rpartition("_")[0]
        if prefix not in by_prefix:
            by_prefix[prefix] = tuple(filter(None, prefix.split("_")))[:MAX_DEPTH]
        scope = by_prefix[prefix]
        if not scope and stem != name and (is_named_for_op or name.startswith("_")) and len(inputs[position]) <= 2:
            computed = [entry[0] for entry in inputs[position] if entry[0] in scopes and inputs[entry[0]]]
            scope = scopes[max(computed)] if computed else ()
        scopes[position] = scope
    return scopes


def _connected(scopes: dict[int, Scope], inputs: Inputs) -> dict[int, Scope]:
    """Each scope cut back to one with a link inside, which `conv4` of `conv4_1`, `relu4_1`, `conv4_2` is not."""
    pairs = {(scope, scopes[e[0]]) for position, scope in scopes.items() for e in inputs[position] if e[0] in scopes}
    linked: set[Scope] = {()}
    for scope in {one if one is other else common_scope(one, other) for one, other in pairs}:
        while scope not in linked:
            linked.add(scope)
            scope = scope[:-1]
    kept = {}
    for scope in set(scopes.values()):
        kept[scope] = scope
        while kept[scope] not in linked:
            kept[scope] = kept[scope][:-1]
    return {position: kept[scope] for position, scope in scopes.items()}


def _with_groups(
    paths: dict[int, Scope], operators: Sequence[int], stems: Sequence[str], sibling: Callable[[Child], Sibling]
) -> dict[int, Scope]:
    children: defaultdict[Scope, list[Child]] = defaultdict(list)
    # Siblings are in the order in which they end, so what only feeds a scope comes before it.
    for position in reversed(operators):
        path = paths[position]
        child: Child = position
        while path and path not in children:
            children[path].append(child)
            path, child = path[:-1], path[-1]
        children[path].append(child)

    groups: dict[tuple[Scope, Child], Scope] = {}
    for path, members in children.items():
        members.reverse()
        if may_be_grouped([stems[member] if isinstance(member, int) else stem_of(member) for member in members]):
            around = group_siblings([sibling(member) for member in members])
            groups |= {(path, member): scope for member, scope in zip(members, around, strict=True)}

    @cache
    def regrouped(path: Scope) -> Scope:
        return path and (*regrouped(path[:-1]), *groups.get((path[:-1], path[-1]), ()), path[-1])

    return {position: regrouped(path) + groups.get((path, position), ()) for position, path in paths.items()}


def stem_of(name: str) -> str:
    """A name without its numbers."""
    return _NUMBER.sub("", name)
