"""Operators that cut out a part, write into one, or reverse an axis."""

from collections.abc import Mapping
from itertools import zip_longest

from ....translation.emitting import Refusal, Size, Value
from .lowering import Translation, translates
from .shapes import ranked, resize, same_shape, shape_of
from .sizes import axis_of, distinct_axes
from .table import ShapeCall, ShapeError, operator

# ONNX clamps a bound that lies outside the axis.
_FIRST, _LAST = -(1 << 63), (1 << 63) - 1


def _cut(call: ShapeCall, sizes: dict[int, int | None]) -> None:
    data = shape_of(call) or ()
    for axis, size in enumerate(data):
        if size is not None and (sizes.get(axis) or 0) > size:
            raise ShapeError(f"it cannot cut {sizes[axis]} out of {size} on axis {axis}")
    resize(call, data, sizes)


def _emit_slice(t: Translation, ranges: Mapping[int, tuple[int | None, Size | None, int | None]]) -> Value:
    """For each axis, the three parts of a Python slice."""
    rows: list[tuple[Size, ...]] = []
    for axis, (begin, end, step) in ranges.items():
        first, last = (0, _LAST) if (step or 1) > 0 else (-1, _FIRST)
        row = (first if begin is None else begin, last if end is None else end, axis, step or 1)
        if row != (0, _LAST, axis, 1):
            rows.append(row)
    return t.op("Slice", t.inputs[0], *map(t.sizes, zip(*rows, strict=True))) if rows else t.inputs[0]


@operator("slice|crop|_npi_slice|_npx_slice|_sparse_slice", defaults={"step": "()"})
def _slice(call: ShapeCall) -> None:
    begins, ends, steps = (call.settings.bounds(name) for name in ("begin", "end", "step"))
    data = ranked(call)
    if data is None:
        return
    # A lone None may be a list of one, or no list.
    unset: list[int | None] = [None] * max(len(begins), len(ends))
    begins, ends, steps = (unset if set(bounds) <= {None} else bounds for bounds in (begins, ends, steps))
    if not len(begins) == len(ends) == len(steps) <= len(data) or 0 in steps:
        raise ShapeError(f"its begin, end and step do not describe a part of {len(data)} axes")
    sizes: dict[int, int | None] = {}
    for axis, (size, begin, end, step) in enumerate(zip(data, begins, ends, steps, strict=False)):
        if begin or end is not None or step not in (None, 1):
            sizes[axis] = None if size is None else len(range(size)[begin:end:step])
    resize(call, data, sizes)


@translates("slice")
def _slice_to_onnx(t: Translation) -> Value:
    begins, ends, steps = (t.settings.bounds(name) for name in ("begin", "end", "step"))
    return _emit_slice(t, dict(enumerate(zip_longest(begins, ends, steps))))


@operator("slice_axis")
def _slice_axis(call: ShapeCall) -> None:
    """Unlike `slice`, it refuses bounds that lie outside, so two of one sign give the size by themselves."""
    data = ranked(call)
    if data is None:
        return
    axis = axis_of(call.settings.integer("axis"), len(data))
    size, begin, end = data[axis], call.settings.integer("begin"), call.settings.optional_integer("end")
    if size is None:
        are_alike = (begin < 0) == (end is None or end < 0)
        length = (end or 0) - begin if are_alike else None
    elif size == 0:
        length = 0
    else:
        first, last = (edge + size if edge < 0 else edge for edge in (begin, size if end is None else end))
        if not 0 <= first < last <= size:
            raise ShapeError(f"{begin}:{'' if end is None else end} is not a part of an axis of size {size}")
        length = last - first
    resize(call, data, {axis: length})


@translates("slice_axis")
def _slice_axis_to_onnx(t: Translation) -> Value:
    return _emit_slice(
        t, {t.settings.integer("axis"): (t.settings.integer("begin"), t.settings.optional_integer("end"), 1)}
    )


@operator("slice_like|_npx_slice_like", defaults={"axes": "()"})
def _slice_like(call: ShapeCall) -> None:
    named = call.settings.integers("axes")
    if not named:
        same_shape(call, 1)
    data, like = ranked(call), shape_of(call, 1)
    if data is not None:
        axes = [axis_of(axis, len(data)) for axis in named] or range(len(data))
        _cut(call, {axis: None if like is None else like[axis_of(axis, len(like))] for axis in axes})


@translates("slice_like")
def _slice_like_to_onnx(t: Translation) -> Value:
    x, like = t.inputs
    rank = t.rank(x)
    axes = [axis_of(axis, rank) for axis in t.settings.integers("axes")] or range(rank)
    return _emit_slice(t, {axis: (0, t.size(like, axis), 1) for axis in axes})


@operator("Crop", defaults={"offset": "(0, 0)", "h_w": "(0, 0)", "center_crop": "False"})
def _crop(call: ShapeCall) -> None:
    call.need(0, (None,) * 4)
    like = shape_of(call, 1) or (None,) * 4
    sizes = like[2:4] if len(call.node.inputs) > 1 else call.settings.integers("h_w")
    if len(sizes) != 2:
        raise ShapeError("it needs a height and a width")
    _cut(call, dict(enumerate(sizes, start=2)))


@translates("Crop", ignores=("h_w", "offset"))  # a second input overrides the one, and center_crop the other
def _crop_to_onnx(t: Translation) -> Value:
    data, axes = t.inputs[0], (2, 3)
    sizes = [t.size(t.inputs[1], axis) for axis in axes] if len(t.inputs) > 1 else t.settings.integers("h_w")
    starts: list[Size] = list(t.settings.integers("offset"))
    if t.settings.flag("center_crop"):
        starts = [t.calculate("Div", t.calculate("Sub", t.size(data, a), sizes[a - 2]), 2) for a in axes]
    if len(starts) != 2:
        raise Refusal("needs an offset for the height and one for the width")
    ends = [t.calculate("Add", start, size) for start, size in zip(starts, sizes, strict=True)]
    return t.op("Slice", data, t.sizes(starts), t.sizes(ends), t.constant(axes))


@operator("_slice_assign|_crop_assign|_npi_slice_assign", defaults={"step": "()"})
@operator("_slice_assign_scalar|_crop_assign_scalar|_npi_slice_assign_scalar", defaults={"scalar": "0", "step": "()"})
@operator("_contrib_index_copy", "_npx_index_add", "_npx_index_update")
@operator("reverse|flip", "_npi_flip")
def _keeps_shape(call: ShapeCall) -> None:
    same_shape(call, 0)


@translates("reverse", "_npi_flip")
def _reverse_to_onnx(t: Translation) -> Value:
    rank = t.rank(t.inputs[0])
    axes = distinct_axes(t.settings.integers("axis"), rank) if t.settings.is_set("axis") else range(rank)
    return _emit_slice(t, dict.fromkeys(axes, (None, None, -1)))
