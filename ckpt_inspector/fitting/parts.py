"""Which part of a file is the model, where it also holds a moving average, a teacher or a discriminator."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from math import prod
from typing import NamedTuple

from ..core.errors import OptionError
from ..core.plan import is_counter
from ..core.tensor import PartialShape, known_shape
from .spelling import plain

Shapes = Mapping[str, PartialShape | None]

_AVERAGE = re.compile(r"(?<![a-z])(?:ema|swa|shadow|averaged)(?![a-z])|ExponentialMovingAverage", re.IGNORECASE)
_SCOPE = re.compile(r"[^./]*[./]")
_DEEPEST = 4


class Part(NamedTuple):
    """`names` are the tensors that may be paired. `others` are the prefixes under which the model is found too."""

    prefix: str
    names: list[str]
    others: tuple[str, ...] = ()


def choose_part(stored: Shapes, wanted: Shapes, prefix: str | None = None) -> Part:
    """`prefix` is the user's choice."""
    if prefix is not None:
        if not (names := [name for name in stored if name.startswith(prefix)]):
            raise OptionError(f"no tensor's name starts with {prefix!r}.")
        return Part(prefix, names)
    if stored.keys() == wanted.keys():
        return Part("", list(stored))
    places = {name: shape for name, shape in wanted.items() if not is_counter(name)}
    wants_average = any(map(_is_average, wanted))
    if ranked := _by_names(stored, places) or _by_sizes(stored, places):
        (prefix, hits), *rest = ranked
    else:
        prefix, hits, rest = "", 0, []
    is_average = _is_average(prefix) and not wants_average
    if is_average and all(name.removeprefix(prefix) in stored for name in stored):
        # The model itself lies beside its average, under no prefix by which it could have been found.
        own = choose_part({name: shape for name, shape in stored.items() if not name.startswith(prefix)}, wanted)
        return own._replace(others=(*own.others, prefix))
    others: list[str] = []
    for other, count in rest:
        is_inside = other.startswith(prefix) and (prefix or not _is_average(other) or wants_average)
        is_known = any(other.startswith(each) or each.startswith(other) for each in others)
        if 2 * count > hits and not (is_inside or is_known or prefix.startswith(other)):
            others.append(other)
    # Some of the model may lie beside the prefix, as a head does beside `bert.`. Not so if there are several models.
    home = prefix if others or is_average or hits == len(places) else ""
    names = [name for name in stored if name.startswith(home) and not name.startswith(tuple(others))]
    if not wants_average and not _is_average(prefix):
        names = [name for name in names if not _is_average(name)] or names
    if not prefix and len(names) < len(stored) and (scope := _shared_scope(names)):
        prefix = "" if any(name.startswith(scope) for name in wanted) else scope
    return Part(prefix, names, tuple(others))


def _is_average(name: str) -> bool:
    lower = name.lower()  # the pattern alone is slow
    return ("ema" in lower or "swa" in lower or "shadow" in lower or "average" in lower) and bool(_AVERAGE.search(name))


def _shared_scope(names: list[str]) -> str:
    first, dot, _ = os.path.commonprefix(names).partition(".")  # noqa: RUF071
    return first + dot if dot else ""


def _prefixes(name: str) -> Iterator[str]:
    prefix = ""
    yield prefix
    for scope in _SCOPE.findall(name)[:_DEEPEST]:
        prefix += scope
        yield prefix


def _ending(name: str) -> str:
    """The layer and its tensor, which no prefix changes."""
    return name[name.rfind(".", 0, name.rfind(".")) + 1 :]


@lru_cache(maxsize=1024)
def _size(shape: PartialShape | None) -> int | None:
    """It stays the same in any layout."""
    return None if (sizes := known_shape(shape)) is None else prod(sizes)


def _by_names(stored: Shapes, wanted: Shapes) -> list[tuple[str, int]]:
    """The prefixes under which most of the model's names are found, with how many, the best first."""
    sizes = {plain(name): _size(shape) for name, shape in wanted.items()}
    own = os.path.commonprefix(list(sizes)).rpartition(".")[0] + "."  # noqa: RUF071 - the model may have a prefix too
    sizes = {rest: size for name, size in sizes.items() if "." in (rest := name.removeprefix(own))} | sizes
    hits, exact = Counter[str](), Counter[str]()
    endings = {_ending(name) for name in sizes}
    is_shallow = any("." not in name for name in sizes)
    for name, shape in stored.items():
        if not is_shallow and _ending(plain(name)) not in endings:
            continue
        size = _size(shape)
        for prefix in _prefixes(name):
            rest = name[len(prefix) :]
            if (key := plain(rest)) in sizes and sizes[key] in (None, size):
                hits[prefix] += 1
                exact[prefix] += rest in wanted
    found = [(prefix, min(count, len(wanted))) for prefix, count in hits.items() if 2 * count > len(wanted)]
    return sorted(found, key=lambda item: (-item[1], _is_average(item[0]), -exact[item[0]], item[0].count(".")))


def _by_sizes(stored: Shapes, wanted: Shapes) -> list[tuple[str, int]]:
    """The same where the names differ, for a file that holds much more than the model."""
    if 2 * len(stored) < 3 * len(wanted):
        return []
    needed = Counter(map(_size, wanted.values()))
    unknown = needed.pop(None, 0)
    scopes: defaultdict[str, Counter[int | None]] = defaultdict(Counter)
    for name, shape in stored.items():
        for prefix in list(_prefixes(name))[:3]:
            scopes[prefix][_size(shape)] += 1
    hits = {prefix: min((sizes & needed).total() + unknown, sizes.total()) for prefix, sizes in scopes.items()}
    # A scope of one layer is no model.
    least = max(0.9 * hits.pop("", 0), 0.75 * len(wanted), 3)
    found = [(prefix, count) for prefix, count in hits.items() if count >= least]
    return sorted(found, key=lambda item: (-item[1], _is_average(item[0]), item[0].count(".")))
