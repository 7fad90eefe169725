"""Pairs stored tensors with the parameters of a model that calls them something else."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.tensor import PartialShape
from .names import Name

T = TypeVar("T")


class Pair(NamedTuple):
    """`certain` is false where another pairing would fit as well."""

    stored: str
    wanted: str
    certain: bool


class _Item(NamedTuple):
    text: str
    shape: PartialShape | None
    name: Name


_Layer = list[_Item]  # the tensors that share everything but the last part of their names


def fits(shape: PartialShape | None, wanted: PartialShape | None) -> bool:
    """Whether two shapes agree wherever both are known."""
    if shape is None or wanted is None or shape == wanted:
        return True
    return len(shape) == len(wanted) and all(
        a is None or b is None or a == b for a, b in zip(shape, wanted, strict=True)
    )


def match(
    stored: Sequence[tuple[str, PartialShape | None]], wanted: Sequence[tuple[str, PartialShape | None]]
) -> list[Pair]:
    """A one-to-one pairing, in stored order. Both sides come in their own order, which decides between equals."""
    left, right = ([_Item(text, shape, Name.parse(text)) for text, shape in side] for side in (stored, wanted))
    pairs: dict[str, Pair] = {}
    for rule in (_by_name, _by_prefix, _by_layer, _by_tensor, _by_position):
        taken = {pair.wanted for pair in pairs.values()}
        left, right = (
            [item for item in left if item.text not in pairs],
            [item for item in right if item.text not in taken],
        )
        if left and right:
            pairs |= {pair.stored: pair for pair in rule(left, right)}
    return [pairs[text] for text, _ in stored if text in pairs]


def _by_name(stored: list[_Item], wanted: list[_Item]) -> Iterator[Pair]:
    """The same words. Counters go by rank where that fits, since shifted ones make some names equal by accident."""

    def family(item: _Item) -> Hashable:
        return item.name.words, item.name.kind

    places = _grouped(wanted, family)
    for key, items in _grouped(stored, family).items():
        others = places.get(key, [])
        ours, theirs = (_grouped(side, lambda item: item.name.counters) for side in (items, others))
        ranked = list(
            zip(*(sorted(side, key=lambda item: item.name.counters) for side in (items, others)), strict=False)
        )
        is_distinct = len(ours) == len(items) == len(others) == len(theirs)
        if is_distinct and ours.keys() != theirs.keys() and all(fits(a.shape, b.shape) for a, b in ranked):
            is_sure = ours.keys().isdisjoint(theirs) and len({_shift(a.name, b.name) for a, b in ranked}) == 1
            yield from (Pair(a.text, b.text, is_sure) for a, b in ranked)
            continue
        texts = {item.text for item in others}
        for counters, same in ours.items():
            twins = theirs.get(counters, [])
            if exact := [item for item in same if item.text in texts]:
                yield from (Pair(item.text, item.text, True) for item in exact)
            elif len(same) == len(twins) == 1 and fits(same[0].shape, twins[0].shape):
                yield Pair(same[0].text, twins[0].text, ours.keys() <= theirs.keys() or theirs.keys() <= ours.keys())


def _shift(a: Name, b: Name) -> Hashable:
    return tuple(
        (len(x) - len(y), *(m - n for m, n in zip(x, y, strict=False)))
        for x, y in zip(a.counters, b.counters, strict=True)
    )


def _by_prefix(stored: list[_Item], wanted: list[_Item]) -> Iterator[Pair]:
    """The same names under another common prefix, if that explains most of them."""
    pairs = list(_by_name(_without_prefix(stored), _without_prefix(wanted)))
    if 2 * len(pairs) > min(len(stored), len(wanted)):
        is_complete = len(pairs) == len(stored) == len(wanted)
        yield from (pair._replace(certain=pair.certain and is_complete) for pair in pairs)


def _without_prefix(items: list[_Item]) -> list[_Item]:
    length = len(os.path.commonprefix([item.name.tokens for item in items]))  # noqa: RUF071
    return [item._replace(name=item.name._replace(tokens=item.name.tokens[length:])) for item in items]


def _by_layer(stored: list[_Item], wanted: list[_Item]) -> Iterator[Pair]:
    """Whole layers, so that a bias follows its weight. Only some frameworks count a batch norm's batches."""

    def layer(item: _Item) -> Hashable:
        return item.name.tokens, item.name.kind == "num_batches_tracked"

    left, right = (
        [sorted(items, key=lambda i: i.name.kind) for items in _grouped(side, layer).values()]
        for side in (stored, wanted)
    )
    return _assign_by_kinds(left, right)


def _by_tensor(stored: list[_Item], wanted: list[_Item]) -> Iterator[Pair]:
    """What is left fits no whole layer, so even a lone candidate is a guess."""
    return (
        pair._replace(certain=False)
        for pair in _assign_by_kinds([[item] for item in stored], [[item] for item in wanted])
    )


def _by_position(stored: list[_Item], wanted: list[_Item]) -> Iterator[Pair]:
    """Nameless tensors have only their shapes and their order."""
    if not any(item.name.kind for item in stored):
        yield from _assign([[item] for item in stored], [[item] for item in wanted], by_likeness=False)


def _assign_by_kinds(stored: list[_Layer], wanted: list[_Layer]) -> Iterator[Pair]:
    def kinds(layer: _Layer) -> Hashable:
        return tuple(item.name.kind for item in layer)

    places = _grouped(wanted, kinds)
    for key, layers in _grouped(stored, kinds).items():
        if key in places:
            yield from _assign(layers, places[key])


def _assign(stored: list[_Layer], wanted: list[_Layer], by_likeness: bool = True) -> Iterator[Pair]:
    """As many layers as their shapes allow; among equals, those that are called alike, and then by order."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    def shapes(layer: _Layer) -> tuple[PartialShape | None, ...]:
        return tuple(item.shape for item in layer)

    (left, rows), (right, columns) = _numbered(map(shapes, stored)), _numbered(map(shapes, wanted))
    possible = np.array([[all(map(fits, a, b)) for b in right] for a in left])[np.ix_(rows, columns)]
    likeness = _likeness(stored, wanted) if by_likeness else np.zeros(possible.shape)
    # Squared distances are smallest for the pairing that keeps order. Each term outweighs the sum of the next.
    cost = np.subtract.outer(np.linspace(0, 1, len(stored)), np.linspace(0, 1, len(wanted))) ** 2
    scale = min(possible.shape) + 1
    cost -= scale * likeness
    cost[~possible] = scale**2 * (likeness.max() + 1)
    alone = possible & (possible.sum(axis=1, keepdims=True) == 1) & (possible.sum(axis=0, keepdims=True) == 1)
    for row, column in zip(*linear_sum_assignment(cost), strict=True):
        if possible[row, column]:
            # A place of unknown shape fits anything, which proves nothing.
            certain = bool(alone[row, column]) and all(item.shape is not None for item in wanted[column])
            yield from (Pair(a.text, b.text, certain) for a, b in zip(stored[row], wanted[column], strict=True))


def _likeness(stored: list[_Layer], wanted: list[_Layer]) -> NDArray[Any]:
    """How many traits each two layers share: their words, their last word, and their rank among their namesakes."""
    from scipy.sparse import csr_array

    traits: list[set[Hashable]] = []
    for side in (stored, wanted):
        families = _grouped((layer[0].name for layer in side), lambda name: name.words)
        ranks = {
            name: (rank, len(names))
            for names in families.values()
            for rank, name in enumerate(sorted(names, key=lambda n: n.counters))
        }
        names = (layer[0].name for layer in side)
        traits += [{*name.words, name.words[-1:], (name.spelt_kind, None), ranks[name]} for name in names]
    _, columns = _numbered(trait for row in traits for trait in row)
    starts = np.cumsum([0, *map(len, traits)])
    matrix = csr_array((np.ones(len(columns), np.float32), columns, starts))
    return np.asarray((matrix[: len(stored)] @ matrix[len(stored) :].T).toarray(), np.float64)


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
