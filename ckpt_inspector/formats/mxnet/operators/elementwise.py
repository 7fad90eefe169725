"""Operators that work element by element, on inputs of one shape."""

from .layouts import MAX_OUTPUTS, numbered_outputs, shape_of
from .table import Call, ShapeError, operator, same_shape

_ALSO_SPARSE = """abs arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil cos cosh degrees exp expm1 fix floor log
    log10 log1p log2 log_sigmoid mish negative radians relu rint round rsqrt sigmoid sign sin sinh sqrt square tan tanh
    trunc zeros_like cast_storage"""
_NUMPY_UNARY = """arccos arccosh arcsin arcsinh arctan arctanh bitwise_not cbrt ceil copy cos cosh degrees exp expm1 fix
    floor isfinite isinf isnan isneginf isposinf log log10 log1p log2 logical_not negative radians reciprocal rint sign
    sin sinh sqrt square tan tanh trunc"""
_NUMPY_SCALAR = """add arctan2 bitwise_and bitwise_or bitwise_xor copysign equal floor_divide fmax fmin fmod greater
    greater_equal less less_equal logical_and logical_or logical_xor mod multiply not_equal power rarctan2 rcopysign
    rfloor_divide rfmod rmod rpower rsubtract rtrue_divide subtract true_divide"""
_COMPARISONS = "Equal Not_Equal Greater Greater_Equal Lesser Lesser_Equal Logical_And Logical_Or Logical_Xor"


@operator(*(f"{name}|_sparse_{name}" for name in _ALSO_SPARSE.split()))
@operator(*(f"{name}|_npx_{name}|_sparse_{name}" for name in ("gamma", "gammaln", "digamma")))
@operator(*(f"{name}|_npx_{name}" for name in ("erf", "erfinv", "softsign")))
@operator(*(f"_contrib_{name}|_npx_{name}|_sparse__contrib_{name}" for name in ("round_ste", "sign_ste")))
@operator(*(f"_npi_{name}" for name in _NUMPY_UNARY.split()), "_npi_absolute|_npi_abs", "_npx_relu", "_npx_sigmoid")
@operator("logical_not", "rcbrt", "reciprocal", "ones_like", "_contrib_div_sqrt_dim", "_copy|identity", "_np_copy")
@operator("BlockGrad|stop_gradient|_npx_stop_gradient|_sparse_stop_gradient", "clip|_npi_clip|_sparse_clip")
@operator("Cast|cast|_npi_cast|_npx_cast", "amp_cast|_npi_amp_cast", "_np_zeros_like", "_np_ones_like")
@operator("_shuffle|shuffle|_npi_shuffle|_np__random_shuffle", "reverse|flip", "_npi_flip")
@operator("hard_sigmoid", defaults={"alpha": "0.2", "beta": "0.5"})
@operator("_contrib_quadratic", defaults={"a": "0", "b": "0", "c": "0"})
@operator("_npi_around", defaults={"decimals": "0"})
@operator("_npi_nan_to_num", defaults={"copy": "True", "nan": "0", "posinf": "None", "neginf": "None"})
@operator("_npi_full_like", defaults={"ctx": "", "dtype": "None"})
@operator("_np_roll", "_npi_roll", defaults={"shift": "None", "axis": "None"})
@operator("_npi_where_scalar2", defaults={"x": "0", "y": "0"})
@operator("_random_uniform_like", defaults={"low": "0", "high": "1"})
@operator("_random_normal_like", defaults={"loc": "0", "scale": "1"})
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
def _unary(call: Call) -> None:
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
def _equal_shapes(call: Call) -> None:
    same_shape(call, *range(len(call.node.inputs)))


@operator("where|_sparse_where")
def _where(call: Call) -> None:
    """The condition is like the other inputs, or a vector that chooses whole rows."""
    same_shape(call, 1, 2)
    condition, result = shape_of(call), call.output()
    if condition is not None and len(condition) != 1:
        same_shape(call, 0, 1, 2)
    elif condition is not None and result:
        call.give((*(call.need(0, result[:1]) or ()), *result[1:]))
        same_shape(call, 1, 2)


@operator(
    "amp_multicast|_npi_amp_multicast",
    defaults={"cast_narrow": "False"},
    outputs=lambda settings: numbered_outputs(settings.integer("num_outputs")),
)
def _multicast(call: Call) -> None:
    count = len(call.node.inputs)
    if call.settings.integer("num_outputs") != count:
        raise ShapeError("it needs as many outputs as inputs")
    for index in range(count if count <= MAX_OUTPUTS else 0):
        call.give(call.need(index, call.output(index)), index)
