"""Pairs stored tensors with the parameters of a model that calls them something else."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from ..core.bulk import in_bulk
from ..core.shapes import fits
from ..core.tensor import PartialShape
from .names import Name

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_MOST_AT_ONCE = 256  # layers of a side to weigh against all of the other, which takes the square of their number
_MOST_NUMBERS = 8  # of a name, to divide the layers by


class Pair(NamedTuple):
    """`basis` is what the two were paired by."""

    stored: str
    wanted: str
    basis: Literal["name", "counter", "shape", "choice"]


class _Item(NamedTuple):
    text: str
    shape: PartialShape | None
    name: Name


class _Layer(NamedTuple):
    """The tensors that share everything but the last part of their names. Layers that share traits are alike."""

    items: list[_Item]
    shapes: tuple[PartialShape | None, ...]
    numbers: tuple[int, ...] = ()
    traits: frozenset[Hashable] = frozenset()


_Twins = tuple[_Layer, _Layer]  # stored, and wanted


@in_bulk()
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
        if not (others := places.get(key)):
            continue
        ours, theirs = (_grouped(side, lambda item: item.name.counters) for side in (items, others))
        ranked = list(
            zip(*(sorted(side, key=lambda item: item.name.counters) for side in (items, others)), strict=False)
        )
        is_distinct = len(ours) == len(items) == len(others) == len(theirs)
        if is_distinct and ours.keys() != theirs.keys() and all(fits(a.shape, b.shape) for a, b in ranked):
            yield from (Pair(a.text, b.text, "counter") for a, b in ranked)
            continue
        texts = {item.text for item in others}
        for counters, same in ours.items():
            twins = theirs.get(counters, [])
            if exact := [item for item in same if item.text in texts]:
                yield from (Pair(item.text, item.text, "name") for item in exact)
            elif len(same) == len(twins) == 1 and fits(same[0].shape, twins[0].shape):
                yield Pair(same[0].text, twins[0].text, "name")


def _by_prefix(stored: list[_Item], wanted: list[_Item]) -> Iterator[Pair]:
    """The same names under another common prefix, if that explains most of them."""
    pairs = list(_by_name(_without_prefix(stored), _without_prefix(wanted)))
    if 2 * len(pairs) > min(len(stored), len(wanted)):
        yield from pairs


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
    """What is left fits no whole layer."""
    return _assign_by_kinds([[item] for item in stored], [[item] for item in wanted])


def _by_position(stored: list[_Item], wanted: list[_Item]) -> Iterator[Pair]:
    """Nameless tensors have only their shapes and their order."""
    if not any(item.name.kind for item in stored):
        yield from _pairs(_in_batches(*([_Layer([item], (item.shape,)) for item in side] for side in (stored, wanted))))


def _assign_by_kinds(stored: list[list[_Item]], wanted: list[list[_Item]]) -> Iterator[Pair]:
    def kinds(items: list[_Item]) -> Hashable:
        return tuple(item.name.kind for item in items)

    places = _grouped(wanted, kinds)
    for key, layers in _grouped(stored, kinds).items():
        if key in places:
            yield from _pairs(_by_blocks(_layers(layers), _layers(places[key])))


def _layers(groups: list[list[_Item]]) -> list[_Layer]:
    """A layer's traits are its words, its last word, its roles, and its rank among its namesakes."""
    names = [items[0].name for items in groups]
    ranks = {
        name: (rank, len(family))
        for family in _grouped(names, lambda name: name.words).values()
        for rank, name in enumerate(sorted(family, key=lambda name: name.counters))
    }

    def layer(items: list[_Item], name: Name) -> _Layer:
        words, roles = name.words, name.roles
        traits = frozenset([*words, words[-1:], *roles, roles, (name.spelt_kind, None), ranks[name]])
        return _Layer(items, tuple(item.shape for item in items), name.numbers, traits)

    return list(map(layer, groups, names))


def _pairs(layers: list[_Twins]) -> Iterator[Pair]:
    return (
        Pair(a.text, b.text, "shape") for ours, theirs in layers for a, b in zip(ours.items, theirs.items, strict=True)
    )


def _by_blocks(stored: list[_Layer], wanted: list[_Layer], depth: int = 0) -> list[_Twins]:
    """Where a number in the names divides both sides alike, as into blocks and then experts, each pairs with its own.

    `depth` counts the numbers that have been used.
    """

    def number(layer: _Layer) -> int:
        return next(iter(layer.numbers[depth:]), -1)

    ours, theirs = _grouped(stored, number), _grouped(wanted, number)
    if depth == _MOST_NUMBERS or ours.keys() | theirs.keys() == {-1}:
        return _in_batches(stored, wanted)
    if len(ours) == len(theirs):
        blocks = [(ours[a], theirs[b]) for a, b in zip(sorted(ours), sorted(theirs), strict=True)]
    else:  # one model may be deeper than the other
        is_nested = ours.keys() <= theirs.keys() or theirs.keys() <= ours.keys()
        blocks = [(ours[key], theirs[key]) for key in ours if key in theirs] if is_nested else []
    if blocks and all(len(a) == len(b) for a, b in blocks):
        found = [twins for a, b in blocks for twins in _by_blocks(a, b, depth + 1)]
        if len(found) == min(len(stored), len(wanted)):
            return found
    return _in_batches(stored, wanted)


def _in_batches(stored: list[_Layer], wanted: list[_Layer]) -> list[_Twins]:
    """Too many to weigh at once are cut up in their order: first those of equal shapes, and then the rest."""

    def batched(ours: list[_Layer], theirs: list[_Layer]) -> Iterator[_Twins]:
        count = -(-max(len(ours), len(theirs)) // _MOST_AT_ONCE)
        for n in range(count):
            a, b = (side[len(side) * n // count : len(side) * (n + 1) // count] for side in (ours, theirs))
            yield from _assign(a, b) if a and b else ()

    found: list[_Twins] = []
    if max(len(stored), len(wanted)) > _MOST_AT_ONCE:
        alike, places = (_grouped(side, lambda layer: layer.shapes) for side in (stored, wanted))
        found = [twins for shapes, layers in alike.items() for twins in batched(layers, places[shapes])]
    taken = {id(layer) for twins in found for layer in twins}
    return [*found, *batched(*([layer for layer in side if id(layer) not in taken] for side in (stored, wanted)))]


def _assign(stored: list[_Layer], wanted: list[_Layer]) -> list[_Twins]:
    """As many layers as their shapes allow; among equals, those that are called alike, and then by order."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    (left, rows), (right, columns) = (_numbered(layer.shapes for layer in side) for side in (stored, wanted))
    possible = np.array([[all(map(fits, a, b)) for b in right] for a in left])[np.ix_(rows, columns)]
    likeness = np.array([[len(a.traits & b.traits) for b in wanted] for a in stored], np.float64)
    # Squared distances are smallest for the pairing that keeps order. Each term outweighs the sum of the next.
    cost = np.subtract.outer(np.linspace(0, 1, len(stored)), np.linspace(0, 1, len(wanted))) ** 2
    scale = min(possible.shape) + 1
    cost -= scale * likeness
    cost[~possible] = scale**2 * (likeness.max() + 1)
    chosen = zip(*linear_sum_assignment(cost), strict=True)
    return [(stored[row], wanted[column]) for row, column in chosen if possible[row, column]]


def _grouped(items: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    groups: defaultdict[K, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _numbered(values: Iterable[T]) -> tuple[list[T], list[int]]:
    """The distinct values, and the number of each value among them."""
    numbers: dict[T, int] = {}
    positions = [numbers.setdefault(value, len(numbers)) for value in values]
    return list(numbers), positions
