"""Operators that make an array from their settings, or from the mere shape of another."""

import math

from ....core.tensor import PartialShape
from .layouts import Same, broadcast, lay_out, optional_integer, shape_of
from .table import Call, ShapeError, axis_of, operator, same_shape

_FLOATS = {"ctx": "", "dtype": "float32"}
_RANDOM = {"shape": "None", "ctx": "", "dtype": "None"}
_NUMPY_RANDOM = {"size": "None", "ctx": "cpu", "dtype": "float32"}


def _stated(call: Call, setting: str) -> PartialShape | None:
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
def _filled(call: Call) -> None:
    call.give(_stated(call, "shape"))


@operator("_npi_uniform", defaults=_NUMPY_RANDOM)
@operator("_npi_normal", defaults=_NUMPY_RANDOM, outputs=lambda settings: ("output0",))
def _numpy_random(call: Call) -> None:
    """The inputs, if any, are the parameters of the distribution."""
    shapes = [shape for shape in call.inputs if shape is not None]
    if call.settings.is_set("size"):
        call.give(_stated(call, "size"))
    elif len(shapes) == len(call.node.inputs):
        call.give(broadcast(shapes))


@operator(
    "_arange", "_npi_arange", defaults={**_FLOATS, "stop": "None", "step": "1", "repeat": "1", "infer_range": "False"}
)
def _arange(call: Call) -> None:
    settings = call.settings
    start, step = settings.number("start"), settings.number("step")
    if settings.flag("infer_range") and not settings.is_set("stop"):
        call.give((None,))
        return
    span = settings.number("stop") - start if settings.is_set("stop") else start
    if step == 0 or not math.isfinite(span / step):
        raise ShapeError("its range has no end")
    call.give((max(math.ceil(span / step), 0) * settings.integer("repeat"),))


@operator(
    "_contrib_arange_like|_npx_arange_like",
    defaults={"start": "0", "step": "1", "repeat": "1", "ctx": "", "axis": "None"},
)
def _arange_like(call: Call) -> None:
    axis, data = optional_integer(call.settings, "axis"), shape_of(call)
    if axis is None:
        same_shape(call, 0)
    elif data is None:
        call.give((None,))
    else:
        lay_out(call, len(data), [Same(axis_of(axis, len(data)))])


@operator("_linspace", "_npi_linspace", defaults={**_FLOATS, "endpoint": "True", "value_type": "0"})
def _linspace(call: Call) -> None:
    call.give((call.settings.integer("num"),))


@operator("_eye", defaults={**_FLOATS, "M": "0", "k": "0"})
@operator("_npi_eye", defaults={**_FLOATS, "M": "None", "k": "0"})
def _eye(call: Call) -> None:
    rows, columns = call.settings.integer("N"), optional_integer(call.settings, "M")
    is_square = columns is None or (columns == 0 and call.node.op == "_eye")
    call.give((rows, rows if is_square else columns))


@operator("shape_array|_npx_shape_array")
def _shape_array(call: Call) -> None:
    data = shape_of(call)
    call.give((None if data is None else len(data),))


@operator("size_array")
def _size_array(call: Call) -> None:
    call.give((1,))
