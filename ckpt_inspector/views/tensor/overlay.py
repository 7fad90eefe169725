"""Histograms of several tensors on the same bins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...analysis.stats import Stats, known_stats, value_stats
from ...analysis.values import Values
from ...core import progress
from ...core.computed import converted
from ...core.dtypes import numpy_dtype
from ...core.tensor import Tensor
from .histogram import Histogram, histogram
from .matrix import SAMPLE_ELEMENTS


@dataclass(frozen=True)
class Distribution:
    """`stats` are of the whole tensor wherever those are known, even if the `bars` are of a sample."""

    bars: Histogram | None
    stats: Stats
    is_sample: bool


def overlay(tensors: Sequence[Tensor]) -> list[Distribution]:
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
