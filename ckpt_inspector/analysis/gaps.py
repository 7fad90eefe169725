"""How far apart two blocks of numbers are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from ..core.casting import as_type, is_narrow_float
from ..core.dtypes import is_float
from ..core.errors import OptionError
from .moments import sum_of_squares


@dataclass(frozen=True)
class Tolerance:
    """Each element may be off by `atol + rtol * abs(x)`, where x is the first side's."""

    rtol: float = 0
    atol: float = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
                raise OptionError(f"{name} must be a number of 0 or more, such as 1e-3; it is {value!r}.")

    def __bool__(self) -> bool:
        return bool(self.rtol or self.atol)


EXACT = Tolerance()


class Gap(NamedTuple):
    """`largest` is zero only if the values are equal, and NaN if only one side has a NaN."""

    largest: float = 0.0
    norm: float = 0.0  # of the difference
    is_close: bool = True

    @classmethod
    def over(cls, gaps: Sequence["Gap"]) -> "Gap":
        if len(gaps) == 1:
            return gaps[0]
        largest = float(np.max([gap.largest for gap in gaps], initial=0))
        return cls(largest, math.hypot(*(gap.norm for gap in gaps)), all(gap.is_close for gap in gaps))


def gap_and_norm(x: np.ndarray, y: np.ndarray, tolerance: Tolerance, casts: bool) -> tuple[Gap, float]:
    """With the norm of `x`, or zero if they are equal. With `casts`, the gap is from `x` rounded to the type of `y`."""
    first = rounded(x, y.dtype) if casts else x
    if _are_identical(first, y):
        return Gap(), 0.0
    gap = None
    if all(block.dtype == np.float32 or is_narrow_float(block.dtype) for block in (first, y)):
        room = np.empty((3, x.size), np.float32)
        wide, y = _as_float32(first, y, room[:2])
        x, first = wide if first is x else x, wide
        gap = None if tolerance else _quick_gap(first, y, room[2])
    gap = gap or _exact_gap(first, y, tolerance)
    return gap, norm_of(x) if gap.largest else 0.0


def _are_identical(x: np.ndarray, y: np.ndarray) -> bool:
    """In type, and byte for byte. Most blocks that differ do so at once, so their start is tried first."""
    if x.dtype != y.dtype:
        return False
    first, second = x.view(np.uint8), y.view(np.uint8)
    return first[:64].tobytes() == second[:64].tobytes() and np.array_equal(first, second)


def _as_float32(x: np.ndarray, y: np.ndarray, room: np.ndarray) -> Sequence[np.ndarray]:
    """Both in one order, which need not be the stored one."""
    if not (x.dtype == y.dtype and x.dtype.type.__name__ == "bfloat16" and x.size % 2 == 0):
        return as_type(x, np.float32), as_type(y, np.float32)
    # Taken two at a time, bfloat16 needs no widening: each is the upper half of a float32.
    for block, (even, odd) in zip((x, y), room.view(np.uint32).reshape(2, 2, -1), strict=True):
        np.left_shift(block.view(np.uint32), 16, out=even)
        np.bitwise_and(block.view(np.uint32), 0xFFFF0000, out=odd)
    return list(room)


def _quick_gap(x: np.ndarray, y: np.ndarray, rough: np.ndarray) -> Gap | None:
    """In float32 the distances are quick, and close enough to tell where the largest is. They go into `rough`."""
    np.abs(np.subtract(x, y, out=rough), out=rough)
    if not 0 < (estimate := float(rough.max())) < math.inf:
        return None
    farthest = np.flatnonzero(rough == estimate)
    return Gap(float(_distances(x[farthest], y[farthest]).max()), norm_of(rough), False)


def _exact_gap(x: np.ndarray, y: np.ndarray, tolerance: Tolerance) -> Gap:
    distances = _distances(x, y)
    largest = float(distances.max(initial=0))
    if not math.isfinite(largest):
        return Gap(largest, largest, False)
    is_close = not largest
    if tolerance and largest:
        is_close = not (distances > tolerance.atol + tolerance.rtol * np.abs(_widened(x))).any()
    return Gap(largest, norm_of(distances), is_close)


def norm_of(block: np.ndarray) -> float:
    """Of the finite elements."""
    block = as_type(block, np.float32) if is_narrow_float(block.dtype) else block
    if block.dtype in (np.float32, np.float64) and 1e-25 < (squares := sum_of_squares(block)) < math.inf:
        return math.sqrt(squares)
    sizes = np.abs(_widened(block))
    sizes = sizes[np.isfinite(sizes)]
    scale = float(sizes.max(initial=0))  # so that no square overflows or vanishes
    return scale and scale * float(np.linalg.norm(sizes / scale))


def rounded(block: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Floats as a cast would leave them. What would overflow keeps its value, and so counts as changed."""
    if block.dtype == dtype or not (is_float(block.dtype.type.__name__) and is_float(dtype.type.__name__)):
        return block
    cast = as_type(block, dtype)
    if (finite := np.isfinite(cast)).all():
        return cast
    return np.where(finite, _widened(cast), _widened(block))


def _widened(block: np.ndarray) -> np.ndarray:
    return block.astype(np.complex128 if block.dtype.kind == "c" else np.float64, copy=False)


def _distances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Zero between two NaNs, and between equal infinities."""
    if x.dtype == y.dtype and x.dtype.kind in "iu":  # as floats, large neighbours would be equal
        return _widened((np.maximum(x, y) - np.minimum(x, y)).view(f"u{x.itemsize}"))
    x, y = _widened(x), _widened(y)
    distances: np.ndarray = np.abs(x - y)
    if math.isnan(distances.max(initial=0)):
        distances[(x == y) | (np.isnan(x) & np.isnan(y))] = 0
    return distances
