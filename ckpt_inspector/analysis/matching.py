"""Pairs stored tensors with the parameters of a model that calls them something else."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ..core.tensor import PartialShape

Item = tuple[str, PartialShape | None]
Layer = list[Item]  # the tensors that share everything but the last part of their names
T = TypeVar("T")

_LAST_PART = re.compile(r"(?:^|[._/])((?:running_|moving_)?[^._/]*)$")
_SYNONYMS = {"running_mean": "moving_mean", "running_var": "moving_var", "moving_variance": "moving_var"}


class Pair(NamedTuple):
    """`certain` is false where another pairing would fit as well."""

    stored: str
    wanted: str
    certain: bool


def fits(shape: PartialShape | None, wanted: PartialShape | None) -> bool:
    """Whether two shapes agree wherever both are known."""
    if shape is None or wanted is None:
        return True
    return len(shape) == len(wanted) and all(
        a is None or b is None or a == b for a, b in zip(shape, wanted, strict=True)
    )


def match(stored: Sequence[Item], wanted: Sequence[Item]) -> list[Pair]:
    """A one-to-one pairing, in stored order. Both sides come in their own order, which decides between equals."""
    pairs: dict[str, Pair] = {}
    for rule in (_by_counters, _by_name, _by_prefix, _by_layer, _by_tensor, _by_position):
        taken = {pair.wanted for pair in pairs.values()}
        left, right = (
            [item for item in stored if item[0] not in pairs],
            [item for item in wanted if item[0] not in taken],
        )
        if left and right:
            pairs |= {pair.stored: pair for pair in rule(left, right)}
    return [pairs[name] for name, _ in stored if name in pairs]


def _by_counters(stored: list[Item], wanted: list[Item]) -> Iterator[Pair]:
    """dense3, dense4 for dense1, dense2. This goes first, as shifted counters make some names equal by accident."""
    places = _grouped(wanted, _without_digits)
    for skeleton, items in _grouped(stored, _without_digits).items():
        others = places.get(skeleton, [])
        if len(items) == len(others):
            pairs = list(zip(sorted(items, key=_counters), sorted(others, key=_counters), strict=True))
            shifts = {tuple(np.subtract(_counters(a), _counters(b))) for a, b in pairs}
            if len(shifts) == 1 and all(fits(a[1], b[1]) for a, b in pairs):
                is_shifted = pairs[0][0][0] != pairs[0][1][0]
                overlaps = is_shifted and not {name for name, _ in items}.isdisjoint(name for name, _ in others)
                yield from (Pair(a[0], b[0], not overlaps) for a, b in pairs)


def _by_name(stored: list[Item], wanted: list[Item]) -> Iterator[Pair]:
    names = {name for name, _ in wanted}
    return (Pair(name, name, True) for name, _ in stored if name in names)


def _by_prefix(stored: list[Item], wanted: list[Item]) -> Iterator[Pair]:
    """The same names under another common prefix, with or without other counters."""
    left, right = _without_prefix(stored), _without_prefix(wanted)
    items, others = [(key, item[1]) for key, item in left.items()], [(key, item[1]) for key, item in right.items()]
    pairs = list(_by_counters(items, others))
    if len(pairs) == len(stored) == len(wanted):
        yield from (Pair(left[pair.stored][0], right[pair.wanted][0], pair.certain) for pair in pairs)


def _by_layer(stored: list[Item], wanted: list[Item]) -> Iterator[Pair]:
    """Whole layers, so that a bias follows its weight."""
    left, right = ([sorted(layer, key=_kind) for layer in _grouped(side, _stem).values()] for side in (stored, wanted))
    return _assign_by_kinds(left, right)


def _by_tensor(stored: list[Item], wanted: list[Item]) -> Iterator[Pair]:
    return _assign_by_kinds([[item] for item in stored], [[item] for item in wanted])


def _by_position(stored: list[Item], wanted: list[Item]) -> Iterator[Pair]:
    """Nameless tensors have only their shapes and their order."""
    if all(name.isdecimal() for name, _ in stored):
        yield from _assign([[item] for item in stored], [[item] for item in wanted])


def _assign_by_kinds(stored: list[Layer], wanted: list[Layer]) -> Iterator[Pair]:
    def kinds(layer: Layer) -> tuple[str, ...]:
        return tuple(map(_kind, layer))

    places = _grouped(wanted, kinds)
    for key, layers in _grouped(stored, kinds).items():
        if key in places:
            yield from _assign(layers, places[key])


def _assign(stored: list[Layer], wanted: list[Layer]) -> Iterator[Pair]:
    """As many layers as their shapes allow; among equals, those that are called alike, and then by order."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    def shapes(layer: Layer) -> tuple[PartialShape | None, ...]:
        return tuple(shape for _, shape in layer)

    (left, rows), (right, columns) = _numbered(map(shapes, stored)), _numbered(map(shapes, wanted))
    possible = np.array([[all(map(fits, a, b)) for b in right] for a in left])[np.ix_(rows, columns)]
    _, words = _numbered(_last_word(layer[0]) for layer in stored + wanted)
    unalike = np.not_equal.outer(words[: len(stored)], words[len(stored) :])
    # Squared distances are smallest for the pairing that keeps order. Each term outweighs the sum of the next.
    distance = np.subtract.outer(np.linspace(0, 1, len(stored)), np.linspace(0, 1, len(wanted))) ** 2
    scale = min(possible.shape) + 1
    cost = np.where(possible, distance + scale * unalike, 2 * scale**2)
    alone = possible & (possible.sum(axis=1, keepdims=True) == 1) & (possible.sum(axis=0, keepdims=True) == 1)
    for row, column in zip(*linear_sum_assignment(cost), strict=True):
        if possible[row, column]:
            # A place of unknown shape fits anything, which proves nothing.
            certain = bool(alone[row, column]) and all(shape is not None for _, shape in wanted[column])
            yield from (Pair(a[0], b[0], certain) for a, b in zip(stored[row], wanted[column], strict=True))


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _numbered(values: Iterable[T]) -> tuple[list[T], list[int]]:
    """The distinct values, and the number of each value among them."""
    numbers: dict[T, int] = {}
    positions = [numbers.setdefault(value, len(numbers)) for value in values]
    return list(numbers), positions


def _without_prefix(items: list[Item]) -> dict[str, Item]:
    common = os.path.commonprefix([_stem(item) + "." for item in items])  # noqa: RUF071
    length = len(re.sub(r"[^._/]*$", "", common))
    return {re.sub(r"^[._/]", "", item[0][length:]): item for item in items}


def _without_digits(item: Item) -> str:
    return re.sub(r"\d+", "#", item[0])


def _counters(item: Item) -> list[int]:
    return [int(digits[-18:]) for digits in re.findall(r"\d+", item[0])]


def _stem(item: Item) -> str:
    return _LAST_PART.sub("", item[0], count=1)


def _kind(item: Item) -> str:
    part = item[0][len(_stem(item)) :].lstrip("._/")
    return _SYNONYMS.get(part, part)


def _last_word(item: Item) -> str:
    return re.split(r"[._/]", re.sub(r"\d+", "", _stem(item)).rstrip("._/"))[-1]
