"""Operators that cut out a part, or look up elements by index."""

from ..settings import as_int
from .layouts import Same, insert_axis, lay_out, optional_integer, ranked, resize, same_axes, shape_of
from .reductions import reduced
from .table import Call, Settings, ShapeError, axis_of, operator, same_shape


def slice_bounds(settings: Settings, name: str) -> list[int | None]:
    items = settings.items(name) if settings.is_set(name) else []
    if any(item != "None" and as_int(item) is None for item in items):
        raise settings.unreadable(name)
    return [as_int(item) for item in items]


@operator("slice|crop|_npi_slice|_npx_slice|_sparse_slice", defaults={"step": "()"})
def _slice(call: Call) -> None:
    begins, ends, steps = (slice_bounds(call.settings, name) for name in ("begin", "end", "step"))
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


@operator("slice_axis")
def _slice_axis(call: Call) -> None:
    """Unlike `slice`, it refuses bounds that lie outside, so two of one sign give the size by themselves."""
    data = ranked(call)
    if data is None:
        return
    axis = axis_of(call.settings.integer("axis"), len(data))
    size, begin, end = data[axis], call.settings.integer("begin"), optional_integer(call.settings, "end")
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


@operator("slice_like|_npx_slice_like", defaults={"axes": "()"})
def _slice_like(call: Call) -> None:
    named = call.settings.integers("axes")
    if not named:
        same_shape(call, 1)
    data, like = ranked(call), shape_of(call, 1)
    if data is not None:
        axes = [axis_of(axis, len(data)) for axis in named] or range(len(data))
        _cut(call, {axis: None if like is None else like[axis_of(axis, len(like))] for axis in axes})


@operator("Crop", defaults={"offset": "(0, 0)", "h_w": "(0, 0)", "center_crop": "False"})
def _crop(call: Call) -> None:
    call.need(0, (None,) * 4)
    like = shape_of(call, 1) or (None,) * 4
    sizes = like[2:4] if len(call.node.inputs) > 1 else call.settings.integers("h_w")
    if len(sizes) != 2:
        raise ShapeError("it needs a height and a width")
    _cut(call, dict(enumerate(sizes, start=2)))


def _cut(call: Call, sizes: dict[int, int | None]) -> None:
    data = shape_of(call) or ()
    for axis, size in enumerate(data):
        if size is not None and (sizes.get(axis) or 0) > size:
            raise ShapeError(f"it cannot cut {sizes[axis]} out of {size} on axis {axis}")
    resize(call, data, sizes)


@operator("Embedding|_npx_embedding|_sparse_Embedding", defaults={"dtype": "float32", "sparse_grad": "False"})
@operator("_contrib_SparseEmbedding", defaults={"dtype": "float32", "deterministic": "False"})
def _embedding(call: Call) -> None:
    width = call.settings.integer("output_dim")
    call.need(1, (call.settings.integer("input_dim"), width))
    insert_axis(call, -1, width)


@operator("one_hot|_npx_one_hot", defaults={"on_value": "1", "off_value": "0", "dtype": "float32"})
def _one_hot(call: Call) -> None:
    insert_axis(call, -1, call.settings.integer("depth"))


@operator("take|_npi_take", defaults={"axis": "0", "mode": "clip"})
def _take(call: Call) -> None:
    data, indices = shape_of(call), shape_of(call, 1)
    if data is not None and indices is not None:
        axis = axis_of(call.settings.integer("axis"), len(data))
        lay_out(call, len(data), [*same_axes(range(axis)), *indices, *same_axes(range(axis + 1, len(data)))])


@operator("pick|_npx_pick|choose_element_0index", defaults={"axis": "-1", "keepdims": "False", "mode": "clip"})
def _pick(call: Call) -> None:
    """The indices have the shape of the data, with or without a 1 in place of the axis."""
    data, indices = shape_of(call), shape_of(call, 1)
    if data is None:
        return
    axis = axis_of(call.settings.integer("axis"), len(data))
    lay_out(call, len(data), reduced(len(data), [axis], call.settings.flag("keepdims")) or [1])
    if indices is not None and len(data) > 1:
        call.need(1, (*data[:axis], *([1] if len(indices) == len(data) else []), *data[axis + 1 :]))


@operator("batch_take")
def _batch_take(call: Call) -> None:
    same_shape(call, 1)
    data, indices = shape_of(call), shape_of(call, 1)
    if data is not None and indices is not None and (len(data), len(indices)) == (2, 1):
        lay_out(call, 2, [Same(0)])


@operator("gather_nd|_npi_gather_nd|_npx_gather_nd")
def _gather_nd(call: Call) -> None:
    """The first axis of the indices runs over the leading axes of the data."""
    data, indices = shape_of(call), shape_of(call, 1)
    if data is not None and indices and (count := indices[0]) is not None:
        if count > len(data):
            raise ShapeError(f"it indexes {count} axes out of {len(data)}")
        lay_out(call, len(data), [*indices[1:], *same_axes(range(count, len(data)))])


@operator("scatter_nd")
def _scatter_nd(call: Call) -> None:
    call.give(call.settings.integers("shape"))


@operator("_slice_assign|_crop_assign|_npi_slice_assign", defaults={"step": "()"})
@operator("_slice_assign_scalar|_crop_assign_scalar|_npi_slice_assign_scalar", defaults={"scalar": "0", "step": "()"})
@operator("_contrib_index_copy", "_npx_index_add", "_npx_index_update")
def _assign(call: Call) -> None:
    same_shape(call, 0)
