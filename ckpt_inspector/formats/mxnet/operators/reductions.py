"""Operators that sum up or search along axes."""

from collections.abc import Sequence
from functools import partial

from ....translation.emitting import Refusal, Value, floating
from .lowering import Translation, translates
from .shapes import lay_out, ranked, reduced, shape_of
from .sizes import axis_of, distinct_axes
from .table import ShapeCall, ShapeError, numbered_outputs, operator

_AXES = {"axis": "None", "keepdims": "False"}
_NUMPY_SUM = {**_AXES, "dtype": "None", "initial": "None"}
_NUMPY_SPREAD = {**_AXES, "dtype": "None", "ddof": "0"}
_OPS = {"sum": "ReduceSum", "mean": "ReduceMean", "prod": "ReduceProd", "max": "ReduceMax", "min": "ReduceMin"}


def _reduce(call: ShapeCall, named: Sequence[int] | None, *, exclude: bool = False, scalars: bool = False) -> None:
    """None stands for all axes. Operators without `scalars` leave one axis even under NumPy semantics."""
    keepdims, nothing = call.settings.flag("keepdims"), () if scalars else (1,)
    data = ranked(call) if keepdims else shape_of(call)
    if named is None and not keepdims:
        call.give(nothing)
    elif data is not None:
        every = set(range(len(data)))
        chosen = set(distinct_axes(named or (), len(data)))
        axes = every if named is None else every - chosen if exclude else chosen
        lay_out(call, len(data), reduced(len(data), axes, keepdims) or list(nothing))


@operator(
    "sum|sum_axis|_sparse_sum",
    "mean|_sparse_mean",
    "max|max_axis",
    "min|min_axis",
    "prod",
    "nansum",
    "nanprod",
    "_square_sum",
    defaults={**_AXES, "exclude": "False"},
)
@operator("argmax", "argmin", defaults=_AXES)
@operator("norm|_npx_norm|_sparse_norm", defaults={**_AXES, "ord": "2", "out_dtype": "None"})
def _sum(call: ShapeCall) -> None:
    _reduce(call, call.settings.integers("axis") or None, exclude=call.settings.flag("exclude"))


@operator("_np_sum", "_npi_sum", "_npi_mean", "_np_prod|_np_product", "_npi_prod", defaults=_NUMPY_SUM)
@operator("_np_max|_np_amax", "_np_min|_np_amin", defaults={**_AXES, "initial": "None"})
@operator("_npi_max|_npi_amax", "_npi_min|_npi_amin", defaults={**_AXES, "initial": "None"})
@operator("_np_all", "_np_any|_np_sometrue", "_npi_all", "_npi_any", "_npi_argmax", "_npi_argmin", defaults=_AXES)
@operator("_npi_std", defaults=_NUMPY_SPREAD, outputs=lambda settings: ("std",))
@operator("_npi_var", defaults=_NUMPY_SPREAD, outputs=lambda settings: ("var",))
def _numpy_sum(call: ShapeCall) -> None:
    _reduce(call, call.settings.integers("axis") if call.settings.is_set("axis") else None, scalars=True)


def _emit_reduction(t: Translation, op: str, x: Value, axes: Sequence[int]) -> Value:
    keepdims = t.settings.flag("keepdims")
    return t.keep_one_axis(t.op(op, x, t.constant(axes), keepdims=int(keepdims))) if axes else x


def _axes(t: Translation, exclude: bool = False) -> list[int]:
    """Naming none means all, even with `exclude`."""
    rank = t.rank(t.inputs[0])
    named = distinct_axes(t.settings.integers("axis"), rank)
    return [axis for axis in range(rank) if not named or (axis in named) != exclude]


def _classic(op: str, t: Translation) -> Value:
    return _emit_reduction(t, op, t.inputs[0], _axes(t, t.settings.flag("exclude")))


def _numpy(op: str, t: Translation) -> Value:
    """Here an empty list of axes means none."""
    x = t.cast(t.inputs[0], t.stated_dtype(otherwise=t.inputs[0].dtype))
    if op == "ReduceMean" or x.dtype == "bool":
        floating(x)
    return _emit_reduction(t, op, x, [] if t.settings.is_set("axis") and not t.settings.integers("axis") else _axes(t))


for _name, _op in _OPS.items():
    translates(_name)(partial(_classic, _op))
    _spellings = [f"_npi_{_name}"] if _name == "mean" else [f"_npi_{_name}", f"_np_{_name}"]
    translates(*_spellings, limits="No `initial`, no bool input, and no mean of integers.")(partial(_numpy, _op))


@translates("norm", limits="`ord` is 1 or 2.")
def _norm_to_onnx(t: Translation) -> Value:
    if (order := t.settings.integer("ord")) not in (1, 2):
        raise Refusal(f"has no translation for ord={order}")
    x = t.cast(t.inputs[0], t.stated_dtype("out_dtype", otherwise=t.inputs[0].dtype))
    return _emit_reduction(t, f"ReduceL{order}", floating(x), _axes(t))


@translates("argmax", "argmin", "_npi_argmax", "_npi_argmin")
def _search_to_onnx(t: Translation) -> Value:
    """The classic ones give positions in the type of their input."""
    x, keepdims = t.inputs[0], t.settings.flag("keepdims")
    op = "ArgMax" if t.node.op.endswith("max") else "ArgMin"
    if t.settings.is_set("axis"):
        found = t.op(op, x, axis=t.settings.integer("axis"), keepdims=int(keepdims))
    else:
        found = t.op(op, t.reshape(x, [-1]), keepdims=0)
        found = t.reshape(found, [1] * t.rank(x)) if keepdims else found
    return t.cast(t.keep_one_axis(found), "int64" if t.node.op.startswith("_npi_") else x.dtype)


@operator("moments", defaults={"axes": "None", "keepdims": "False"}, outputs=lambda settings: numbered_outputs(2))
def _moments(call: ShapeCall) -> None:
    axes = call.settings.integers("axes")
    if not axes:
        raise ShapeError("it names no axes")
    _reduce(call, axes)
    call.give(call.output(), 1)


@operator("argmax_channel")
def _argmax_channel(call: ShapeCall) -> None:
    if (data := shape_of(call)) is not None:
        lay_out(call, len(data), reduced(len(data), [axis_of(1, len(data))], keepdims=False))
