"""Says how two weights, which should be the same, differ."""

from typing import NamedTuple

import numpy as np

from ..core.dtypes import numpy_dtype
from .measuring import Axes, extent, gap, is_text

_EXACT = 1e-6
_ROUNDED = 2**-8  # bfloat16, the coarsest of the usual types, is off by at most this share of each element
_MOST_SHOWN = 8


class Change(NamedTuple):
    """`clause` has the second weight as its subject."""

    clause: str
    axes: Axes | None = None
    is_rounding: bool = False


def change(a: np.ndarray, b: np.ndarray) -> Change | None:
    if a.size == b.size and _is_same(a.reshape(-1), b.reshape(-1)):
        return None
    if is_text(a) or is_text(b):
        return Change("holds other text")
    is_rounding = a.size == b.size and _is_rounded(a.reshape(-1), b.reshape(-1))
    if a.size <= _MOST_SHOWN >= b.size and np.squeeze(a).ndim <= 1:
        return Change(f"is {_shown(b)}, and not {_shown(a)}", is_rounding=is_rounding)
    if is_rounding:
        return Change("differs only by rounding", is_rounding=True)
    if a.size != b.size:
        return Change(f"has the shape {b.shape}, and not {a.shape}")
    found = gap(a, b, _ROUNDED)
    if found.axes and found.error <= _ROUNDED:
        return Change("is transposed", found.axes)
    b = b.reshape(a.shape)
    return Change(_reordering(a, b) or _arithmetic(a.astype(np.float64), b.astype(np.float64)))


def is_scaled_by_channel(a: np.ndarray, b: np.ndarray) -> bool:
    """As a kernel is when a normalisation has been folded into it."""
    if a.shape != b.shape or a.ndim < 2 or not a.size:
        return False
    for axis in (0, -1):
        x, y = (np.moveaxis(each, axis, 0).reshape(each.shape[axis], -1).astype(np.float64) for each in (a, b))
        factors = (x * y).sum(1, keepdims=True) / np.maximum((x * x).sum(1, keepdims=True), 1e-300)
        if _is_near(x * factors, y):
            return True
    return False


def _is_same(a: np.ndarray, b: np.ndarray) -> bool:
    return gap(a, b, _EXACT).error <= _EXACT


def _is_rounded(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether one is the other in a narrower type."""
    if a.dtype.kind in "biuc" or b.dtype.kind in "biuc":
        return False
    with np.errstate(over="ignore"):
        narrow = ((a.astype(dtype), b.astype(dtype)) for dtype in map(numpy_dtype, ("float16", "bfloat16")))
        return any(np.array_equal(x, y) and (np.array_equal(x, a) or np.array_equal(y, b)) for x, y in narrow)


def _is_near(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(np.abs(a - b).max() <= 1e-4 * extent(b).scale)


def _shown(array: np.ndarray) -> str:
    items = ", ".join(f"{item:g}" if isinstance(item, float) else str(item) for item in array.reshape(-1).tolist())
    return items if array.size == 1 else f"[{items}]"


def _reordering(a: np.ndarray, b: np.ndarray) -> str | None:
    if not np.array_equal(np.sort(a, axis=None), np.sort(b, axis=None)):
        return None
    if a.ndim > 2 and np.array_equal(a, np.flip(b, tuple(range(2, a.ndim)))):
        return "is flipped in space"
    for axis in range(a.ndim):
        if np.array_equal(a, np.flip(b, axis)):
            return f"is reversed along axis {axis}"
    if a.ndim == 2 and np.array_equal(a, b.reshape(a.shape[::-1]).T):
        return "was reshaped where it should have been transposed"
    for axis in range(a.ndim):
        if np.array_equal(np.sort(a, axis), np.sort(b, axis)):
            return f"holds the same values in another order along axis {axis}"
    return "holds the same values in another order"


def _arithmetic(a: np.ndarray, b: np.ndarray) -> str:
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        return f"differs, and has {np.count_nonzero(~np.isfinite(b)):,} elements that are NaN or infinite"
    if b.min() == b.max():
        return f"is {b.flat[0]:g} throughout, as if it had never been loaded"
    if a.any() and _is_near(a * (factor := np.vdot(a, b) / np.vdot(a, a)), b):
        return f"is {factor:.4g} times as large"
    if _is_near(a + (shift := (b - a).mean()), b):
        return f"is shifted by {shift:.4g}"
    return f"differs in {np.count_nonzero(a != b):,} of {a.size:,} elements, by up to {np.abs(a - b).max():.3g}"
