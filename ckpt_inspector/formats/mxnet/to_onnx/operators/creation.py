"""Operators that make an array from their settings, or from the mere shape of another."""

from collections.abc import Sequence

from .....translation.builder import Value
from ...operators.layouts import optional_integer
from ..translation import Refusal, Size, Translation, translates
from .elementwise import number, stated_dtype, with_number
from .reshaping import as_scalar, product, reshape_output, sizes_of


def count_to(t: Translation, count: Size) -> Value:
    return t.op("Range", t.constant(0), as_scalar(t, count), t.constant(1))


def _dtype(t: Translation, otherwise: str = "float32") -> str:
    return stated_dtype(t) if t.settings.is_set("dtype") else otherwise


def _filled(t: Translation, sizes: Sequence[Size], setting: str, dtype: str) -> Value:
    value = t.settings.number(setting) if "full" in t.node.op else float("ones" in t.node.op)
    return t.op("Expand", number(t, value, dtype), t.sizes(sizes))


@translates("_zeros", "_ones", "_full", "_npi_zeros", "_npi_ones", ignores=("shape",))  # inference has read it
def _constant(t: Translation) -> Value:
    if (shape := t.shapes[0]) is None:
        raise Refusal("has a shape that nothing fixes")
    sizes = [t.input_size(axis) if size is None else size for axis, size in enumerate(shape)]
    return _filled(t, sizes, "value", _dtype(t))


@translates("zeros_like", "ones_like", "_np_zeros_like", "_np_ones_like", "_npi_full_like")
def _constant_like(t: Translation) -> Value:
    x = t.inputs[0]
    return _filled(t, sizes_of(t, x), "fill_value", _dtype(t, x.dtype))


def _progression(t: Translation, count: Size, start: float, dtype: str) -> Value:
    step, repeat = t.settings.number("step"), t.settings.integer("repeat")
    if repeat < 1:
        raise t.settings.unreadable("repeat")
    places = count_to(t, count)
    values = t.cast(places if repeat == 1 else with_number(t, "Div", places, repeat), dtype)
    values = values if step == 1 else with_number(t, "Mul", values, step)
    return values if start == 0 else with_number(t, "Add", values, start)


@translates("_arange", "_npi_arange", ignores=("infer_range",))
def _arange(t: Translation) -> Value:
    """Without a `stop`, `start` is the end, unless the length is to be inferred."""
    (count,) = t.shapes[0] or (None,)
    start, has_start = t.settings.number("start"), t.settings.is_set("stop") or t.settings.flag("infer_range")
    return _progression(t, t.input_size(0) if count is None else count, start if has_start else 0, _dtype(t))


@translates("_contrib_arange_like")
def _arange_like(t: Translation) -> Value:
    x, axis, start = t.inputs[0], optional_integer(t.settings, "axis"), t.settings.number("start")
    if axis is not None:
        return _progression(t, t.size(x, axis), start, x.dtype)
    sizes = sizes_of(t, x)
    return reshape_output(t, _progression(t, product(t, sizes), start, x.dtype), sizes)


@translates("shape_array")
def _shape_array(t: Translation) -> Value:
    return t.op("Shape", t.inputs[0], dtype="int64")


@translates("size_array")
def _size_array(t: Translation) -> Value:
    return t.reshape(t.op("Size", t.inputs[0], dtype="int64"), [1])
