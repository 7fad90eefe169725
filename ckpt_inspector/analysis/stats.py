"""Statistics of a tensor, in one streaming pass."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ..core import progress
from ..core.dtypes import is_numeric
from ..core.errors import UnreadableError, UnsupportedError
from ..core.parallel import in_parallel
from ..core.source import Source
from ..core.tensor import Encoded, Quantised, Tensor
from .moments import Moments
from .tally import counted, is_worth_counting, tally_of
from .values import Values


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
    """Whether it is stored, and as numbers that we decode."""
    if isinstance(tensor.data, Encoded):
        return isinstance(tensor.data, Quantised)
    return tensor.stored and is_numeric(tensor.dtype or "")


def known_stats(tensor: Tensor) -> Stats | None:
    """Those that were worked out before. Reads nothing."""
    if not has_stats(tensor):
        return None
    values = Values.of(tensor)
    return _known.get(values.source, {}).get((values.dtype, values.implicit_zeros))


def tensor_stats(tensor: Tensor) -> Stats:
    with progress.task(f"Reading {tensor.name}", Values.of(tensor).source.size):
        return stats_in_task(tensor)


def stats_in_task(tensor: Tensor) -> Stats:
    """Advances the caller's progress task by the tensor's bytes, also if the answer is known."""
    values = Values.of(tensor)
    if known := known_stats(tensor):
        progress.advance(values.source.size)
    return known or _remember(values, value_stats(values))


def all_stats(tensors: Iterable[Tensor], unreadable: dict[str, UnreadableError] | None = None) -> dict[str, Stats]:
    """Of the stored tensors whose numbers we decode, under one progress task.

    Errors go into `unreadable`, if it is given.
    """
    rows = {tensor.name: (tensor, known_stats(tensor)) for tensor in tensors if has_stats(tensor)}
    unknown = [Values.of(tensor) for tensor, known in rows.values() if not known]
    errors = {} if unreadable is None else unreadable
    with progress.task("Reading the values", sum(values.source.size for values in unknown)):
        measured = _measured(unknown, errors)
    for name, error in errors.items() if unreadable is None else ():
        # Only reading a quantised tensor shows whether its type is decoded.
        if not (isinstance(error, UnsupportedError) and isinstance(rows[name][0].data, Quantised)):
            raise error
    for values in unknown:
        if values.name in measured:
            _remember(values, measured[values.name])
    return {name: stats for name, (_, known) in rows.items() if (stats := known or measured.get(name))}


def value_stats(values: Values) -> Stats:
    """Advances the caller's progress task, so that one task can span several tensors or passes."""
    if not is_worth_counting(values):
        return _measured([values], None)[values.name]
    moments = Moments.of_zeros(values.implicit_zeros)
    moments.merge(tally_of(values).moments())
    return _stats(moments)


def _remember(values: Values, stats: Stats) -> Stats:
    _known.setdefault(values.source, {})[values.dtype, values.implicit_zeros] = stats
    return stats


def _measured(tensors: Sequence[Values], unreadable: dict[str, UnreadableError] | None) -> dict[str, Stats]:
    def measure(part: Values) -> Moments:
        moments = Moments()
        try:
            if is_worth_counting(part):
                return counted(part).moments()
            for block in part.reals():
                moments.add(block)
        except UnreadableError as error:
            if unreadable is None:
                raise
            unreadable[part.name] = error
        return moments

    parts = [part for values in tensors for part in values.parts()]
    sums = {values.name: Moments.of_zeros(values.implicit_zeros) for values in tensors}
    for part, moments in zip(parts, in_parallel(measure, parts, lambda part: part.source.size), strict=True):
        sums[part.name].merge(moments)
    return {name: _stats(moments) for name, moments in sums.items() if name not in (unreadable or ())}


def _stats(sums: Moments) -> Stats:
    low, high, mean, std = (sums.low, sums.high, *sums.mean_and_std()) if sums.finite else (math.nan,) * 4
    return Stats(sums.finite + sums.nan + sums.inf, low, high, mean, std, sums.zeros, sums.nan, sums.inf)
