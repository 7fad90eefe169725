"""Functions that ONNX lacks, made of those that it has."""

from collections.abc import Sequence

from ..core.dtypes import is_float
from .emitting import Emitter, Value, floating


def truncate(t: Emitter, x: Value) -> Value:
    return t.op("Mul", t.op("Sign", x), t.op("Floor", t.op("Abs", x)))


def nearest(t: Emitter, x: Value, rises: str) -> Value:
    """A half goes down with `Greater`, and up with `GreaterOrEqual`. ONNX's Round takes it to the even neighbour."""
    floor = t.op("Floor", x)
    is_up = t.op(rises, t.op("Sub", x, floor), t.number(0.5, x.dtype))
    return t.op("Add", floor, t.cast(is_up, x.dtype))


def cube_root(t: Emitter, x: Value) -> Value:
    return t.op("Mul", t.op("Sign", x), t.with_number("Pow", t.op("Abs", x), 1 / 3))


def _near_zero(t: Emitter, x: Value, small: Value, other: Value) -> Value:
    return t.op("Where", t.op("Less", t.op("Abs", x), t.number(0.5, x.dtype)), small, other)


def log1p(t: Emitter, x: Value) -> Value:
    """A small x vanishes in 1 + x. The logarithm of the rounded sum is scaled by what the rounding did to x."""
    total = t.with_number("Add", x, 1)
    rounded, plain = t.with_number("Sub", total, 1), t.op("Log", total)
    has_vanished = t.op("Equal", rounded, t.number(0, x.dtype))
    small = t.op("Where", has_vanished, x, t.op("Mul", plain, t.op("Div", x, rounded)))
    return _near_zero(t, x, small, plain)


def expm1(t: Emitter, x: Value) -> Value:
    """Likewise, where the x that the rounded power stands for is its logarithm."""
    power = t.op("Exp", x)
    plain = t.with_number("Sub", power, 1)
    has_vanished = t.op("Equal", plain, t.number(0, x.dtype))
    small = t.op("Where", has_vanished, x, t.op("Mul", plain, t.op("Div", x, t.op("Log", power))))
    return _near_zero(t, x, small, plain)


def modulo(t: Emitter, a: Value, b: Value) -> Value:
    """The result has the sign of the divisor, and is 0 where that is 0."""
    zero = t.number(0, a.dtype)
    by_zero = t.op("Equal", b, zero)
    if not is_float(a.dtype):
        return t.op("Mod", a, t.op("Where", by_zero, t.number(1, a.dtype), b))
    return t.op("Where", by_zero, zero, floored_rest(t, a, b))


def floored_rest(t: Emitter, a: Value, b: Value) -> Value:
    """Of floats, with the sign of the divisor. ONNX's Mod gives them that of the dividend."""
    rest = t.op("Mod", a, b, fmod=1)
    is_opposite = t.op("Less", t.op("Mul", rest, t.op("Sign", b)), t.number(0, a.dtype))
    return t.op("Where", is_opposite, t.op("Add", rest, b), rest)


def chosen(t: Emitter, condition: Value, a: Value, b: Value) -> Value:
    """Where, which ONNX Runtime lacks for flags."""
    if a.dtype != "bool":
        return t.op("Where", condition, a, b)
    return t.op("Or", t.op("And", condition, a), t.op("And", t.op("Not", condition), b))


def flipped(t: Emitter, x: Value, axes: Sequence[int]) -> Value:
    if not axes:
        return x
    starts, ends, steps = (t.constant([each] * len(axes)) for each in (-1, -(1 << 62), -1))
    return t.op("Slice", x, starts, ends, t.constant(axes), steps)


def hypot(t: Emitter, a: Value, b: Value) -> Value:
    """In double precision, where the squares do not overflow."""
    x, y = (t.cast(floating(value), "float64") for value in (a, b))
    return t.cast(t.op("Sqrt", t.op("Add", t.op("Mul", x, x), t.op("Mul", y, y))), a.dtype)
