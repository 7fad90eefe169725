"""Compares the tensors of two checkpoints, a block at a time."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import numpy as np

from ..core import progress
from ..core.dtypes import numpy_dtype
from ..core.errors import UnreadableError
from ..core.parallel import in_parallel, spans
from ..core.source import Source
from ..core.tensor import Tensor
from .gaps import EXACT, Gap, Tolerance, gap_and_norm, norm_of
from .stats import has_stats
from .values import BLOCK_ELEMENTS, dequantised

Status = Literal["same", "close", "changed", "reshaped", "only_a", "only_b", "not_compared"]
Sides = tuple[str, str]  # what sentences call the two checkpoints
LETTERS: Sides = "A", "B"
_WORST_FIRST = "reshaped", "only_a", "only_b", "not_compared", "changed", "close", "same"


class Difference(NamedTuple):
    """`max_abs_diff` is NaN where there is nothing to subtract, or where only one side has a NaN.

    `reason` says why the values were not compared. `rel_diff` is the norm of the difference over that of the first
    tensor. Where tensors are paired by value, `other` is the partner, and `how` what was done to get it.
    """

    name: str
    status: Status
    max_abs_diff: float = math.nan
    reason: str = ""
    rel_diff: float = math.nan
    other: str = ""
    how: str = ""


class _Run(NamedTuple):
    """The elements `start` to `stop` of two tensors of numbers."""

    name: str
    sources: tuple[Source, Source]
    dtypes: tuple[np.dtype, np.dtype]
    start: int
    stop: int


class _Measured(NamedTuple):
    """`norm` is that of the first tensor in the blocks that differ. The others are read again only if any does."""

    gap: Gap
    norm: float
    equal: list[_Run]


def compare(
    a: Mapping[str, Tensor],
    b: Mapping[str, Tensor],
    sides: Sides = LETTERS,
    tolerance: Tolerance = EXACT,
    *,
    casts: bool = False,
) -> list[Difference]:
    """Sparse and dense storage of the same values are the same. Another type is not, whatever the values.

    With `casts`, the floats of `a` are first rounded to the types of `b`, and types do not count.
    """
    names = list({**a, **b})
    found = {name: plain for name in names if (plain := _without_reading(name, a.get(name), b.get(name), sides))}
    pairs = {name: (dequantised(a[name]), dequantised(b[name])) for name in a if name not in found}
    with progress.task("Comparing", sum(first.dense_nbytes for first, _ in pairs.values())):
        found |= {name: _as_wholes(*pair) for name, pair in pairs.items() if not all(map(has_stats, pair))}
        runs = [run for name, pair in pairs.items() if name not in found for run in _runs(name, *pair)]
        results = in_parallel(
            lambda run: _measure(run, tolerance, casts),
            runs,
            lambda run: (run.stop - run.start) * run.dtypes[0].itemsize,
        )
        measured: dict[str, list[_Measured]] = {}
        for run, result in zip(runs, results, strict=True):
            if isinstance(result, UnreadableError):
                found[run.name] = _not_compared(run.name, str(result))
            else:
                measured.setdefault(run.name, []).append(result)
        return [
            found.get(name) or _judged(name, measured[name], casts or a[name].dtype == b[name].dtype, tolerance)
            for name in names
        ]


def worst_first(rows: Iterable[Difference]) -> list[Difference]:
    """What is missing or has another shape, then new NaNs, then by `rel_diff`. Equals keep their order."""
    return sorted(rows, key=badness)


def badness(row: Difference) -> tuple[int, float]:
    return _WORST_FIRST.index(row.status), -math.inf if math.isnan(row.rel_diff) else -row.rel_diff


def _judged(name: str, measured: list[_Measured], types_agree: bool, tolerance: Tolerance) -> Difference:
    gap = Gap.over([each.gap for each in measured])
    status: Status = "close" if tolerance and gap.is_close else "changed"
    if gap.largest == 0:
        return Difference(name, "same" if types_agree else status, 0.0, rel_diff=0.0)
    if not math.isfinite(gap.largest):
        return Difference(name, status, gap.largest, rel_diff=gap.largest)
    try:
        norms = [_first_norm(block) for each in measured for block in each.equal]
    except UnreadableError as error:
        return _not_compared(name, str(error))
    norm = math.hypot(*norms, *(each.norm for each in measured))
    return Difference(name, status, gap.largest, rel_diff=gap.norm / norm if norm else math.inf)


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
    return Difference(name, "same", 0.0, rel_diff=0.0) if is_untouched else None


def _as_wholes(a: Tensor, b: Tensor) -> Difference:
    """For strings, and types that we do not decode."""
    progress.advance(a.dense_nbytes)
    undecoded = sorted({str(t.dtype) for t in (a, b) if not has_stats(t) and t.dtype != "string"})
    try:
        if not undecoded:
            is_same = a.dtype == b.dtype and _strings(a) == _strings(b)
            return Difference(a.name, "same", 0.0, rel_diff=0.0) if is_same else Difference(a.name, "changed")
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


def _measure(run: _Run, tolerance: Tolerance, casts: bool) -> _Measured | UnreadableError:
    gaps, norm, equal = [], 0.0, []
    for start in range(run.start, run.stop, BLOCK_ELEMENTS):
        stop = min(start + BLOCK_ELEMENTS, run.stop)
        try:
            x, y = (source.elements(dtype, start, stop) for source, dtype in zip(run.sources, run.dtypes, strict=True))
        except UnreadableError as error:
            return error
        with np.errstate(all="ignore"):
            gap, own = gap_and_norm(x, y, tolerance, casts)
        gaps.append(gap)
        norm = math.hypot(norm, own)
        if not gap.largest:
            equal.append(_Run(run.name, run.sources, run.dtypes, start, stop))
        progress.advance(x.nbytes)
    return _Measured(Gap.over(gaps), norm, equal)


def _first_norm(block: _Run) -> float:
    progress.advance(0)  # where a caller can stop it
    with np.errstate(all="ignore"):
        return norm_of(block.sources[0].elements(block.dtypes[0], block.start, block.stop))
