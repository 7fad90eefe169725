"""Compares the tensors of two checkpoints, a block at a time."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from ..core import progress
from ..core.dtypes import numpy_dtype
from ..core.errors import UnreadableError
from ..core.parallel import in_parallel, spans
from ..core.source import Source
from ..core.tensor import Tensor
from .stats import has_stats
from .values import BLOCK_ELEMENTS, dequantised

Status = Literal["same", "changed", "reshaped", "only_a", "only_b", "not_compared"]
Sides = tuple[str, str]  # what sentences call the two checkpoints
LETTERS: Sides = "A", "B"


class Difference(NamedTuple):
    """`max_abs_diff` is NaN where there is nothing to subtract, or where only one side has a NaN.

    `reason` says why the values were not compared.
    """

    name: str
    status: Status
    max_abs_diff: float = math.nan
    reason: str = ""


class _Run(NamedTuple):
    """The elements `start` to `stop` of two tensors of numbers."""

    name: str
    sources: tuple[Source, Source]
    dtypes: tuple[np.dtype, np.dtype]
    start: int
    stop: int


def compare(a: Mapping[str, Tensor], b: Mapping[str, Tensor], sides: Sides = LETTERS) -> list[Difference]:
    """Sparse and dense storage of the same values are the same. Another type is a change, whatever the values."""
    names = list({**a, **b})
    found = {name: plain for name in names if (plain := _without_reading(name, a.get(name), b.get(name), sides))}
    pairs = {name: (dequantised(a[name]), dequantised(b[name])) for name in a if name not in found}
    with progress.task("Comparing", sum(first.dense_nbytes for first, _ in pairs.values())):
        found |= {name: _as_wholes(*pair) for name, pair in pairs.items() if not all(map(has_stats, pair))}
        runs = [run for name, pair in pairs.items() if name not in found for run in _runs(name, *pair)]
        gaps = in_parallel(_largest_gap, runs, lambda run: (run.stop - run.start) * run.dtypes[0].itemsize)
    unread = {}
    for run, gap in zip(runs, gaps, strict=True):
        if isinstance(gap, UnreadableError):
            unread[run.name] = _not_compared(run.name, str(gap))
            continue
        largest = float(np.maximum(gap, found[run.name].max_abs_diff)) if run.name in found else gap
        is_same = largest == 0 and a[run.name].dtype == b[run.name].dtype
        found[run.name] = Difference(run.name, "same" if is_same else "changed", largest)
    return [unread.get(name) or found[name] for name in names]


def _not_compared(name: str, reason: str) -> Difference:
    return Difference(name, "not_compared", reason=reason)


def _without_reading(name: str, a: Tensor | None, b: Tensor | None, sides: Sides) -> Difference | None:
    if unstored := [side for side, tensor in zip(sides, (a, b), strict=True) if tensor and not tensor.stored]:
        return _not_compared(name, f"Its values are absent, cut short or not read in {' and '.join(unstored)}.")
    if a is None or b is None:
        return Difference(name, "only_a" if a else "only_b")
    if a.shape != b.shape:
        return Difference(name, "reshaped")
    is_untouched = a.data is b.data and a.dtype == b.dtype  # an edit left it alone
    return Difference(name, "same", 0.0) if is_untouched else None


def _as_wholes(a: Tensor, b: Tensor) -> Difference:
    """For strings, and types that we do not decode."""
    progress.advance(a.dense_nbytes)
    undecoded = sorted({str(t.dtype) for t in (a, b) if not has_stats(t) and t.dtype != "string"})
    try:
        if not undecoded:
            is_same = a.dtype == b.dtype and _strings(a) == _strings(b)
            return Difference(a.name, "same", 0.0) if is_same else Difference(a.name, "changed")
        reason = f"Values of the type {' and '.join(undecoded)} are not decoded."
        if a.dtype == b.dtype:  # even equal bytes prove nothing, since a scale may be stored elsewhere
            reason += f" The stored bytes {'are equal' if _same_bytes(a.dense(), b.dense()) else 'differ'}."
        return _not_compared(a.name, reason)
    except UnreadableError as error:
        return _not_compared(a.name, str(error))


def _strings(tensor: Tensor) -> list[bytes]:
    items = tensor.array().ravel().tolist()
    return [item.encode(errors="surrogatepass") if isinstance(item, str) else item for item in items]


def _same_bytes(a: Source, b: Source) -> bool:
    return a.size == b.size and all(map(np.array_equal, a.chunks(), b.chunks()))


def _runs(name: str, a: Tensor, b: Tensor) -> list[_Run]:
    sources, dtypes = (a.dense(), b.dense()), (numpy_dtype(a.parts()[2]), numpy_dtype(b.parts()[2]))
    return [_Run(name, sources, dtypes, *span) for span in spans(a.size or 0, dtypes[0].itemsize, *sources)]


def _largest_gap(run: _Run) -> float | UnreadableError:
    """Zero only if the values are equal."""
    largest = 0.0
    for start in range(run.start, run.stop, BLOCK_ELEMENTS):
        stop = min(start + BLOCK_ELEMENTS, run.stop)
        try:
            x, y = (source.elements(dtype, start, stop) for source, dtype in zip(run.sources, run.dtypes, strict=True))
        except UnreadableError as error:
            return error
        with np.errstate(invalid="ignore", over="ignore"):
            largest = float(np.maximum(largest, _gap(x, y, largest)))
        progress.advance(x.nbytes)
    return largest


def _gap(x: np.ndarray, y: np.ndarray, to_beat: float) -> float:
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
