"""Operators that make an array from their settings, or from the mere shape of another."""

import math
from collections.abc import Sequence

from ....core.tensor import PartialShape
from ....translation.emitting import Refusal, Size, Value
from .lowering import Translation, translates
from .shapes import Same, lay_out, same_shape, shape_of
from .sizes import axis_of, broadcast
from .table import ShapeCall, ShapeError, operator

_FLOATS = {"ctx": "", "dtype": "float32"}
_RANDOM = {"shape": "None", "ctx": "", "dtype": "None"}
_NUMPY_RANDOM = {"size": "None", "ctx": "cpu", "dtype": "float32"}


def _stated(call: ShapeCall, setting: str) -> PartialShape | None:
    """The batch of a start state is stated as unknown, and comes from the nodes that take it."""
    sizes = call.settings.integers(setting)
    if not sizes and not (call.is_np_shape and call.settings.is_set(setting)):
        return None
    return tuple(size if size >= (0 if call.is_np_shape else 1) else None for size in sizes)


@operator("_zeros", "_ones", "_npi_zeros", "_npi_ones", "_npi_identity", defaults={**_FLOATS, "shape": "()"})
@operator("_full", "_npi_full", defaults={**_FLOATS, "shape": "None"})
@operator("_zeros_without_dtype", defaults={**_RANDOM, "dtype": "-1"})
@operator("_random_uniform|random_uniform|uniform", defaults={**_RANDOM, "low": "0", "high": "1"})
@operator("_random_normal|random_normal|normal", defaults={**_RANDOM, "loc": "0", "scale": "1"})
@operator("_random_gamma|random_gamma", defaults={**_RANDOM, "alpha": "1", "beta": "1"})
@operator("_random_exponential|random_exponential", defaults={**_RANDOM, "lam": "1"})
@operator("_random_poisson|random_poisson|_npx_scalar_poisson", defaults={**_RANDOM, "lam": "1"})
@operator("_random_randint|random_randint|_npi_random_randint", defaults=_RANDOM)
def _filled(call: ShapeCall) -> None:
    call.give(_stated(call, "shape"))


def _emit_filled(t: Translation, sizes: Sequence[Size], setting: str, dtype: str) -> Value:
    value = t.settings.number(setting) if "full" in t.node.op else float("ones" in t.node.op)
    return t.op("Expand", t.number(value, dtype), t.sizes(sizes))


@translates("_zeros", "_ones", "_full", "_npi_zeros", "_npi_ones", ignores=("shape",))  # inference has read it
def _constant_to_onnx(t: Translation) -> Value:
    if (shape := t.shapes[0]) is None:
        raise Refusal("has a shape that nothing fixes")
    sizes = [t.input_size(axis) if size is None else size for axis, size in enumerate(shape)]
    return _emit_filled(t, sizes, "value", t.stated_dtype(otherwise="float32"))


@operator("zeros_like|_sparse_zeros_like", "ones_like", "_np_zeros_like", "_np_ones_like")
@operator("_npi_full_like", defaults={"ctx": "", "dtype": "None"})
def _filled_like(call: ShapeCall) -> None:
    same_shape(call, 0)


@translates("zeros_like", "ones_like", "_np_zeros_like", "_np_ones_like", "_npi_full_like")
def _constant_like_to_onnx(t: Translation) -> Value:
    x = t.inputs[0]
    return _emit_filled(t, t.sizes_of(x), "fill_value", t.stated_dtype(otherwise=x.dtype))


@operator("_npi_uniform", defaults=_NUMPY_RANDOM)
@operator("_npi_normal", defaults=_NUMPY_RANDOM, outputs=lambda settings: ("output0",))
def _numpy_random(call: ShapeCall) -> None:
    """The inputs, if any, are the parameters of the distribution."""
    shapes = [shape for shape in call.inputs if shape is not None]
    if call.settings.is_set("size"):
        call.give(_stated(call, "size"))
    elif len(shapes) == len(call.node.inputs):
        call.give(broadcast(shapes))


@operator(
    "_arange", "_npi_arange", defaults={**_FLOATS, "stop": "None", "step": "1", "repeat": "1", "infer_range": "False"}
)
def _arange(call: ShapeCall) -> None:
    settings = call.settings
    start, step = settings.number("start"), settings.number("step")
    if settings.flag("infer_range") and not settings.is_set("stop"):
        call.give((None,))
        return
    span = settings.number("stop") - start if settings.is_set("stop") else start
    if step == 0 or not math.isfinite(span / step):
        raise ShapeError("its range has no end")
    call.give((max(math.ceil(span / step), 0) * settings.integer("repeat"),))


def _progression(t: Translation, count: Size, start: float, dtype: str) -> Value:
    step, repeat = t.settings.number("step"), t.settings.positive("repeat")
    places = t.count_to(count)
    values = t.cast(places if repeat == 1 else t.with_number("Div", places, repeat), dtype)
    values = values if step == 1 else t.with_number("Mul", values, step)
    return values if start == 0 else t.with_number("Add", values, start)


@translates("_arange", "_npi_arange", ignores=("infer_range",))
def _arange_to_onnx(t: Translation) -> Value:
    """Without a `stop`, `start` is the end, unless the length is to be inferred."""
    (count,) = t.shapes[0] or (None,)
    start, has_start = t.settings.number("start"), t.settings.is_set("stop") or t.settings.flag("infer_range")
    return _progression(
        t, t.input_size(0) if count is None else count, start if has_start else 0, t.stated_dtype(otherwise="float32")
    )


@operator(
    "_contrib_arange_like|_npx_arange_like",
    defaults={"start": "0", "step": "1", "repeat": "1", "ctx": "", "axis": "None"},
)
def _arange_like(call: ShapeCall) -> None:
    axis, data = call.settings.optional_integer("axis"), shape_of(call)
    if axis is None:
        same_shape(call, 0)
    elif data is None:
        call.give((None,))
    else:
        lay_out(call, len(data), [Same(axis_of(axis, len(data)))])


@translates("_contrib_arange_like")
def _arange_like_to_onnx(t: Translation) -> Value:
    x, axis, start = t.inputs[0], t.settings.optional_integer("axis"), t.settings.number("start")
    if axis is not None:
        return _progression(t, t.size(x, axis), start, x.dtype)
    sizes = t.sizes_of(x)
    return t.reshape_output(_progression(t, t.product(sizes), start, x.dtype), sizes)


@operator("_linspace", "_npi_linspace", defaults={**_FLOATS, "endpoint": "True", "value_type": "0"})
def _linspace(call: ShapeCall) -> None:
    call.give((call.settings.integer("num"),))


@operator("_eye", defaults={**_FLOATS, "M": "0", "k": "0"})
@operator("_npi_eye", defaults={**_FLOATS, "M": "None", "k": "0"})
def _eye(call: ShapeCall) -> None:
    rows, columns = call.settings.integer("N"), call.settings.optional_integer("M")
    is_square = columns is None or (columns == 0 and call.node.op == "_eye")
    call.give((rows, rows if is_square else columns))


@operator("shape_array|_npx_shape_array")
def _shape_array(call: ShapeCall) -> None:
    data = shape_of(call)
    call.give((None if data is None else len(data),))


@translates("shape_array")
def _shape_array_to_onnx(t: Translation) -> Value:
    return t.op("Shape", t.inputs[0])


@operator("size_array")
def _size_array(call: ShapeCall) -> None:
    call.give((1,))


@translates("size_array")
def _size_array_to_onnx(t: Translation) -> Value:
    return t.reshape(t.op("Size", t.inputs[0]), [1])
