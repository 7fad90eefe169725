"""Resizes images. Where ONNX's Resize rounds otherwise than TensorFlow, positions are worked out as TensorFlow does."""

from typing import NamedTuple

import numpy as np

from .....translation.emitting import Refusal, Size, Value
from .....translation.formulas import nearest
from ..node import Translation
from ..relations import Relations
from ..table import translates
from .windows import Layout, elements, known_sizes

_LAYOUT = Layout(4, is_first=False)
_EXACT_FACTORS = (1, 2, 3, 4, 8, 16, 32)  # float32 does not round their inverses down
_CUBIC_STEPS = 1024  # TensorFlow looks the weights up in a table of this length


class _Axis(NamedTuple):
    position: int  # with the channels first
    old: Size
    new: Size


def _grid(t: Translation) -> str:
    """By ONNX's name."""
    corners, centres = t.attr("align_corners"), t.attr("half_pixel_centers", False)
    if corners and centres:
        raise Refusal("has both align_corners and half_pixel_centers, which TensorFlow refuses too")
    return "align_corners" if corners else "half_pixel" if centres else "asymmetric"


def _entered(t: Translation, dtype: str = "float32") -> tuple[Value, list[_Axis]]:
    x = _LAYOUT.entered(t, t.cast(t.inputs[0], dtype))
    return x, [_Axis(axis, t.size(x, axis), new) for axis, new in enumerate(elements(t, t.inputs[1], 2), 2)]


def _left(t: Translation, y: Value, x: Value, axes: list[_Axis]) -> Value:
    return _LAYOUT.left(t, t.shaped(y, [*t.shape(x)[:2], *known_sizes([axis.new for axis in axes])]))


def _real(t: Translation, size: Size) -> Value:
    return t.cast(t.as_scalar(size), "float32")


def _counted(t: Translation, size: Size) -> Value:
    return t.shaped(t.cast(t.count_to(size), "float32"), known_sizes([size]))


def _step(t: Translation, axis: _Axis) -> Value:
    """How many old pixels a new one covers."""
    old, new = _real(t, axis.old), _real(t, axis.new)
    if _grid(t) != "align_corners":
        return t.op("Div", old, new)
    gaps = t.op("Div", t.with_number("Sub", old, 1), t.with_number("Max", t.with_number("Sub", new, 1), 1))
    return t.op("Where", t.with_number("Greater", new, 1), gaps, old)


def _positions(t: Translation, axis: _Axis) -> Value:
    counted = _counted(t, axis.new)
    return t.op("Mul", t.with_number("Add", counted, 0.5) if _grid(t) == "half_pixel" else counted, _step(t, axis))


def _last(t: Translation, axis: _Axis) -> Value:
    return t.with_number("Sub", _real(t, axis.old), 1)


@translates("ResizeBilinear")
def bilinear(t: Translation) -> Value:
    x, axes = _entered(t)
    sizes = t.sizes([t.size(x, 0), t.size(x, 1), *(axis.new for axis in axes)])
    y = t.op("Resize", x, None, None, sizes, mode="linear", coordinate_transformation_mode=_grid(t))
    return _left(t, y, x, axes)


@translates("ResizeNearestNeighbor")
def nearest_neighbour(t: Translation) -> Value:
    x, axes = _entered(t, t.inputs[0].dtype)
    sources = []
    for axis in axes:
        at = _positions(t, axis)
        whole = nearest(t, at, "GreaterOrEqual") if _grid(t) == "align_corners" else t.op("Floor", at)
        sources.append(t.cast(t.op("Min", whole, _last(t, axis)), "int64"))
    factors = [_repeats(t, source, axis) for source, axis in zip(sources, axes, strict=True)]
    if all(factors) and x.dtype == "float32":
        how = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return _left(t, t.op("Resize", x, None, t.constant([1, 1, *factors], "float32"), **how), x, axes)
    # With the channels last, a gather copies whole pixels.
    rows = t.op("Gather", t.shaped(t.inputs[0], [None] * 4), sources[0], axis=1)
    return t.op("Gather", rows, sources[1], axis=2)


def _repeats(t: Translation, sources: Value, axis: _Axis) -> int:
    """How often each pixel is taken, or 0 unless that is the same for all."""
    if (known := t.known(sources)) is not None and isinstance(axis.old, int):
        factor = len(known) // axis.old
        return factor if np.array_equal(known, np.arange(axis.old).repeat(factor)) else 0
    factor = Relations(t.facts).ratio(axis.new, axis.old) or 0
    return factor if factor in _EXACT_FACTORS and _grid(t) != "align_corners" else 0


@translates("ResizeBicubic")
def bicubic(t: Translation) -> Value:
    x, axes = _entered(t)
    y = x
    for axis in axes:
        sources, weights = _cubic_taps(t, axis)
        taps = t.op("Mul", t.op("Gather", y, sources, axis=axis.position), t.along(weights, axis.position + 1, 5))
        y = t.op("ReduceSum", taps, t.constant([axis.position + 1]), keepdims=0)
    return _left(t, y, x, axes)


def _cubic_taps(t: Translation, axis: _Axis) -> tuple[Value, Value]:
    """The four old pixels of each new one, and their weights."""
    is_centred, at = _grid(t) == "half_pixel", t.unsqueeze(_positions(t, axis), [1])
    at = t.with_number("Sub", at, 0.5) if is_centred else at
    floor, offsets = t.op("Floor", at), t.constant([-1, 0, 1, 2], "float32")
    entry = t.op("Round", t.with_number("Mul", t.op("Sub", at, floor), _CUBIC_STEPS))
    distance = t.op("Abs", t.op("Sub", t.with_number("Div", entry, _CUBIC_STEPS), offsets))
    a = -0.5 if is_centred else -0.75
    near, far = [a + 2, -a - 3, 0, 1], [a, -5 * a, 8 * a, -4 * a]
    weights, *terms = (t.constant(row, "float32") for row in zip(far, near, near, far, strict=True))
    for term in terms:
        weights = t.op("Add", t.op("Mul", weights, distance), term)
    wanted = t.op("Add", floor, offsets)
    sources = t.op("Min", t.with_number("Max", wanted, 0), _last(t, axis))
    if is_centred:  # pixels beyond the edge count for nothing, where otherwise the edge repeats
        weights = t.op("Mul", weights, t.cast(t.op("Equal", sources, wanted), "float32"))
        weights = t.op("Div", weights, t.op("ReduceSum", weights, t.constant([1])))
    return t.cast(sources, "int64"), weights


@translates("ResizeArea")
def area(t: Translation) -> Value:
    """Each axis is multiplied by the matrix of the overlaps of old and new pixels."""
    x, axes = _entered(t)
    y = x
    for axis in axes:
        step, old = _step(t, axis), _counted(t, axis.old)
        start = t.unsqueeze(_positions(t, axis), [1])
        is_last = t.op("Equal", old, _last(t, axis))  # it also stands for what lies beyond the edge
        old_end = t.op("Where", is_last, t.number(np.inf, "float32"), t.with_number("Add", old, 1))
        overlap = t.op("Sub", t.op("Min", t.op("Add", start, step), old_end), t.op("Max", start, old))
        shares = t.op("Div", t.with_number("Max", overlap, 0), step)
        y = t.op("MatMul", shares, y) if axis.position == 2 else t.op("MatMul", y, t.permuted(shares, [1, 0]))
    return _left(t, y, x, axes)
