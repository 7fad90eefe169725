"""Functions of one input, element by element, and changes of type."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from .....core.dtypes import is_float, numpy_dtype
from .....translation.builder import Value
from ...ndarray import DTYPES
from ...operators import OPERATORS
from ..translation import Refusal, Translation, translates

Formula = Callable[[Translation, Value], Value]

_ANY_TYPE = {"abs": "Abs", "negative": "Neg", "sign": "Sign", "relu": "Relu"}
_TRIGONOMETRY = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_FLOATS_ONLY = {
    **{name: name.title() for name in ("ceil", "floor", "exp", "log", "sqrt", "reciprocal", "erf")},
    **{name: name.title() for name in ("sigmoid", "softsign", *_TRIGONOMETRY)},
    **{f"arc{name}": f"A{name}" for name in _TRIGONOMETRY},
}
_FLOATS_LIMIT = "The input has to be of a floating-point type."


def stated_dtype(t: Translation, setting: str = "dtype") -> str:
    dtype = t.settings.text(setting)
    if dtype not in DTYPES:
        raise t.settings.unreadable(setting)
    return dtype


def floating(value: Value) -> Value:
    if not is_float(value.dtype):
        raise Refusal(f"has no translation for an input of type {value.dtype}")
    return value


def number(t: Translation, value: float, dtype: str) -> Value:
    """A scalar, converted as C does: cut to a whole number, or infinite if too large for a float."""
    if is_float(dtype) or dtype == "bool":
        with np.errstate(over="ignore"):
            return t.constant(value, dtype)
    if not (math.isfinite(value) and np.iinfo(dtype).min <= int(value) <= np.iinfo(dtype).max):
        raise Refusal(f"has the number {value}, which does not fit {dtype}")
    return t.constant(int(value), dtype)


def with_number(t: Translation, op: str, x: Value, value: float) -> Value:
    return t.op(op, x, number(t, value, x.dtype))


def _truncate(t: Translation, x: Value) -> Value:
    return t.op("Mul", t.op("Sign", x), t.op("Floor", t.op("Abs", x)))


def _nearest(t: Translation, x: Value, rises: str) -> Value:
    """ONNX's Round takes halves to the even neighbour, which neither of MXNet's roundings does."""
    floor = t.op("Floor", x)
    is_up = t.op(rises, t.op("Sub", x, floor), number(t, 0.5, x.dtype), dtype="bool")
    return t.op("Add", floor, t.cast(is_up, x.dtype))


def _cube_root(t: Translation, x: Value) -> Value:
    return t.op("Mul", t.op("Sign", x), with_number(t, "Pow", t.op("Abs", x), 1 / 3))


def _near_zero(t: Translation, x: Value, small: Value, other: Value) -> Value:
    return t.op(
        "Where", t.op("Less", t.op("Abs", x), number(t, 0.5, x.dtype), dtype="bool"), small, other, dtype=x.dtype
    )


def _log1p(t: Translation, x: Value) -> Value:
    """A small x vanishes in 1 + x. The logarithm of the rounded sum is scaled by what the rounding did to x."""
    total = with_number(t, "Add", x, 1)
    rounded, plain = with_number(t, "Sub", total, 1), t.op("Log", total)
    has_vanished = t.op("Equal", rounded, number(t, 0, x.dtype), dtype="bool")
    small = t.op("Where", has_vanished, x, t.op("Mul", plain, t.op("Div", x, rounded)), dtype=x.dtype)
    return _near_zero(t, x, small, plain)


def _expm1(t: Translation, x: Value) -> Value:
    """Likewise, where the x that the rounded power stands for is its logarithm."""
    power = t.op("Exp", x)
    plain = with_number(t, "Sub", power, 1)
    has_vanished = t.op("Equal", plain, number(t, 0, x.dtype), dtype="bool")
    small = t.op("Where", has_vanished, x, t.op("Mul", plain, t.op("Div", x, t.op("Log", power))), dtype=x.dtype)
    return _near_zero(t, x, small, plain)


_FORMULAS: dict[str, Formula] = {
    "rsqrt": lambda t, x: t.op("Reciprocal", t.op("Sqrt", x)),
    "cbrt": _cube_root,
    "rcbrt": lambda t, x: t.op("Reciprocal", _cube_root(t, x)),
    "log2": lambda t, x: with_number(t, "Div", t.op("Log", x), math.log(2)),
    "log10": lambda t, x: with_number(t, "Div", t.op("Log", x), math.log(10)),
    "log1p": _log1p,
    "expm1": _expm1,
    "degrees": lambda t, x: with_number(t, "Mul", x, 180 / math.pi),
    "radians": lambda t, x: with_number(t, "Mul", x, math.pi / 180),
    "trunc": _truncate,
    "fix": _truncate,
    "rint": lambda t, x: _nearest(t, x, "Greater"),
    "round": lambda t, x: t.op("Mul", t.op("Sign", x), _nearest(t, t.op("Abs", x), "GreaterOrEqual")),
}


def _spellings(name: str) -> set[str]:
    return {OPERATORS[op].name for op in (name, f"_npi_{name}", f"_npx_{name}") if op in OPERATORS}


def _plain(op: str, t: Translation) -> Value:
    return t.op(op, t.inputs[0])


def _plain_on_floats(op: str, t: Translation) -> Value:
    return t.op(op, floating(t.inputs[0]))


def _by_formula(formula: Formula, t: Translation) -> Value:
    return formula(t, floating(t.inputs[0]))


for _name, _op in _ANY_TYPE.items():
    translates(*_spellings(_name))(partial(_plain, _op))
for _name, _op in _FLOATS_ONLY.items():
    translates(*_spellings(_name), limits=_FLOATS_LIMIT)(partial(_plain_on_floats, _op))
for _name, _formula in _FORMULAS.items():
    translates(*_spellings(_name), limits=_FLOATS_LIMIT)(partial(_by_formula, _formula))


@translates("square", "_npi_square")
def _square(t: Translation) -> Value:
    return t.op("Mul", t.inputs[0], t.inputs[0])


@translates("logical_not", "_npi_logical_not")
def _logical_not(t: Translation) -> Value:
    result = t.op("Not", t.cast(t.inputs[0], "bool"))
    return result if t.node.op.startswith("_npi_") else t.cast(result, t.inputs[0].dtype)


@translates("clip")
def _clip(t: Translation) -> Value:
    x = t.inputs[0]
    return t.op("Clip", x, *(number(t, t.settings.number(bound), x.dtype) for bound in ("a_min", "a_max")))


@translates("hard_sigmoid")
def _hard_sigmoid(t: Translation) -> Value:
    return t.op("HardSigmoid", t.inputs[0], alpha=t.settings.number("alpha"), beta=t.settings.number("beta"))


@translates("_contrib_div_sqrt_dim")
def _div_sqrt_dim(t: Translation) -> Value:
    x = floating(t.inputs[0])
    width = t.size(x, -1)
    if isinstance(width, int):
        return with_number(t, "Div", x, math.sqrt(width))
    return t.op("Div", x, t.op("Sqrt", t.cast(width, x.dtype)))


@translates("Cast", "amp_cast")
def _cast(t: Translation) -> Value:
    return t.cast(t.inputs[0], stated_dtype(t))


@translates("amp_multicast", ignores=("num_outputs",), limits=_FLOATS_LIMIT)
def _multicast(t: Translation) -> list[Value]:
    choose = min if t.settings.flag("cast_narrow") else max
    dtype = choose((floating(x).dtype for x in t.inputs), key=lambda name: numpy_dtype(name).itemsize)
    return [t.cast(x, dtype) for x in t.inputs]


@translates("_np_copy", "_npi_copy")
def _copy(t: Translation) -> Value:
    return t.inputs[0]
