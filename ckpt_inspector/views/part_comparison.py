"""Compares what two checkpoints hold besides tensors."""

import json
import os
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from ..analysis.comparison import LETTERS, Sides, Status
from ..core.capabilities import ties_of
from ..core.contents import Contents
from ..core.errors import UnreadableError
from ..core.losses import Part
from ..core.text import exact_bytes, listed
from ..models.contents import FolderContents
from .graph.comparison import graph_differences

_LONGEST_VALUE = 80
_MOST_KEYS = 4
_ABSENT = object()


class PartDifference(NamedTuple):
    """`kind` is that of a `Part`, or `tie` or `collection`. `detail` says what differs, or why that is not known."""

    name: str
    kind: str
    status: Status
    detail: str = ""


def compare_parts(a: Contents, b: Contents, sides: Sides = LETTERS) -> list[PartDifference]:
    rows = [
        PartDifference(error.file, "file", "not_compared", f"In {side}: {error.cause}")
        for side, contents in zip(sides, (a, b), strict=True)
        for error in contents.damage
    ]
    left, right = list(a.parts()), list(b.parts())
    folders = (a, b) if isinstance(a, FolderContents) and isinstance(b, FolderContents) else None
    for first, second in _paired(left, right, names_matter=bool(folders)):
        if first and second:
            if first.kind == "graph":
                status, detail = _graphs(a, b, first, second, sides)
            elif folders and first.name in folders[0].companions and first.name in folders[1].companions:
                status, detail = _companions(*folders, first, second, sides)
            else:
                status, detail = _values(first, second, sides)
            rows.append(PartDifference(first.name, first.kind, status, detail))
        elif part := first or second:
            detail = _shown(part.value) if part.kind == "metadata" else ""
            rows.append(PartDifference(part.name, part.kind, "only_a" if first else "only_b", detail))
    return [*rows, *_ties(a, b), *_collections(a, b, sides)]


def _paired(a: list[Part], b: list[Part], names_matter: bool) -> Iterator[tuple[Part | None, Part | None]]:
    """By name. Files are often called after their checkpoint or its epoch, so the rest of those pair by suffix.

    Not so where `names_matter`: a loader finds the files of a model's folder by their names.
    """

    def purpose(part: Part) -> tuple[str, str]:
        if names_matter:
            return part.kind, part.name
        return part.kind, {"graph": "", "file": os.path.splitext(part.name)[1]}.get(part.kind, part.name)  # noqa: PTH122

    ours, theirs = set(a), {part: part for part in b}
    spare: dict[tuple[str, str], list[Part]] = {}
    for part in b:
        if part not in ours:
            spare.setdefault(purpose(part), []).append(part)
    for part in a:
        candidates = spare.get(purpose(part))
        yield part, theirs.get(part) or (candidates.pop(0) if candidates else None)
    yield from ((None, part) for parts in spare.values() for part in parts)


def _values(a: Part, b: Part, sides: Sides) -> tuple[Status, str]:
    if a.kind != "metadata" and (a.value is None or b.value is None):  # in plain data, None is a value like any other
        return "not_compared", "It has no value that can be compared."
    if _equal(a.value, b.value):
        return "same", ""
    return "changed", _how_changed(a.value, b.value, sides) if a.kind == "metadata" else ""


def _companions(a: FolderContents, b: FolderContents, first: Part, second: Part, sides: Sides) -> tuple[Status, str]:
    name = first.name
    try:
        if first.value == second.value:
            return "same", ""
    except UnreadableError as error:
        return "not_compared", str(error)
    ours, theirs = (side.document(name) if name.endswith(".json") else None for side in (a, b))
    if ours is None or theirs is None:
        sizes = [exact_bytes(side.companions[name].size) for side in (a, b)]
        both = f"{sizes[0]} in {sides[0]}, {sizes[1]} in {sides[1]}."
        return "changed", both if sizes[0] != sizes[1] else f"Other content, of {sizes[0]} in both."
    if _equal(ours, theirs):
        return "changed", "Its keys and values are the same, but are written or ordered differently."
    if name in (a.index_name, *(model.config_name for model in a.models)):  # each of whose keys has a row
        return "changed", ""
    return "changed", _how_changed(ours, theirs, sides)


def _how_changed(a: object, b: object, sides: Sides) -> str:
    """Of nested values, the first few keys that differ, since the start of the whole may be the same."""
    found = list(islice(_differing_keys(a, b), _MOST_KEYS + 1))
    sentences = [f"{key}: {_both(x, y, sides)}" if key else _both(x, y, sides) for key, x, y in found[:_MOST_KEYS]]
    return " ".join([*sentences, *(["More keys differ."] if found[_MOST_KEYS:] else [])])


def _differing_keys(a: object, b: object, path: str = "") -> Iterator[tuple[str, object, object]]:
    if isinstance(a, list) and isinstance(b, list) and max(len(repr(a)), len(repr(b))) > _LONGEST_VALUE:
        a, b = dict(enumerate(a)), dict(enumerate(b))
    if not (isinstance(a, Mapping) and isinstance(b, Mapping)):
        yield path, a, b
        return
    for key in {**a, **b}:
        ours, theirs = a.get(key, _ABSENT), b.get(key, _ABSENT)
        if _ABSENT is ours or _ABSENT is theirs or not _equal(ours, theirs):
            yield from _differing_keys(ours, theirs, f"{path}.{key}" if path else str(key))


def _equal(a: object, b: object) -> bool:
    """A NaN equals a NaN. Some formats hold only text, so a value also equals its JSON."""
    if isinstance(a, str) != isinstance(b, str):
        text, value = (a, b) if isinstance(a, str) else (b, a)
        return text in (str(value), json.dumps(value, default=repr, skipkeys=True))
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_equal(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return a == b or (len(a) == len(b) and all(map(_equal, a, b)))
    return bool(a == b) or (isinstance(a, float) and isinstance(b, float) and a != a and b != b)


def _graphs(a: Contents, b: Contents, first: Part, second: Part, sides: Sides) -> tuple[Status, str]:
    """A view shortens and omits things: it can show a difference, but only the part's value rules one out."""
    if type(a) is not type(b):
        return "not_compared", "The graphs are in different formats."
    if a.graph and b.graph and (found := graph_differences(a.graph, b.graph, sides)):
        return "changed", "; ".join(found[:5]) + (f"; and {len(found) - 5:,} more." if len(found) > 5 else ".")
    ours, theirs = first.value, second.value
    if ours is None or theirs is None:
        return "not_compared", "No difference shows in the nodes, but their attributes were compared only in short."
    if ours == theirs:
        return "same", ""
    labels = ["details"]
    if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
        labels = [str(label) for label in {**ours, **theirs} if not ours.get(label) == theirs.get(label)]  # noqa: SIM201
    return "changed", f"The graphs differ in their {listed(labels, 8)}."


def _ties(a: Contents, b: Contents) -> Iterator[PartDifference]:
    ours, theirs = (dict.fromkeys(" = ".join(sorted(group)) for group in ties_of(side)) for side in (a, b))
    for name in ours | theirs:
        yield PartDifference(name, "tie", "only_b" if name not in ours else "same" if name in theirs else "only_a")


def _collections(a: Contents, b: Contents, sides: Sides) -> Iterator[PartDifference]:
    if type(a) is type(b):
        for row in a.rows:
            other = b.by_name.get(row.name)
            if other and row.collection and other.collection and row.collection != other.collection:
                yield PartDifference(row.name, "collection", "changed", _both(row.collection, other.collection, sides))


def _both(a: object, b: object, sides: Sides) -> str:
    return f"{_shown(a)} in {sides[0]}, {_shown(b)} in {sides[1]}."


def _shown(value: object) -> str:
    text = "absent" if value is _ABSENT else repr(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
