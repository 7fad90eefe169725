"""Functions of one input, element by element, and changes of type."""

import math
from collections.abc import Callable

from ....core.dtypes import numpy_dtype
from ....translation import formulas
from ....translation.emitting import Value, floating
from .lowering import Translation, spellings_of, translates
from .shapes import same_shape
from .table import MAX_OUTPUTS, ShapeCall, ShapeError, numbered_outputs, operator

_ALSO_SPARSE = """abs arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil cos cosh degrees exp expm1 fix floor log
    log10 log1p log2 log_sigmoid mish negative radians relu rint round rsqrt sigmoid sign sin sinh sqrt square tan tanh
    trunc cast_storage"""
_NUMPY_UNARY = """arccos arccosh arcsin arcsinh arctan arctanh bitwise_not cbrt ceil copy cos cosh degrees exp expm1 fix
    floor isfinite isinf isnan isneginf isposinf log log10 log1p log2 logical_not negative radians reciprocal rint sign
    sin sinh sqrt square tan tanh trunc"""


@operator(*(f"{name}|_sparse_{name}" for name in _ALSO_SPARSE.split()))
@operator(*(f"{name}|_npx_{name}|_sparse_{name}" for name in ("gamma", "gammaln", "digamma")))
@operator(*(f"{name}|_npx_{name}" for name in ("erf", "erfinv", "softsign")))
@operator(*(f"_contrib_{name}|_npx_{name}|_sparse__contrib_{name}" for name in ("round_ste", "sign_ste")))
@operator(*(f"_npi_{name}" for name in _NUMPY_UNARY.split()), "_npi_absolute|_npi_abs", "_npx_relu", "_npx_sigmoid")
@operator("logical_not", "rcbrt", "reciprocal", "_contrib_div_sqrt_dim", "_copy|identity", "_np_copy")
@operator("BlockGrad|stop_gradient|_npx_stop_gradient|_sparse_stop_gradient", "clip|_npi_clip|_sparse_clip")
@operator("Cast|cast|_npi_cast|_npx_cast", "amp_cast|_npi_amp_cast")
@operator("_shuffle|shuffle|_npi_shuffle|_np__random_shuffle")
@operator("hard_sigmoid", defaults={"alpha": "0.2", "beta": "0.5"})
@operator("_contrib_quadratic", defaults={"a": "0", "b": "0", "c": "0"})
@operator("_npi_around", defaults={"decimals": "0"})
@operator("_npi_nan_to_num", defaults={"copy": "True", "nan": "0", "posinf": "None", "neginf": "None"})
@operator("_np_roll", "_npi_roll", defaults={"shift": "None", "axis": "None"})
@operator("_npi_where_scalar2", defaults={"x": "0", "y": "0"})
@operator("_random_uniform_like", defaults={"low": "0", "high": "1"})
@operator("_random_normal_like", defaults={"loc": "0", "scale": "1"})
def _unary(call: ShapeCall) -> None:
    same_shape(call, 0)


Formula = str | Callable[[Translation, Value], Value]  # a text is the one ONNX operator that does it
_ANY_TYPE: dict[str, Formula] = {"abs": "Abs", "negative": "Neg", "sign": "Sign", "relu": "Relu"}
_ANY_TYPE["square"] = lambda t, x: t.op("Mul", x, x)
_TRIGONOMETRY = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_FLOATS_LIMIT = "The input has to be of a floating-point type."
_FLOATS_ONLY: dict[str, Formula] = {
    **{name: name.title() for name in ("ceil", "floor", "exp", "log", "sqrt", "reciprocal", "erf")},
    **{name: name.title() for name in ("sigmoid", "softsign", *_TRIGONOMETRY)},
    **{f"arc{name}": f"A{name}" for name in _TRIGONOMETRY},
    "rsqrt": lambda t, x: t.op("Reciprocal", t.op("Sqrt", x)),
    "cbrt": formulas.cube_root,
    "rcbrt": lambda t, x: t.op("Reciprocal", formulas.cube_root(t, x)),
    "log2": lambda t, x: t.with_number("Div", t.op("Log", x), math.log(2)),
    "log10": lambda t, x: t.with_number("Div", t.op("Log", x), math.log(10)),
    "log1p": formulas.log1p,
    "expm1": formulas.expm1,
    "degrees": lambda t, x: t.with_number("Mul", x, 180 / math.pi),
    "radians": lambda t, x: t.with_number("Mul", x, math.pi / 180),
    "trunc": formulas.truncate,
    "fix": formulas.truncate,
    "rint": lambda t, x: formulas.nearest(t, x, "Greater"),
    "round": lambda t, x: t.op("Mul", t.op("Sign", x), formulas.nearest(t, t.op("Abs", x), "GreaterOrEqual")),
}


def _translates(name: str, formula: Formula, *, floats_only: bool) -> None:
    @translates(*spellings_of(name, "{}", "_npi_{}", "_npx_{}"), limits=_FLOATS_LIMIT if floats_only else "")
    def _by_formula(t: Translation) -> Value:
        x = floating(t.inputs[0]) if floats_only else t.inputs[0]
        return t.op(formula, x) if isinstance(formula, str) else formula(t, x)


for _name, _formula in (_ANY_TYPE | _FLOATS_ONLY).items():
    _translates(_name, _formula, floats_only=_name in _FLOATS_ONLY)


@translates("logical_not", "_npi_logical_not")
def _logical_not_to_onnx(t: Translation) -> Value:
    result = t.op("Not", t.cast(t.inputs[0], "bool"))
    return result if t.node.op.startswith("_npi_") else t.cast(result, t.inputs[0].dtype)


@translates("clip")
def _clip_to_onnx(t: Translation) -> Value:
    x = t.inputs[0]
    return t.op("Clip", x, *(t.number(t.settings.number(bound), x.dtype) for bound in ("a_min", "a_max")))


@translates("hard_sigmoid")
def _hard_sigmoid_to_onnx(t: Translation) -> Value:
    return t.op("HardSigmoid", t.inputs[0], alpha=t.settings.number("alpha"), beta=t.settings.number("beta"))


@translates("_contrib_div_sqrt_dim")
def _div_sqrt_dim_to_onnx(t: Translation) -> Value:
    x = floating(t.inputs[0])
    width = t.size(x, -1)
    if isinstance(width, int):
        return t.with_number("Div", x, math.sqrt(width))
    return t.op("Div", x, t.op("Sqrt", t.cast(width, x.dtype)))


@translates("Cast", "amp_cast")
def _cast_to_onnx(t: Translation) -> Value:
    return t.cast(t.inputs[0], t.stated_dtype())


@translates("_copy", "_np_copy", "_npi_copy", "BlockGrad")
def _identity_to_onnx(t: Translation) -> Value:
    return t.inputs[0]


@operator(
    "amp_multicast|_npi_amp_multicast",
    defaults={"cast_narrow": "False"},
    outputs=lambda settings: numbered_outputs(settings.integer("num_outputs")),
)
def _multicast(call: ShapeCall) -> None:
    count = len(call.node.inputs)
    if call.settings.integer("num_outputs") != count:
        raise ShapeError("it needs as many outputs as inputs")
    for index in range(count if count <= MAX_OUTPUTS else 0):
        call.give(call.need(index, call.output(index)), index)


@translates("amp_multicast", ignores=("num_outputs",), limits=_FLOATS_LIMIT)
def _multicast_to_onnx(t: Translation) -> list[Value]:
    choose = min if t.settings.flag("cast_narrow") else max
    dtype = choose((floating(x).dtype for x in t.inputs), key=lambda name: numpy_dtype(name).itemsize)
    return [t.cast(x, dtype) for x in t.inputs]
