"""Arithmetic, comparisons and choices between arrays, or between an array and a number."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from .....core.dtypes import is_float, numpy_dtype
from .....translation.builder import Value
from ...operators import OPERATORS
from ..translation import Refusal, Translation, translates
from .elementwise import floating, number
from .reshaping import unsqueeze

Formula = Callable[[Translation, Value, Value], Value]

_LIMITS = "Refused where MXNet would turn integers into floats, or mix two integer types."


def _is_numpy(t: Translation) -> bool:
    return t.node.op.startswith("_npi_")


def _plain(op: str, t: Translation, a: Value, b: Value) -> Value:
    return t.op(op, a, b)


def _true_divide(t: Translation, a: Value, b: Value) -> Value:
    return t.op("Div", floating(a), b)


def _modulo(t: Translation, a: Value, b: Value) -> Value:
    """The result has the sign of the divisor, and is 0 where that is 0."""
    zero = number(t, 0, a.dtype)
    by_zero = t.op("Equal", b, zero, dtype="bool")
    if not is_float(a.dtype):
        return t.op("Mod", a, t.op("Where", by_zero, number(t, 1, a.dtype), b, dtype=a.dtype))
    rest = t.op("Mod", a, b, fmod=1)
    is_opposite = t.op("Less", t.op("Mul", rest, t.op("Sign", b)), zero, dtype="bool")
    result = t.op("Where", is_opposite, t.op("Add", rest, b), rest, dtype=a.dtype)
    return t.op("Where", by_zero, zero, result, dtype=a.dtype)


def _hypot(t: Translation, a: Value, b: Value) -> Value:
    """In double precision, where the squares do not overflow."""
    x, y = (t.cast(floating(value), "float64") for value in (a, b))
    return t.cast(t.op("Sqrt", t.op("Add", t.op("Mul", x, x), t.op("Mul", y, y))), a.dtype)


def _truth(t: Translation, result: Value, like: Value) -> Value:
    return result if _is_numpy(t) else t.cast(result, like.dtype)


def _compare(op: str, t: Translation, a: Value, b: Value) -> Value:
    return _truth(t, t.op(op, a, b, dtype="bool"), a)


def _not_equal(t: Translation, a: Value, b: Value) -> Value:
    return _truth(t, t.op("Not", t.op("Equal", a, b, dtype="bool")), a)


def _logical(op: str, t: Translation, a: Value, b: Value) -> Value:
    return _truth(t, t.op(op, t.cast(a, "bool"), t.cast(b, "bool")), a)


# By the words that stand for each in the names of its operators.
_FORMULAS: dict[str, Formula] = {
    "add plus": partial(_plain, "Add"),
    "sub minus subtract": partial(_plain, "Sub"),
    "mul multiply": partial(_plain, "Mul"),
    "div": partial(_plain, "Div"),
    "true_divide": _true_divide,
    "power": partial(_plain, "Pow"),
    "maximum": partial(_plain, "Max"),
    "minimum": partial(_plain, "Min"),
    "mod": _modulo,
    "hypot": _hypot,
    "equal": partial(_compare, "Equal"),
    "not_equal": _not_equal,
    "greater": partial(_compare, "Greater"),
    "greater_equal": partial(_compare, "GreaterOrEqual"),
    "lesser less": partial(_compare, "Less"),
    "lesser_equal less_equal": partial(_compare, "LessOrEqual"),
    "logical_and": partial(_logical, "And"),
    "logical_or": partial(_logical, "Or"),
    "logical_xor": partial(_logical, "Xor"),
}


def _in_one_type(t: Translation, values: Sequence[Value]) -> list[Value]:
    """The widest floating-point type wins, and any type wins over bool."""
    dtypes = {value.dtype for value in values}
    candidates = set(filter(is_float, dtypes)) or dtypes - {"bool"} or dtypes
    if len({numpy_dtype(name).itemsize if is_float(name) else 0 for name in candidates}) < len(candidates):
        raise Refusal(f"has no translation for a mix of {' and '.join(sorted(candidates))}")
    widest = max(candidates, key=lambda name: numpy_dtype(name).itemsize)
    return [t.cast(value, widest) for value in values]


def _of_arrays(formula: Formula, t: Translation) -> Value:
    return formula(t, *_in_one_type(t, t.inputs))


def _of_scalar(formula: Formula, t: Translation, *, is_reversed: bool = False) -> Value:
    x, scalar = t.inputs[0], t.settings.number("scalar")
    if not (t.settings.flag("is_int") and scalar.is_integer()) or x.dtype == "bool":
        floating(x)  # releases differ in the type that they give otherwise
    constant = number(t, scalar, x.dtype)
    return formula(t, constant, x) if is_reversed else formula(t, x, constant)


def _named(words: str, *patterns: str) -> set[str]:
    names = (pattern.format(word) for word in words.split() for pattern in patterns)
    return {OPERATORS[name].name for name in names if name in OPERATORS}


for _words, _formula in _FORMULAS.items():
    for _patterns, _rule in (
        (("_{}", "broadcast_{}", "_npi_{}"), partial(_of_arrays, _formula)),
        (("_{}_scalar", "_npi_{}_scalar"), partial(_of_scalar, _formula)),
        (("_r{}_scalar", "_npi_r{}_scalar"), partial(_of_scalar, _formula, is_reversed=True)),
    ):
        translates(*_named(_words, *_patterns), limits=_LIMITS)(_rule)


@translates("add_n")
def _add_n(t: Translation) -> Value:
    return reduce(partial(_plain, "Add", t), t.inputs)  # Sum takes no integers


@translates("where")
def _where(t: Translation) -> Value:
    """A condition that is a vector chooses whole rows."""
    condition, x, y = t.inputs
    rows = unsqueeze(t, t.cast(condition, "bool"), range(len(t.shape(condition)), len(t.shape(x))))
    return t.op("Where", rows, x, y, dtype=x.dtype)


@translates("_npi_where")
def _numpy_where(t: Translation) -> Value:
    x, y = _in_one_type(t, t.inputs[1:])
    return t.op("Where", t.cast(t.inputs[0], "bool"), x, y, dtype=x.dtype)


@translates("_npi_where_lscalar", "_npi_where_rscalar")
def _where_scalar(t: Translation) -> Value:
    condition, x = t.inputs
    scalar = number(t, t.settings.number("scalar"), x.dtype)
    choices = (scalar, x) if t.node.op == "_npi_where_lscalar" else (x, scalar)
    return t.op("Where", t.cast(condition, "bool"), *choices, dtype=x.dtype)
