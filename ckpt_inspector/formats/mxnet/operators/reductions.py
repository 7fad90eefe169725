"""Operators that sum up, search or sort along axes."""

from collections.abc import Collection, Sequence

from .layouts import Layout, Same, distinct_axes, lay_out, numbered_outputs, product, ranked, resize, shape_of
from .table import Call, Settings, ShapeError, axis_of, operator, same_shape

_AXES = {"axis": "None", "keepdims": "False"}
_NUMPY_SUM = {**_AXES, "dtype": "None", "initial": "None"}
_NUMPY_SPREAD = {**_AXES, "dtype": "None", "ddof": "0"}


def reduced(rank: int, axes: Collection[int], keepdims: bool) -> Layout:
    return [1 if axis in axes else Same(axis) for axis in range(rank) if keepdims or axis not in axes]


def _reduce(call: Call, named: Sequence[int] | None, *, exclude: bool = False, scalars: bool = False) -> None:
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
def _sum(call: Call) -> None:
    _reduce(call, call.settings.integers("axis") or None, exclude=call.settings.flag("exclude"))


@operator("argmax", "argmin", defaults=_AXES)
@operator("norm|_npx_norm|_sparse_norm", defaults={**_AXES, "ord": "2", "out_dtype": "None"})
def _search(call: Call) -> None:
    _reduce(call, call.settings.integers("axis") or None)


@operator("_np_sum", "_npi_sum", "_npi_mean", "_np_prod|_np_product", "_npi_prod", defaults=_NUMPY_SUM)
@operator("_np_max|_np_amax", "_np_min|_np_amin", defaults={**_AXES, "initial": "None"})
@operator("_npi_max|_npi_amax", "_npi_min|_npi_amin", defaults={**_AXES, "initial": "None"})
@operator("_np_all", "_np_any|_np_sometrue", "_npi_all", "_npi_any", "_npi_argmax", "_npi_argmin", defaults=_AXES)
@operator("_npi_std", defaults=_NUMPY_SPREAD, outputs=lambda settings: ("std",))
@operator("_npi_var", defaults=_NUMPY_SPREAD, outputs=lambda settings: ("var",))
def _numpy_sum(call: Call) -> None:
    _reduce(call, call.settings.integers("axis") if call.settings.is_set("axis") else None, scalars=True)


@operator("moments", defaults={"axes": "None", "keepdims": "False"}, outputs=lambda settings: numbered_outputs(2))
def _moments(call: Call) -> None:
    axes = call.settings.integers("axes")
    if not axes:
        raise ShapeError("it names no axes")
    _reduce(call, axes)
    call.give(call.output(), 1)


@operator("argmax_channel")
def _argmax_channel(call: Call) -> None:
    if (data := shape_of(call)) is not None:
        lay_out(call, len(data), reduced(len(data), [axis_of(1, len(data))], keepdims=False))


@operator("_np_cumsum|cumsum", "_npi_cumsum", defaults={"axis": "None", "dtype": "None"})
@operator("sort|_npi_sort", defaults={"axis": "-1", "is_ascend": "True"}, outputs=lambda settings: ("output0",))
@operator("argsort|_npi_argsort", defaults={"axis": "-1", "is_ascend": "True", "dtype": "float32"})
def _along_one_axis(call: Call) -> None:
    """With no axis, the input is flattened."""
    if call.settings.is_set("axis"):
        same_shape(call, 0)
    else:
        data = shape_of(call)
        call.give((None if data is None else product(data),))


def _topk_outputs(settings: Settings) -> list[str]:
    return {"both": ["output0", "output1"], "value": ["output0"]}.get(settings.text("ret_typ"), ["output"])


@operator(
    "topk|_npx_topk",
    defaults={"axis": "-1", "k": "1", "ret_typ": "indices", "is_ascend": "False", "dtype": "float32"},
    outputs=_topk_outputs,
)
def _topk(call: Call) -> None:
    """A k below 1 keeps everything."""
    settings, data = call.settings, shape_of(call)
    k, kind = settings.integer("k"), settings.text("ret_typ")
    if data is None:
        return
    axis = axis_of(settings.integer("axis"), len(data)) if settings.is_set("axis") else None
    size = product(data) if axis is None else data[axis]
    if size is not None and k > size:
        raise ShapeError(f"it cannot choose {k} out of {size}")
    if kind == "mask":
        same_shape(call, 0)
    elif axis is None:
        call.give((k if k > 0 else size,))
    else:
        resize(call, data, {axis: k} if k > 0 else {})
    if kind == "both":
        call.give(call.output(), 1)
