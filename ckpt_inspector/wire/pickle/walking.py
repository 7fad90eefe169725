"""Goes through the records of a pickle, which may be shared and cyclic."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from .records import Call, Dict, Global, Persistent, Set

CONTAINERS = (tuple, list, Dict, Set, Call, Persistent)


def children(value: object) -> Iterable[object]:
    match value:
        case tuple() | list():
            return value
        case Dict():
            return chain(*value.entries)
        case Set():
            return value.items
        case Call():
            return chain((value.target, value.args, value.kwargs, value.state), value.items, *value.entries)
        case Persistent():
            return (value.id,)
    return ()


def objects_in(value: object) -> Iterator[object]:
    """The value and all inside it, each once."""
    seen, pending = set[int](), [value]
    while pending:
        item = pending.pop()
        if id(item) not in seen:
            seen.add(id(item))
            yield item
            pending += children(item)


def count_paths(root: object, below: Callable[[object], Iterable[object]]) -> int:
    """The ways from `root` to all that `below` leads to, without walking each. With cycles, there may be more."""
    counts: dict[int, tuple[int, object]] = {}  # the value is held so that its id stays its own

    def count(value: object) -> int:
        if id(value) not in counts:
            counts[id(value)], total = (0, value), 0
            for child in below(value):
                total += 1 + count(child)
            counts[id(value)] = total, value
        return counts[id(value)][0]

    return count(root)


def globals_in(value: object) -> list[Global]:
    return list(dict.fromkeys(item for item in objects_in(value) if isinstance(item, Global)))


def substituted(root: object, change: Callable[[object], object]) -> object:
    """A copy in which a container is `change(container)`, unless that is None. What was shared is still shared."""
    made: dict[int, object] = {}

    def pairs(entries: list[tuple[object, object]]) -> list[tuple[object, object]]:
        return [(copy(key), copy(item)) for key, item in entries]

    def copy(value: object) -> object:
        if not isinstance(value, CONTAINERS):
            return value
        if id(value) in made:
            return made[id(value)]
        if (changed := change(value)) is not None:
            return made.setdefault(id(value), changed)
        # What can be filled later is noted first, since its contents may lead back to it.
        match value:
            case list():
                made[id(value)] = items = list[object]()
                items += map(copy, value)
            case Dict():
                made[id(value)] = mapping = Dict()
                mapping.entries = pairs(value.entries)
            case Call():
                made[id(value)] = call = replace(value)
                call.target, call.args, call.state = copy(value.target), tuple(map(copy, value.args)), copy(value.state)
                call.kwargs = value.kwargs and Dict(pairs(value.kwargs.entries))
                call.items, call.entries = list(map(copy, value.items)), pairs(value.entries)
            case Set():
                made.setdefault(id(value), Set(list(map(copy, value.items)), value.frozen))
            case tuple():
                made.setdefault(id(value), tuple(map(copy, value)))
        return made.setdefault(id(value), value)

    return copy(root)
