"""Arithmetic, comparisons and choices between arrays, or between an array and a number."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from ....core.dtypes import is_float, numpy_dtype
from ....translation import formulas
from ....translation.emitting import Refusal, Value, floating
from .lowering import Translation, spellings_of, translates
from .shapes import same_shape, shape_of
from .sizes import broadcast
from .table import ShapeCall, operator

Formula = Callable[[Translation, Value, Value], Value]
_LIMITS = "Refused where MXNet would turn integers into floats, or mix two integer types."
_PLAIN = "equal not_equal greater_equal lesser lesser_equal logical_and logical_or logical_xor hypot mod power"
_NUMPY = """add arctan2 bitwise_and bitwise_or bitwise_xor copysign equal floor_divide fmax fmin fmod greater
    greater_equal hypot less less_equal logical_and logical_or logical_xor mod multiply not_equal power subtract
    true_divide"""
_NUMPY_SCALAR = """add arctan2 bitwise_and bitwise_or bitwise_xor copysign equal floor_divide fmax fmin fmod greater
    greater_equal less less_equal logical_and logical_or logical_xor mod multiply not_equal power rarctan2 rcopysign
    rfloor_divide rfmod rmod rpower rsubtract rtrue_divide subtract true_divide"""
_COMPARISONS = "Equal Not_Equal Greater Greater_Equal Lesser Lesser_Equal Logical_And Logical_Or Logical_Xor"


@operator(
    *(f"_{name.lower()}_scalar|_{name.replace('_', '')}Scalar" for name in _COMPARISONS.split()),
    *(f"_{name.lower()}_scalar|_{name}Scalar" for name in ("Plus", "Minus", "Mul", "Div", "Mod", "Power")),
    *(f"_r{name.lower()}_scalar|_R{name}Scalar" for name in ("Minus", "Div", "Mod", "Power")),
    *(f"_{name}_scalar|_{name.title()}Scalar|_npi_{name}_scalar" for name in ("maximum", "minimum", "hypot")),
    *(f"_npi_{name}_scalar" for name in _NUMPY_SCALAR.split()),
    "smooth_l1|_npx_smooth_l1",
    "_contrib_gradientmultiplier",
    "_scatter_plus_scalar",
    "_scatter_minus_scalar",
    defaults={"scalar": "1", "is_int": "True"},
)
def _with_scalar(call: ShapeCall) -> None:
    same_shape(call, 0)


@operator(
    "elemwise_add|_add|_plus|_Plus|_sparse_elemwise_add",
    "elemwise_sub|_sub|_minus|_Minus|_sparse_elemwise_sub",
    "elemwise_mul|_mul|_Mul|_sparse_elemwise_mul",
    "elemwise_div|_div|_Div|_sparse_elemwise_div",
    *(f"_{name.lower()}|_{name}" for name in (*_COMPARISONS.split(), "Maximum", "Minimum", "Hypot", "Mod", "Power")),
    "add_n|ElementWiseSum|_npx_add_n|_sparse_add_n|_sparse_ElementWiseSum",
    "_grad_add",
    "_identity_with_attr_like_rhs",
    "_scatter_elemwise_div",
)
def _equal_shapes(call: ShapeCall) -> None:
    same_shape(call, *range(len(call.node.inputs)))


@operator(
    "broadcast_add|broadcast_plus|_sparse_broadcast_add|_sparse_broadcast_plus",
    "broadcast_sub|broadcast_minus|_sparse_broadcast_sub|_sparse_broadcast_minus",
    "broadcast_mul|_sparse_broadcast_mul",
    "broadcast_div|_sparse_broadcast_div",
    "broadcast_greater|_npx_broadcast_greater",
    "broadcast_maximum|_npi_maximum",
    "broadcast_minimum|_npi_minimum",
    *(f"broadcast_{name}" for name in _PLAIN.split()),
    *(f"_npi_{name}" for name in _NUMPY.split()),
    "_npi_where",
)
@operator("_npi_where_lscalar", "_npi_where_rscalar", defaults={"scalar": "0"})
def _broadcast_together(call: ShapeCall) -> None:
    shapes = [shape for shape in call.inputs if shape is not None]
    if not 0 < len(shapes) == len(call.node.inputs) <= 3:
        return
    call.give(broadcast(shapes))
    result = call.output() or ()
    for index, shape in enumerate(shapes):
        # An input is sure to have the result's size where that is 1, or where no other input can have caused it.
        others = (1,) * len(result) + broadcast(shapes[:index] + shapes[index + 1 :])
        call.need(index, tuple(result[a] if 1 in (result[a], others[a]) else None for a in range(-len(shape), 0)))


def _plain(op: str, t: Translation, a: Value, b: Value) -> Value:
    return t.op(op, a, b)


def _truth(t: Translation, result: Value, like: Value) -> Value:
    return result if t.node.op.startswith("_npi_") else t.cast(result, like.dtype)


def _compare(op: str, t: Translation, a: Value, b: Value) -> Value:
    return _truth(t, t.op(op, a, b), a)


def _logical(op: str, t: Translation, a: Value, b: Value) -> Value:
    return _truth(t, t.op(op, t.cast(a, "bool"), t.cast(b, "bool")), a)


# By the words that stand for each in the names of its operators.
_FORMULAS: dict[str, Formula] = {
    "add plus": partial(_plain, "Add"),
    "sub minus subtract": partial(_plain, "Sub"),
    "mul multiply": partial(_plain, "Mul"),
    "div": partial(_plain, "Div"),
    "true_divide": lambda t, a, b: t.op("Div", floating(a), b),
    "power": partial(_plain, "Pow"),
    "maximum": partial(_plain, "Max"),
    "minimum": partial(_plain, "Min"),
    "mod": formulas.modulo,
    "hypot": formulas.hypot,
    "equal": partial(_compare, "Equal"),
    "not_equal": lambda t, a, b: _truth(t, t.op("Not", t.op("Equal", a, b)), a),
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
    constant = t.number(scalar, x.dtype)
    return formula(t, constant, x) if is_reversed else formula(t, x, constant)


for _words, _formula in _FORMULAS.items():
    for _patterns, _rule in (
        (("_{}", "broadcast_{}", "_npi_{}"), partial(_of_arrays, _formula)),
        (("_{}_scalar", "_npi_{}_scalar"), partial(_of_scalar, _formula)),
        (("_r{}_scalar", "_npi_r{}_scalar"), partial(_of_scalar, _formula, is_reversed=True)),
    ):
        translates(*spellings_of(_words, *_patterns), limits=_LIMITS)(_rule)


@translates("add_n")
def _add_n_to_onnx(t: Translation) -> Value:
    return reduce(partial(_plain, "Add", t), t.inputs)  # Sum takes no integers


@operator("where|_sparse_where")
def _where(call: ShapeCall) -> None:
    """The condition is like the other inputs, or a vector that chooses whole rows."""
    same_shape(call, 1, 2)
    condition, result = shape_of(call), call.output()
    if condition is not None and len(condition) != 1:
        same_shape(call, 0, 1, 2)
    elif condition is not None and result:
        call.give((*(call.need(0, result[:1]) or ()), *result[1:]))
        same_shape(call, 1, 2)


@translates("where")
def _where_to_onnx(t: Translation) -> Value:
    """A condition that is a vector chooses whole rows."""
    condition, x, y = t.inputs
    rows = t.unsqueeze(t.cast(condition, "bool"), range(t.rank(condition), t.rank(x)))
    return t.op("Where", rows, x, y)


@translates("_npi_where")
def _numpy_where_to_onnx(t: Translation) -> Value:
    x, y = _in_one_type(t, t.inputs[1:])
    return t.op("Where", t.cast(t.inputs[0], "bool"), x, y)


@translates("_npi_where_lscalar", "_npi_where_rscalar")
def _where_scalar_to_onnx(t: Translation) -> Value:
    condition, x = t.inputs
    scalar = t.number(t.settings.number("scalar"), x.dtype)
    choices = (scalar, x) if t.node.op == "_npi_where_lscalar" else (x, scalar)
    return t.op("Where", t.cast(condition, "bool"), *choices)
