"""Statistics of a tensor, in one streaming pass."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..core import progress
from ..core.dtypes import is_numeric
from ..core.errors import UnreadableError
from ..core.source import Source
from ..core.tensor import Encoded, Tensor
from .values import Values, distances


@dataclass(frozen=True)
class Stats:
    """`min`, `max`, `mean` and `std` (ddof 0) are over the finite values, and NaN when there are none.

    For an integer tensor `min` and `max` are exact integers.
    """

    count: int
    min: float
    max: float
    mean: float
    std: float
    zeros: int
    nan: int
    inf: int

    @property
    def finite(self) -> int:
        return self.count - self.nan - self.inf


# By the tensor's bytes, which an edit that leaves the values alone passes on, and which live no longer than needed.
_known: WeakKeyDictionary[Source, dict[tuple[str, int], Stats]] = WeakKeyDictionary()


def has_stats(tensor: Tensor) -> bool:
    return tensor.stored and not isinstance(tensor.data, Encoded) and is_numeric(tensor.dtype or "")


def known_stats(tensor: Tensor) -> Stats | None:
    """Those that were worked out before. Reads nothing."""
    if not has_stats(tensor):
        return None
    values = Values.of(tensor)
    return _known.get(values.source, {}).get((values.dtype, values.implicit_zeros))


def tensor_stats(tensor: Tensor) -> Stats:
    values = Values.of(tensor)
    with progress.task(f"Reading {tensor.name}", values.source.size):
        return known_stats(tensor) or _remembered(values)


def stats_in_task(tensor: Tensor) -> Stats:
    """Advances the caller's progress task by the tensor's bytes, also if the answer is known."""
    if known := known_stats(tensor):
        progress.advance(tensor.nbytes or 0)
    return known or _remembered(Values.of(tensor))


def all_stats(tensors: Iterable[Tensor], unreadable: dict[str, UnreadableError] | None = None) -> dict[str, Stats]:
    """Of the stored, numeric tensors, under one progress task. Errors go into `unreadable`, if it is given."""
    rows = {tensor.name: (tensor, known_stats(tensor)) for tensor in tensors if has_stats(tensor)}
    found = {}
    with progress.task("Reading the values", sum(tensor.nbytes or 0 for tensor, known in rows.values() if not known)):
        for name, (tensor, known) in rows.items():
            try:
                found[name] = known or _remembered(Values.of(tensor))
            except UnreadableError as error:
                if unreadable is None:
                    raise
                unreadable[name] = error
    return found


def _remembered(values: Values) -> Stats:
    stats = value_stats(values)
    _known.setdefault(values.source, {})[values.dtype, values.implicit_zeros] = stats
    return stats


def value_stats(values: Values) -> Stats:
    """Advances the caller's progress task, so that one task can span several tensors or passes."""
    finite = zeros = values.implicit_zeros
    nan = inf = 0
    low, high = (0, 0) if finite else (math.inf, -math.inf)
    # Blocks are merged as fractions: nothing overflows, and a large mean cannot cancel a small variance.
    total = squares = Fraction()
    for block in values.reals():
        if not (usable := np.isfinite(block)).all():
            nan += int(np.count_nonzero(np.isnan(block)))
            inf += int(np.count_nonzero(np.isinf(block)))
            block = block[usable]
        if not block.size:
            continue
        least, most = block.min().item(), block.max().item()
        mean, variance = _moments(block, least, most)
        low, high = min(least, low), max(most, high)
        finite += block.size
        zeros += int(np.count_nonzero(block == 0))
        total += mean * block.size
        squares += (variance + mean**2) * block.size
    if not finite:
        return Stats(nan + inf, math.nan, math.nan, math.nan, math.nan, zeros, nan, inf)
    mean = total / finite
    scale = max(abs(low), abs(high)) or 1
    std = scale * math.sqrt((squares / finite - mean**2) / Fraction(scale) ** 2)
    return Stats(finite + nan + inf, low, high, float(mean), std, zeros, nan, inf)


def _moments(block: NDArray[Any], least: float, most: float) -> tuple[Fraction, Fraction]:
    """Mean and variance, worked out on values moved towards zero and scaled to below 1."""
    origin = min(max(0, least), most)
    _, exponent = math.frexp(max(most - origin, origin - least))
    scaled, scale = np.ldexp(distances(block, origin), -exponent), Fraction(2) ** exponent
    return Fraction(origin) + Fraction(scaled.mean()) * scale, Fraction(scaled.var()) * scale**2
