"""Sorting, choosing the largest, and running sums. In ONNX equal values keep their order, which MXNet leaves open."""

from ....translation.emitting import Value
from ..settings import Settings
from .lowering import Translation, translates
from .shapes import resize, same_shape, shape_of
from .sizes import axis_of, volume
from .table import ShapeCall, ShapeError, operator


@operator("_np_cumsum|cumsum", "_npi_cumsum", defaults={"axis": "None", "dtype": "None"})
@operator("sort|_npi_sort", defaults={"axis": "-1", "is_ascend": "True"}, outputs=lambda settings: ("output0",))
@operator("argsort|_npi_argsort", defaults={"axis": "-1", "is_ascend": "True", "dtype": "float32"})
def _along_one_axis(call: ShapeCall) -> None:
    """With no axis, the input is flattened."""
    if call.settings.is_set("axis"):
        same_shape(call, 0)
    else:
        data = shape_of(call)
        call.give((volume(data),))


def _operand(t: Translation) -> tuple[Value, int]:
    """With no axis, the input is flattened."""
    if t.settings.is_set("axis"):
        return t.inputs[0], t.settings.integer("axis")
    return t.reshape(t.inputs[0], [-1]), 0


def _ranked(t: Translation, data: Value, axis: int, k: int = 0) -> list[Value]:
    """Values and indices. A k below 1 keeps everything."""
    count = t.sizes([k if k > 0 else t.size(data, axis)])
    return t.ops("TopK", [data.dtype, "int64"], data, count, axis=axis, largest=int(not t.settings.flag("is_ascend")))


@translates("sort", "argsort")
def _sort_to_onnx(t: Translation) -> Value:
    values, indices = _ranked(t, *_operand(t))
    return t.cast(indices, t.settings.text("dtype")) if t.node.op.endswith("argsort") else values


def _topk_outputs(settings: Settings) -> list[str]:
    return {"both": ["output0", "output1"], "value": ["output0"]}.get(settings.text("ret_typ"), ["output"])


@operator(
    "topk|_npx_topk",
    defaults={"axis": "-1", "k": "1", "ret_typ": "indices", "is_ascend": "False", "dtype": "float32"},
    outputs=_topk_outputs,
)
def _topk(call: ShapeCall) -> None:
    """A k below 1 keeps everything."""
    settings, data = call.settings, shape_of(call)
    k, kind = settings.integer("k"), settings.text("ret_typ")
    if data is None:
        return
    axis = axis_of(settings.integer("axis"), len(data)) if settings.is_set("axis") else None
    size = volume(data) if axis is None else data[axis]
    if size is not None and k > size:
        raise ShapeError(f"it cannot choose {k} out of {size}")
    if kind == "mask":
        same_shape(call, 0)
    elif axis is None:
        call.give((k if k > 0 else size,))
    else:
        resize(call, data, {axis: k} if k > 0 else {})
    if kind == "both":
        call.give(call.output(), 1)


@translates("topk")
def _topk_to_onnx(t: Translation) -> Value | list[Value]:
    (data, axis), kind = _operand(t), t.settings.choice("ret_typ", ("mask", "value", "indices", "both"))
    values, indices = _ranked(t, data, axis, t.settings.integer("k"))
    numbers = t.cast(indices, t.settings.text("dtype"))
    if kind == "mask":
        zeros = t.op("Expand", t.constant(0, data.dtype), t.op("Shape", data))
        ones = t.op("Expand", t.constant(1, data.dtype), t.op("Shape", indices))
        mask = t.op("ScatterElements", zeros, indices, ones, axis=axis)
        return t.op("Reshape", mask, t.op("Shape", t.inputs[0]))
    return {"value": [values], "indices": [numbers], "both": [values, numbers]}[kind]
