"""Compares the tensors of two checkpoints, a block at a time."""

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core import progress
from ..core.dtypes import is_numeric, numpy_dtype
from ..core.parallel import in_parallel, spans
from ..core.source import Source
from ..core.tensor import Tensor
from .values import BLOCK_ELEMENTS

Status = Literal["same", "changed", "reshaped", "only_a", "only_b"]


class Difference(NamedTuple):
    """`max_abs_diff` is NaN where there is nothing to subtract, or where only one side has a NaN."""

    name: str
    status: Status
    max_abs_diff: float = math.nan


class _Run(NamedTuple):
    """The elements `start` to `stop` of two tensors of numbers."""

    name: str
    sources: tuple[Source, Source]
    dtypes: tuple[np.dtype[Any], np.dtype[Any]]
    start: int
    stop: int


def compare(a: Mapping[str, Tensor], b: Mapping[str, Tensor]) -> list[Difference]:
    """A tensor with no stored values counts as absent. Sparse and dense storage of the same values are the same."""
    left, right = ({name: tensor for name, tensor in side.items() if tensor.stored} for side in (a, b))
    pairs = {name: (t, right[name]) for name, t in left.items() if name in right and t.shape == right[name].shape}
    with progress.task("Comparing", sum(first.dense_nbytes for first, _ in pairs.values())):
        found = {name: plain for name, pair in pairs.items() if (plain := _without_subtracting(*pair))}
        runs = [run for name, pair in pairs.items() if name not in found for run in _runs(name, *pair)]
        gaps = in_parallel(_largest_gap, runs, lambda run: (run.stop - run.start) * run.dtypes[0].itemsize)
    for run, gap in zip(runs, gaps, strict=True):
        largest = float(np.maximum(gap, found[run.name].max_abs_diff)) if run.name in found else gap
        is_same = largest == 0 and run.dtypes[0] == run.dtypes[1]
        found[run.name] = Difference(run.name, "same" if is_same else "changed", largest)
    return [
        found.get(name) or Difference(name, "only_a" if name not in right else "reshaped" if name in left else "only_b")
        for name in left | right
    ]


def _without_subtracting(a: Tensor, b: Tensor) -> Difference | None:
    types = a.parts()[2], b.parts()[2]
    is_untouched = a.data is b.data and types[0] == types[1]  # an edit left it alone
    if not is_untouched and all(map(is_numeric, types)):
        return None
    is_same = is_untouched or (types[0] == types[1] and _hold_the_same(a, b))
    progress.advance(a.dense_nbytes)
    return Difference(a.name, "same", 0.0) if is_same else Difference(a.name, "changed")


def _hold_the_same(a: Tensor, b: Tensor) -> bool:
    if a.dtype == "string":
        first, second = ([s.encode() if isinstance(s, str) else s for s in t.array().ravel().tolist()] for t in (a, b))
        return first == second
    left, right = a.dense(), b.dense()
    return left.size == right.size and all(map(np.array_equal, left.chunks(), right.chunks()))


def _runs(name: str, a: Tensor, b: Tensor) -> list[_Run]:
    sources, dtypes = (a.dense(), b.dense()), (numpy_dtype(a.parts()[2]), numpy_dtype(b.parts()[2]))
    return [_Run(name, sources, dtypes, *span) for span in spans(a.size or 0, dtypes[0].itemsize, *sources)]


def _largest_gap(run: _Run) -> float:
    """Zero only if the values are equal."""
    largest = 0.0
    for start in range(run.start, run.stop, BLOCK_ELEMENTS):
        stop = min(start + BLOCK_ELEMENTS, run.stop)
        x, y = (source.elements(dtype, start, stop) for source, dtype in zip(run.sources, run.dtypes, strict=True))
        with np.errstate(invalid="ignore", over="ignore"):
            largest = float(np.maximum(largest, _gap(x, y, largest)))
        progress.advance(x.nbytes)
    return largest


def _gap(x: NDArray[Any], y: NDArray[Any], to_beat: float) -> float:
    """The largest distance, or anything less if that is below `to_beat`."""
    if x.dtype == y.dtype == np.float32:
        # In their own type the distances are quick, and close enough to rule out most blocks.
        rough = x - y
        estimate = float(np.maximum(rough.max(), -rough.min()))
        if estimate == 0 or estimate * (1 + 2**-23) < to_beat:
            return 0.0
        if math.isfinite(estimate):
            farthest = np.abs(rough, out=rough) == estimate
            x, y = x[farthest], y[farthest]
    elif x.dtype == y.dtype and np.array_equal(x.view(np.uint8), y.view(np.uint8)):
        return 0.0
    if x.dtype == y.dtype and x.dtype.kind in "iu":  # as floats, large neighbours would be equal
        return float((np.maximum(x, y) - np.minimum(x, y)).view(f"u{x.itemsize}").max())
    wide = np.complex128 if "c" in (x.dtype.kind, y.dtype.kind) else np.float64
    x, y = x.astype(wide, copy=False), y.astype(wide, copy=False)
    gaps = np.abs(x - y)
    if not math.isnan(largest := float(gaps.max())):
        return largest
    return float(gaps[(x != y) & ~(np.isnan(x) & np.isnan(y))].max(initial=0))
