"""How a tensor's stored, finite values are distributed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...analysis.stats import Stats, known_stats, value_stats
from ...analysis.tally import is_worth_counting, tally_of
from ...analysis.values import Values, distances
from ...core import progress
from ...core.computed import converted
from ...core.dtypes import numpy_dtype
from ...core.tensor import Tensor
from .matrix import SAMPLE_ELEMENTS

BINS = 64


@dataclass(frozen=True)
class Histogram:
    """Equal bins from `low` to `high`. With a `step`, each bin holds that many consecutive integers instead."""

    low: float
    high: float
    counts: NDArray[np.int64]
    step: int | None = None


def histogram(values: Values, stats: Stats) -> Histogram | None:
    """Over the range that `stats` found. Implicit zeros are left out: they would dwarf the rest."""
    count = stats.finite - values.implicit_zeros
    if not count:
        return None
    low, high = stats.min, stats.max
    if low == high:
        return Histogram(low, high, np.array([count]))
    # Whole numbers get bins of whole widths, or the bars would form a comb.
    step = (high - low) // BINS + 1 if isinstance(low, int) and isinstance(high, int) else None
    bins = BINS if step is None else int(high - low) // step + 1
    origin = min(max(0, low), high)  # unlike `low`, this can be subtracted without overflow
    reach = float(max(high - origin, origin - low))
    first, last = (low - origin) / reach, (high - origin) / reach
    counts = np.zeros(bins, np.int64)
    blocks = [tally_of(values).finite()] if is_worth_counting(values) else ((each, None) for each in values.reals())
    places: np.ndarray
    for block, repeats in blocks:
        if step is None:
            places = (distances(block[np.isfinite(block)], origin) / reach - first) * (bins / (last - first))
        else:
            places = (block - block.dtype.type(low)).view(np.uint64) // np.uint64(step)
        counts += np.bincount(places.astype(np.intp).clip(0, bins - 1), repeats, bins).astype(np.int64)
    return Histogram(low, high, counts, step)


@dataclass(frozen=True)
class Distribution:
    """`stats` are of the whole tensor wherever those are known, even if the `bars` are of a sample."""

    bars: Histogram | None
    stats: Stats
    is_sample: bool


def on_shared_bins(tensors: Sequence[Tensor]) -> list[Distribution]:
    wholes = [Values.of(tensor) for tensor in tensors]
    parts = [values.sample() if values.stored > SAMPLE_ELEMENTS else values for values in wholes]
    if len({values.dtype for values in parts}) > 1:  # integers would get bins of their own kind
        parts = [_as_floats(values) for values in parts]
    with progress.task("Reading the values", 2 * sum(values.source.size for values in parts)):
        measured = [value_stats(values) for values in parts]
        low = min((stats.min for stats in measured if stats.finite), default=0)
        high = max((stats.max for stats in measured if stats.finite), default=0)
        return [
            Distribution(
                histogram(part, replace(stats, min=low, max=high)),
                known_stats(tensor) or stats,
                part.stored < whole.stored,
            )
            for tensor, whole, part, stats in zip(tensors, wholes, parts, measured, strict=True)
        ]


def _as_floats(values: Values) -> Values:
    if values.dtype.startswith(("float", "bfloat", "complex")):
        return values
    return replace(values, source=converted(values.source, numpy_dtype(values.dtype), np.dtype("<f8")), dtype="float64")
