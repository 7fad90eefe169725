"""Operators that look up elements by index."""

from ....translation.emitting import Refusal, Size, Value
from .lowering import Translation, translates
from .shapes import Same, insert_axis, lay_out, reduced, same_axes, same_shape, shape_of
from .sizes import axis_of
from .table import ShapeCall, ShapeError, operator


def _indices(t: Translation, indices: Value, size: Size, mode: str) -> Value:
    """As integers within an axis of this size."""
    whole = t.cast(indices, "int64")
    if mode == "raise":
        return whole
    if mode == "wrap":
        return t.op("Mod", whole, t.as_scalar(size))
    if mode == "clip":
        return t.op("Clip", whole, t.constant(0), t.as_scalar(t.calculate("Sub", size, 1)))
    raise t.settings.unreadable("mode")


@operator("Embedding|_npx_embedding|_sparse_Embedding", defaults={"dtype": "float32", "sparse_grad": "False"})
@operator("_contrib_SparseEmbedding", defaults={"dtype": "float32", "deterministic": "False"})
def _embedding(call: ShapeCall) -> None:
    width = call.settings.integer("output_dim")
    call.need(1, (call.settings.integer("input_dim"), width))
    insert_axis(call, -1, width)


@translates("Embedding", ignores=("output_dim", "dtype", "sparse_grad"))
def _embedding_to_onnx(t: Translation) -> Value:
    indices, weight = t.inputs
    return t.op("Gather", weight, _indices(t, indices, t.settings.integer("input_dim"), "clip"))


@operator("one_hot|_npx_one_hot", defaults={"on_value": "1", "off_value": "0", "dtype": "float32"})
def _one_hot(call: ShapeCall) -> None:
    insert_axis(call, -1, call.settings.integer("depth"))


@translates("one_hot")
def _one_hot_to_onnx(t: Translation) -> Value:
    """ONNX's OneHot counts a negative index from the end, where MXNet sets nothing."""
    indices, dtype = t.unsqueeze(t.cast(t.inputs[0], "int64"), [-1]), t.stated_dtype()
    is_hot = t.op("Equal", indices, t.count_to(t.settings.integer("depth")))
    on, off = t.settings.number("on_value"), t.settings.number("off_value")
    if (on, off) == (1, 0):
        return t.cast(is_hot, dtype)
    return t.op("Where", is_hot, t.number(on, dtype), t.number(off, dtype))


@operator("take|_npi_take", defaults={"axis": "0", "mode": "clip"})
def _take(call: ShapeCall) -> None:
    data, indices = shape_of(call), shape_of(call, 1)
    if data is not None and indices is not None:
        axis = axis_of(call.settings.integer("axis"), len(data))
        lay_out(call, len(data), [*same_axes(range(axis)), *indices, *same_axes(range(axis + 1, len(data)))])


@translates("take")
def _take_to_onnx(t: Translation) -> Value:
    (x, indices), axis = t.inputs, t.settings.integer("axis")
    return t.op("Gather", x, _indices(t, indices, t.size(x, axis), t.settings.text("mode")), axis=axis)


@operator("pick|_npx_pick|choose_element_0index", defaults={"axis": "-1", "keepdims": "False", "mode": "clip"})
def _pick(call: ShapeCall) -> None:
    """The indices have the shape of the data, with or without a 1 in place of the axis."""
    data, indices = shape_of(call), shape_of(call, 1)
    if data is None:
        return
    axis = axis_of(call.settings.integer("axis"), len(data))
    lay_out(call, len(data), reduced(len(data), [axis], call.settings.flag("keepdims")) or [1])
    if indices is not None and len(data) > 1:
        call.need(1, (*data[:axis], *([1] if len(indices) == len(data) else []), *data[axis + 1 :]))


@translates("pick")
def _pick_to_onnx(t: Translation) -> Value:
    x, indices = t.inputs
    rank = t.rank(x)
    axis = axis_of(t.settings.integer("axis"), rank)
    chosen = _indices(t, indices, t.size(x, axis), t.settings.text("mode"))
    picked = t.op("GatherElements", x, t.unsqueeze(chosen, [axis] if t.rank(indices) < rank else []), axis=axis)
    return picked if t.settings.flag("keepdims") else t.squeeze(picked, [axis])


@operator("batch_take")
def _batch_take(call: ShapeCall) -> None:
    same_shape(call, 1)
    data, indices = shape_of(call), shape_of(call, 1)
    if data is not None and indices is not None and (len(data), len(indices)) == (2, 1):
        lay_out(call, 2, [Same(0)])


@operator("gather_nd|_npi_gather_nd|_npx_gather_nd")
def _gather_nd(call: ShapeCall) -> None:
    """The first axis of the indices runs over the leading axes of the data."""
    data, indices = shape_of(call), shape_of(call, 1)
    if data is not None and indices and (count := indices[0]) is not None:
        if count > len(data):
            raise ShapeError(f"it indexes {count} axes out of {len(data)}")
        lay_out(call, len(data), [*indices[1:], *same_axes(range(count, len(data)))])


@translates("gather_nd", limits="The first size of the indices cannot be dynamic.")
def _gather_nd_to_onnx(t: Translation) -> Value:
    """The coordinates of an element lie along the first axis of the indices, and in ONNX along the last."""
    x, indices = t.inputs
    shape = t.shape(indices)
    if not shape or shape[0] is None:
        raise Refusal("needs to know the first size of its indices")
    return t.keep_one_axis(t.op("GatherND", x, t.permuted(t.cast(indices, "int64"), [*range(1, len(shape)), 0])))


@operator("scatter_nd")
def _scatter_nd(call: ShapeCall) -> None:
    call.give(call.settings.integers("shape"))
