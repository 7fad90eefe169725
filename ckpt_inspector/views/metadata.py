"""A checkpoint's plain values as lines to read and search, and as JSON."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from ..core.text import counted, printable

_BULKY_GROUP = 30  # keys with the same first word, such as Lightning's loop counters
_LINE_WIDTH = 80
_MOST_ITEMS = 100
_MOST_LETTERS = 20_000
_DEEPEST = 50


class Entry(NamedTuple):
    """A key with its value or, if `is_inner`, an item of a list or a dictionary."""

    key: str
    value: object
    is_inner: bool = False


class MetadataListing:
    """In the file's order, but with bulky groups last."""

    def __init__(self, values: Mapping[str, object]) -> None:
        sizes = Counter(key.partition(".")[0] for key in values)
        keys = sorted(values, key=lambda key: sizes[key.partition(".")[0]] > _BULKY_GROUP)
        self.entries = [Entry(key, values[key]) for key in keys]

    def found(self, text: str, most: int) -> tuple[list[Entry], int]:
        """The first that have `text` in their key or value, and how many do. Items of containers come last."""
        if not (text := text.strip().lower()):
            return self.entries[:most], len(self.entries)
        matches = [entry for entry, line in zip(self.entries, self._lines, strict=True) if text in line]
        count = len(matches)
        for entry, places, lines in self._items:
            hits = [place for place, line in zip(places, lines, strict=True) if text in line]
            count += len(hits)
            matches += (_item(entry, place) for place in hits[: max(0, most - len(matches))])
        return matches[:most], count

    @cached_property
    def _lines(self) -> list[str]:
        return [f"{key} {'' if _places(value) else _searched(value)}".lower() for key, value, _ in self.entries]

    @cached_property
    def _items(self) -> list[tuple[Entry, Sequence[object], list[str]]]:
        return [
            (entry, places, [line.lower() for line in _item_lines(entry.value)])
            for entry in self.entries
            if (places := _places(entry.value))
        ]


def _places(value: object) -> Sequence[object]:
    """The keys of a dictionary, or the positions of a list that is too long for a line."""
    if isinstance(value, Mapping):
        return list(value)
    return range(len(value)) if _is_list(value) and len(value) > 8 else ()


def _item_lines(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        return (f"{key} {_searched(item)}" for key, item in value.items())
    return map(_searched, value if _is_list(value) else ())


def _item(entry: Entry, place: Any) -> Entry:
    container: Any = entry.value
    return Entry(f"{entry.key}[{place!r}]", container[place], is_inner=True)


def _searched(value: object) -> str:
    return value if isinstance(value, str) else _start(value, 1000)


def _is_list(value: object) -> TypeGuard[Sequence[object]]:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def brief(value: object, width: int = _LINE_WIDTH) -> str:
    """One line, in a time that does not depend on the value's size."""
    text = value[: width + 1] if isinstance(value, str) and value else _start(value, width)
    if len(text) > width:
        size = f" ({counted(len(value), 'item')})" if isinstance(value, Mapping) or _is_list(value) else ""
        text = f"{text[: width - len(size) - 1]}…{size}"
    return printable(text)


def _start(value: object, room: int) -> str:
    """As Python would spell it, up to a little beyond `room` letters."""
    if isinstance(value, Mapping):
        ends, items = "{}", ((f"{_start(key, room)}: ", item) for key, item in value.items())
    elif _is_list(value):
        ends, items = "[]", (("", item) for item in value)
    elif isinstance(value, str | bytes):
        return repr(value[: max(room, 0) + 1])
    else:
        return hex(value)[: room + 1] if _is_huge(value) else str(value)
    text = ends[0]
    for label, item in items:
        if len(text) > room:
            break
        text += f"{', ' if len(text) > 1 else ''}{label}{_start(item, min(room - len(text), 400))}"
    return text + ends[1]


def _is_huge(value: object) -> TypeGuard[int]:
    """Python refuses to write out a whole number of more than 4,300 digits."""
    return isinstance(value, int) and value.bit_length() > 4096


def in_full(value: object) -> str:
    """As much as suits a pane: a line for each of the first items of a container."""
    if isinstance(value, str):
        return value[:_MOST_LETTERS] + ("…" if len(value) > _MOST_LETTERS else "")
    if not (isinstance(value, Mapping) or _is_list(value)) or len(_start(value, _LINE_WIDTH)) <= _LINE_WIDTH:
        return brief(value, 400)
    items = value.items() if isinstance(value, Mapping) else enumerate(value)
    lines = [f"{brief(place)}: {brief(item, 400)}" for place, item in islice(items, _MOST_ITEMS)]
    rest = len(value) - len(lines)
    return "\n".join([*lines, *([f"and {rest:,} more, which the search finds"] if rest else [])])


def as_json(value: object, depth: int = _DEEPEST) -> object:
    """Whole, in strict JSON. What that has no type for, such as NaN or bytes, becomes text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping) and depth:
        return {str(key): as_json(item, depth - 1) for key, item in value.items()}
    if _is_list(value) and depth:
        return [as_json(item, depth - 1) for item in value]
    if isinstance(value, bytes):
        return repr(value)
    is_plain = isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain and not _is_huge(value) else brief(value, 400)
