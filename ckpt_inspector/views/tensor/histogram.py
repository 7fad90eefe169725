"""How a tensor's stored, finite values are distributed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...analysis.stats import Stats
from ...analysis.values import Values, distances

BINS = 64


@dataclass(frozen=True)
class Histogram:
    """Equal bins from `low` to `high`. With a `step`, each bin holds that many consecutive integers instead."""

    low: float
    high: float
    counts: NDArray[np.int64]
    step: int | None = None


def histogram(values: Values, stats: Stats) -> Histogram | None:
    """A second pass, over the range that `stats` found. Implicit zeros are left out: they would dwarf the rest."""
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
    for block in values.reals():
        if step is None:
            places = (distances(block[np.isfinite(block)], origin) / reach - first) * (bins / (last - first))
        else:
            places = (block - block.dtype.type(low)).view(np.uint64) // np.uint64(step)
        counts += np.bincount(places.astype(np.intp).clip(0, bins - 1), minlength=bins)
    return Histogram(low, high, counts, step)
