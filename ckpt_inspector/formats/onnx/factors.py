"""Works out which axes of a Reshape's result follow the input's size.

An axis is a product of factors, and a Reshape only regroups them. So the factor that varies, such as the batch, is
found by its place in the row-major order, and never by its value: a batch of 2 is not confused with 2 heads.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from math import prod
from operator import mul
from typing import NamedTuple

from ...core.tensor import Shape


class Axis(NamedTuple):
    """An axis of a value; or, with `is_listed`, an element of a value that is a list of sizes."""

    value: str
    position: int
    is_listed: bool = False


class Size(NamedTuple):
    """`scale` times the product of `axes`."""

    scale: Fraction
    axes: tuple[Axis, ...] = ()


class Factor(NamedTuple):
    """Its size as the model was exported, and for the probing input. One that varies is a multiple of `source`."""

    old: int
    new: int
    source: Size | None = None


class Regrouped(NamedTuple):
    sizes: list[Size]
    shape: Shape  # for the probing input
    is_guess: bool  # a factor had several axes to go to


class Factors:
    """Remembers how axes were merged, by their old and new size, so as to part them in the same way."""

    def __init__(self) -> None:
        self._merged: dict[tuple[int, int], list[Factor]] = {}

    def regroup(self, value: str, old: Shape, new: Shape, result: Shape, open_axis: int | None) -> Regrouped | None:
        """`value` of the shape `old` became `result`, and now has the shape `new`. `open_axis` was written as -1."""
        ends = [1, *accumulate(result, mul)]
        placed: list[list[tuple[int, int, Factor]]] = [[] for _ in result]
        start, ones, is_guess, counts = 1, 0, False, []
        for axis, pair in enumerate(zip(old, new, strict=True)):
            own = Factor(*pair, Size(Fraction(1), (Axis(value, axis),)) if pair[0] != pair[1] else None)
            factors = self._merged.get(pair, [own])
            counts.append(sum(factor.source is not None for factor in factors))
            for factor in factors:
                if factor.source:
                    if not (homes := _homes(ends, start, factor, ones, open_axis)):
                        return None
                    placed[homes[0]].append((axis, start, factor))
                    is_guess |= len(homes) > 1
                start, ones = start * factor.old, ones + 1 if factor.old == 1 else 0
        sizes, shape = [], []
        for position, (size, held) in enumerate(zip(result, placed, strict=True)):
            grown = size * prod(Fraction(factor.new, factor.old) for _, _, factor in held)
            if grown != int(grown):
                return None
            shape.append(int(grown))
            scale, axes = Fraction(size), list[Axis]()
            for axis in dict.fromkeys(axis for axis, _, _ in held):
                factors = [factor for origin, _, factor in held if origin == axis]
                if len(factors) == counts[axis]:  # all that varies in the input's axis, which is the nearer source
                    scale, axes = scale / old[axis], [*axes, Axis(value, axis)]
                    continue
                for source, was in ((factor.source, factor.old) for factor in factors if factor.source):
                    scale, axes = scale * source.scale / was, [*axes, *source.axes]
            sizes.append(Size(scale, tuple(axes)))
            self._remember(size, int(grown), ends[position], held)
        return Regrouped(sizes, tuple(shape), is_guess)

    def _remember(self, old: int, new: int, start: int, held: Sequence[tuple[int, int, Factor]]) -> None:
        factors, end = [], start * old
        for _, at, factor in held:
            if at < start or at % start:
                return
            factors += [Factor(at // start, at // start)] * (at > start) + [factor]
            start = at * factor.old
        if held and end % start == 0:
            factors += [Factor(end // start, end // start)] * (end > start)
            if len(factors) > 1:
                self._merged[old, new] = factors


def _homes(ends: Sequence[int], start: int, factor: Factor, ones_before: int, open_axis: int | None) -> list[int]:
    """The axes of the result that may hold the factor, the likeliest first. Axis k spans ends[k] to ends[k + 1]."""
    spans = list(enumerate(pairwise(ends)))
    if factor.old > 1:  # where it is split, as into windows, the outer part counts them
        found = [k for k, (low, high) in spans if max(low, start) < min(high, start * factor.old)]
    elif ones := [k for k, (low, high) in spans if low == high == start]:
        found = ones[min(ones_before, len(ones) - 1) :] + ones[: min(ones_before, len(ones) - 1)]
    else:  # between two axes it joins the inner one, unless that is the last, which holds the features
        found = [k for k, (low, high) in spans if low <= start <= high]
        found = found if len(spans) - 1 in found else found[::-1]
    return sorted(found, key=lambda k: k != open_axis)
