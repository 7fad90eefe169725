"""How far apart two arrays are, in whichever layout brings them closest."""

import math
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from ..core.tensor import Shape

Axes = tuple[int, ...]

_BLOCK = 2**16  # elements at a time, so that the temporaries stay in the processor's cache
_MOST_PERMUTED_AXES = 5
_SAMPLES = 256


class Extent(NamedTuple):
    """The least and the greatest finite element, which no change of layout alters."""

    low: float
    high: float

    @property
    def scale(self) -> float:
        return max(abs(self.low), abs(self.high))


class Gap(NamedTuple):
    """`layout` says what was done to the second array, if anything. The numbers are NaN if no layout fits."""

    max_abs_diff: float
    error: float
    layout: str = ""
    axes: Axes | None = None


def is_text(array: np.ndarray) -> bool:
    return array.dtype.kind in "OSU"


def extent(array: np.ndarray) -> Extent:
    if is_text(array) or not array.size:
        return Extent(0.0, 0.0)
    found = Extent(float(array.min()), float(array.max()))
    return found if math.isfinite(found.low) and math.isfinite(found.high) else extent(array[np.isfinite(array)])


def gap(a: np.ndarray, b: np.ndarray, tolerance: float, keeps_layout: bool = False) -> Gap:
    """With `keeps_layout`, arrays of one shape are not tried transposed. Integers on both sides have to be equal."""
    if a.size != b.size or is_text(a) != is_text(b):
        return Gap(math.nan, math.nan, f"its shape is {a.shape}, and its partner's {b.shape}")
    scale = extent(a).scale
    allowed = tolerance * scale
    orders = [None] if a.size <= 1 or is_text(a) or (keeps_layout and a.shape == b.shape) else _orders(a.shape, b.shape)
    axes = _closest(a, b, list(orders), allowed)
    distance = _distance(a.reshape(-1), _arranged(b, axes).reshape(-1))
    are_whole = a.dtype.kind in "biu" and b.dtype.kind in "biu"
    error = 0.0 if not distance else distance / scale if scale else math.inf
    if are_whole and 0 < error <= tolerance:
        error = math.inf
    layout = f"transposed by {axes}" if axes else "reshaped" if a.shape != b.shape else ""
    return Gap(distance, error, layout, axes)


def _arranged(array: np.ndarray, axes: Axes | None) -> np.ndarray:
    return array.transpose(axes) if axes else array


def _closest(a: np.ndarray, b: np.ndarray, orders: list[Axes | None], allowed: float) -> Axes | None:
    """Judged on a sample. The first order stands unless another is far better, since all are poor for unlike arrays."""
    if len(orders) == 1:
        return orders[0]
    places = np.random.default_rng(0).integers(a.size, size=_SAMPLES)
    wanted = a.flat[places]
    distances = []
    for axes in orders:
        distances.append(_distance(wanted, _arranged(b, axes).flat[places]))
        if distances[-1] <= allowed and (axes is None or wanted.min() != wanted.max()):
            return axes
    best = int(np.argmin(distances))
    return orders[best if distances[best] < distances[0] / 4 else 0]


def _orders(wanted: Shape, shape: Shape) -> Iterator[Axes | None]:
    """The orders of axes that may turn `shape` into `wanted`. None leaves the elements as they lie."""
    sizes = [size for size in wanted if size != 1]
    moving = [axis for axis, size in enumerate(shape) if size != 1]
    fits = [shape[axis] for axis in moving] == sizes
    if fits:
        yield None
    if len(moving) <= _MOST_PERMUTED_AXES:
        for order in permutations(moving):
            if list(order) != moving and [shape[axis] for axis in order] == sizes:
                yield _with_single_axes(order, wanted, shape)
    if not fits:
        yield None
        if len(shape) > 2:  # a feature map that one side flattens with its channels first, and the other last
            yield (0, *range(2, len(shape)), 1)
            yield (0, len(shape) - 1, *range(1, len(shape) - 1))


def _with_single_axes(order: Axes, wanted: Shape, shape: Shape) -> Axes:
    single = [axis for axis, size in enumerate(shape) if size == 1]
    if len(wanted) != len(shape):
        return (*single, *order)
    ones, others = iter(single), iter(order)
    return tuple(next(ones if size == 1 else others) for size in wanted)


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    """Of flat arrays. A NaN or an infinity equals its like, and is infinitely far from anything else."""
    if is_text(a):
        return 0.0 if np.array_equal(a.astype(str), b.astype(str)) else math.inf
    wide: np.dtype[np.floating] = np.dtype("f4" if a.dtype == b.dtype == np.float32 else "f8")
    most = 0.0
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, a.size, _BLOCK):
            x, y = (
                a[start : start + _BLOCK].astype(wide, copy=False),
                b[start : start + _BLOCK].astype(wide, copy=False),
            )
            distances = np.abs(x - y)
            if math.isnan(block := float(distances.max())):
                distances[(x == y) | (np.isnan(x) & np.isnan(y))] = 0
                block = float(distances.max())
            most = max(most, math.inf if math.isnan(block) else block)
    return most
