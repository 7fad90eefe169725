"""Element-wise operators, comparisons, choices and casts."""

import math
from functools import partial, reduce

from .....core.dtypes import is_float
from .....core.tensor import known_shape
from .....translation import formulas
from .....translation.emitting import Refusal, Value
from ..node import Translation
from ..table import translates

_SAME_NAME = (
    *("Abs", "Neg", "Sign", "Exp", "Log", "Sqrt", "Erf", "Reciprocal", "Floor", "Ceil"),
    *("Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"),
    *("Add", "Sub", "Mul", "Div", "Pow", "Less", "Greater", "BitwiseAnd", "BitwiseOr", "BitwiseXor"),
)
_COUNTERPARTS = {
    **{name: name for name in _SAME_NAME},
    "Inv": "Reciprocal",
    "Invert": "BitwiseNot",
    "IsNan": "IsNaN",
    "IsInf": "IsInf",
    "AddV2": "Add",
    "RealDiv": "Div",
    "Maximum": "Max",
    "Minimum": "Min",
    "LessEqual": "LessOrEqual",
    "GreaterEqual": "GreaterOrEqual",
    "LogicalNot": "Not",
    "LogicalAnd": "And",
    "LogicalOr": "Or",
}


@translates(*_COUNTERPARTS)
def counterpart(t: Translation) -> list[Value]:
    return t.ops(_COUNTERPARTS[t.node.op], t.dtypes, *t.inputs)


@translates("Square")
def square(t: Translation) -> Value:
    return t.op("Mul", t.inputs[0], t.inputs[0])


@translates("SquaredDifference")
def squared_difference(t: Translation) -> Value:
    difference = t.op("Sub", *t.inputs)
    return t.op("Mul", difference, difference)


@translates("Rsqrt")
def reciprocal_root(t: Translation) -> Value:
    return t.op("Reciprocal", t.op("Sqrt", t.inputs[0]))


@translates("Log1p")
def log1p(t: Translation) -> Value:
    return formulas.log1p(t, t.inputs[0])


@translates("Expm1")
def expm1(t: Translation) -> Value:
    return formulas.expm1(t, t.inputs[0])


@translates("Erfc", limits="Computed as 1 - erf, so in float32 a result below 1e-7 becomes 0.")
def erfc(t: Translation) -> Value:
    t.report("Wrote Erfc as 1 - erf, since ONNX lacks it: in float32 it is off by about 1e-7, however small it is.")
    return t.op("Sub", t.number(1, t.dtypes[0]), t.op("Erf", t.inputs[0]))


@translates("Round", "Rint")
def round_to_even(t: Translation) -> Value:
    x = t.inputs[0]
    return t.op("Round", x) if is_float(x.dtype) else x


@translates("IsFinite")
def is_finite(t: Translation) -> Value:
    return t.with_number("Less", t.op("Abs", t.inputs[0]), math.inf)


@translates("Atan2")
def angle(t: Translation) -> Value:
    y, x = t.inputs

    def is_negative(value: Value) -> Value:  # true of -0 as well
        return t.with_number("Less", t.op("Add", value, t.op("Reciprocal", value)), 0)

    is_origin = t.op("And", t.with_number("Equal", x, 0), t.with_number("Equal", y, 0))
    within = t.op("Where", is_origin, t.number(0, x.dtype), t.op("Atan", t.op("Div", y, x)))
    turn = t.op("Where", is_negative(y), t.number(-math.pi, x.dtype), t.number(math.pi, x.dtype))
    return t.op("Where", is_negative(x), t.op("Add", within, turn), within)


@translates("FloorDiv")
def floor_divide(t: Translation) -> Value:
    a, b = t.inputs
    if is_float(a.dtype):
        return t.op("Floor", t.op("Div", a, b))
    return t.op("Div", t.op("Sub", a, t.op("Mod", a, b)), b)


@translates("TruncateDiv")
def truncate_divide(t: Translation) -> Value:
    quotient = t.op("Div", *t.inputs)
    return formulas.truncate(t, quotient) if is_float(quotient.dtype) else quotient


@translates("FloorMod")
def floor_modulo(t: Translation) -> Value:
    a, b = t.inputs
    return formulas.floored_rest(t, a, b) if is_float(a.dtype) else t.op("Mod", a, b)


@translates("Mod", "TruncateMod")
def truncate_modulo(t: Translation) -> Value:
    """ONNX Runtime takes the `fmod` of integers through doubles, which lose the last digits of large ones."""
    a, b = t.inputs
    return t.op("Mod", a, b, fmod=1) if is_float(a.dtype) else t.op("Sub", a, t.op("Mul", t.op("Div", a, b), b))


def _unless_zero(t: Translation, guard: Value, result: Value) -> Value:
    return t.op("Where", t.with_number("Equal", guard, 0), t.number(0, result.dtype), result)


@translates("DivNoNan", "MulNoNan")
def zero_with_second(t: Translation) -> Value:
    return _unless_zero(t, t.inputs[1], t.op(t.node.op.removesuffix("NoNan"), *t.inputs))


@translates("Xdivy")
def x_over_y(t: Translation) -> Value:
    return _unless_zero(t, t.inputs[0], t.op("Div", *t.inputs))


@translates("Xlogy", "Xlog1py")
def x_log_y(t: Translation) -> Value:
    x, y = t.inputs
    return _unless_zero(t, x, t.op("Mul", x, t.op("Log", y) if t.node.op == "Xlogy" else formulas.log1p(t, y)))


@translates("AddN")
def add_all(t: Translation) -> Value:
    return reduce(partial(t.op, "Add"), t.inputs)


@translates("ClipByValue")
def clip(t: Translation) -> Value:
    """Where the bounds cross, the lower one wins, and in ONNX's Clip the upper."""
    x, low, high = t.inputs
    if low.shape == high.shape == ():
        return t.op("Clip", x, low, t.op("Max", low, high))
    return t.op("Max", t.op("Min", x, high), low)


@translates("Equal", "NotEqual", limits="Shapes must broadcast, even with `incompatible_shape_error=False`.")
def equal(t: Translation) -> Value:
    a, b = t.inputs
    pairs = zip(reversed(a.shape or ()), reversed(b.shape or ()), strict=False)
    if not t.attr("incompatible_shape_error") and any(len(set(pair) - {None, 1}) > 1 for pair in pairs):
        raise Refusal("has no translation for incompatible_shape_error=False with shapes that do not broadcast")
    same = t.op("Equal", a, b)
    return same if t.node.op == "Equal" else t.op("Not", same)


@translates("Select", "SelectV2")
def select(t: Translation) -> Value:
    """The older one takes a vector of conditions along the first axis."""
    condition, a, b = t.inputs
    if t.node.op == "Select" and t.rank(condition) == 1:
        condition = t.along(condition, 0, t.rank(b if a.shape is None else a))
    is_alike = t.node.op == "Select" or (a.shape == b.shape and known_shape(a.shape) is not None)
    if is_alike and condition.shape == () and (known := t.known(condition)) is not None:
        return a if known else b
    return formulas.chosen(t, condition, a, b)


@translates("Cast", limits="Not with `Truncate` from one type of float to another.")
def cast(t: Translation) -> Value:
    x, dtype = t.inputs[0], t.dtypes[0]
    if t.attr("Truncate") and is_float(x.dtype) and is_float(dtype) and x.dtype != dtype:
        raise Refusal("has no translation for Truncate=True")
    return t.cast(x, dtype)
