"""Sorting, and choosing the largest. Equal values keep their order, which MXNet leaves open."""

from .....translation.builder import Value
from ..translation import Translation, translates


def _operand(t: Translation) -> tuple[Value, int]:
    """With no axis, the input is flattened."""
    if t.settings.is_set("axis"):
        return t.inputs[0], t.settings.integer("axis")
    return t.reshape(t.inputs[0], [-1]), 0


def _ranked(t: Translation, data: Value, axis: int, k: int = 0) -> list[Value]:
    """Values and indices. A k below 1 keeps everything."""
    count = t.sizes([k if k > 0 else t.size(data, axis)])
    return t.ops("TopK", [data.dtype, "int64"], data, count, axis=axis, largest=int(not t.settings.flag("is_ascend")))


@translates("sort")
def _sort(t: Translation) -> Value:
    return _ranked(t, *_operand(t))[0]


@translates("argsort")
def _argsort(t: Translation) -> Value:
    return t.cast(_ranked(t, *_operand(t))[1], t.settings.text("dtype"))


@translates("topk")
def _topk(t: Translation) -> Value | list[Value]:
    (data, axis), kind = _operand(t), t.settings.text("ret_typ")
    values, indices = _ranked(t, data, axis, t.settings.integer("k"))
    numbers = t.cast(indices, t.settings.text("dtype"))
    if kind == "mask":
        zeros = t.op("Expand", t.constant(0, data.dtype), t.op("Shape", data, dtype="int64"))
        ones = t.op("Expand", t.constant(1, data.dtype), t.op("Shape", indices))
        mask = t.op("ScatterElements", zeros, indices, ones, axis=axis)
        return t.op("Reshape", mask, t.op("Shape", t.inputs[0], dtype="int64"))
    outputs = {"value": [values], "indices": [numbers], "both": [values, numbers]}
    if kind not in outputs:
        raise t.settings.unreadable("ret_typ")
    return outputs[kind]
