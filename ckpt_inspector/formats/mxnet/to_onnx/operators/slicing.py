"""Operators that cut out a part, or look up elements by index."""

from collections.abc import Mapping
from itertools import zip_longest

from .....translation.builder import Value
from ...operators.layouts import distinct_axes, optional_integer
from ...operators.slicing import slice_bounds
from ...operators.table import axis_of
from ..translation import Refusal, Size, Translation, translates
from .axes import permuted
from .creation import count_to
from .elementwise import number, stated_dtype
from .reshaping import as_scalar, keep_one_axis, squeeze, unsqueeze

# ONNX clamps a bound that lies outside the axis.
_FIRST, _LAST = -(1 << 63), (1 << 63) - 1


def _cut(t: Translation, ranges: Mapping[int, tuple[int | None, Size | None, int | None]]) -> Value:
    """For each axis, the three parts of a Python slice."""
    rows: list[tuple[Size, ...]] = []
    for axis, (begin, end, step) in ranges.items():
        first, last = (0, _LAST) if (step or 1) > 0 else (-1, _FIRST)
        row = (first if begin is None else begin, last if end is None else end, axis, step or 1)
        if row != (0, _LAST, axis, 1):
            rows.append(row)
    return t.op("Slice", t.inputs[0], *map(t.sizes, zip(*rows, strict=True))) if rows else t.inputs[0]


@translates("slice")
def _slice(t: Translation) -> Value:
    begins, ends, steps = (slice_bounds(t.settings, name) for name in ("begin", "end", "step"))
    return _cut(t, dict(enumerate(zip_longest(begins, ends, steps))))


@translates("slice_axis")
def _slice_axis(t: Translation) -> Value:
    return _cut(t, {t.settings.integer("axis"): (t.settings.integer("begin"), optional_integer(t.settings, "end"), 1)})


@translates("slice_like")
def _slice_like(t: Translation) -> Value:
    x, like = t.inputs
    rank = len(t.shape(x))
    axes = [axis_of(axis, rank) for axis in t.settings.integers("axes")] or range(rank)
    return _cut(t, {axis: (0, t.size(like, axis), 1) for axis in axes})


@translates("reverse", "_npi_flip")
def _reverse(t: Translation) -> Value:
    rank = len(t.shape(t.inputs[0]))
    axes = distinct_axes(t.settings.integers("axis"), rank) if t.settings.is_set("axis") else range(rank)
    return _cut(t, dict.fromkeys(axes, (None, None, -1)))


def _indices(t: Translation, indices: Value, size: Size, mode: str) -> Value:
    """As integers within an axis of this size."""
    whole = t.cast(indices, "int64")
    if mode == "raise":
        return whole
    if mode == "wrap":
        return t.op("Mod", whole, as_scalar(t, size))
    if mode == "clip":
        return t.op("Clip", whole, t.constant(0), as_scalar(t, t.calculate("Sub", size, 1)))
    raise t.settings.unreadable("mode")


@translates("Embedding", ignores=("output_dim", "dtype", "sparse_grad"))
def _embedding(t: Translation) -> Value:
    indices, weight = t.inputs
    return t.op("Gather", weight, _indices(t, indices, t.settings.integer("input_dim"), "clip"))


@translates("take")
def _take(t: Translation) -> Value:
    (x, indices), axis = t.inputs, t.settings.integer("axis")
    return t.op("Gather", x, _indices(t, indices, t.size(x, axis), t.settings.text("mode")), axis=axis)


@translates("pick")
def _pick(t: Translation) -> Value:
    x, indices = t.inputs
    rank = len(t.shape(x))
    axis = axis_of(t.settings.integer("axis"), rank)
    chosen = _indices(t, indices, t.size(x, axis), t.settings.text("mode"))
    picked = t.op("GatherElements", x, unsqueeze(t, chosen, [axis] * (len(t.shape(indices)) < rank)), axis=axis)
    return picked if t.settings.flag("keepdims") else squeeze(t, picked, [axis])


@translates("one_hot")
def _one_hot(t: Translation) -> Value:
    """ONNX's OneHot counts a negative index from the end, where MXNet sets nothing."""
    indices, dtype = unsqueeze(t, t.cast(t.inputs[0], "int64"), [-1]), stated_dtype(t)
    is_hot = t.op("Equal", indices, count_to(t, t.settings.integer("depth")), dtype="bool")
    on, off = t.settings.number("on_value"), t.settings.number("off_value")
    if (on, off) == (1, 0):
        return t.cast(is_hot, dtype)
    return t.op("Where", is_hot, number(t, on, dtype), number(t, off, dtype), dtype=dtype)


@translates("gather_nd", limits="The first size of the indices cannot be dynamic.")
def _gather_nd(t: Translation) -> Value:
    """The coordinates of an element lie along the first axis of the indices, and in ONNX along the last."""
    x, indices = t.inputs
    shape = t.shape(indices)
    if not shape or shape[0] is None:
        raise Refusal("needs to know the first size of its indices")
    return keep_one_axis(t, t.op("GatherND", x, permuted(t, t.cast(indices, "int64"), [*range(1, len(shape)), 0])))
