"""Operators that sum up or search along axes."""

from collections.abc import Sequence
from functools import partial

from .....translation.builder import Value
from ...operators.layouts import distinct_axes
from ..translation import Refusal, Translation, translates
from .elementwise import floating, stated_dtype
from .reshaping import keep_one_axis

_OPS = {"sum": "ReduceSum", "mean": "ReduceMean", "prod": "ReduceProd", "max": "ReduceMax", "min": "ReduceMin"}


def _reduce(t: Translation, op: str, x: Value, axes: Sequence[int]) -> Value:
    keepdims = t.settings.flag("keepdims")
    return keep_one_axis(t, t.op(op, x, t.constant(axes), keepdims=int(keepdims))) if axes else x


def _axes(t: Translation, exclude: bool = False) -> list[int]:
    """Naming none means all, even with `exclude`."""
    rank = len(t.shape(t.inputs[0]))
    named = distinct_axes(t.settings.integers("axis"), rank)
    return [axis for axis in range(rank) if not named or (axis in named) != exclude]


def _classic(op: str, t: Translation) -> Value:
    return _reduce(t, op, t.inputs[0], _axes(t, t.settings.flag("exclude")))


def _numpy(op: str, t: Translation) -> Value:
    """Here an empty list of axes means none."""
    x = t.cast(t.inputs[0], stated_dtype(t)) if t.settings.is_set("dtype") else t.inputs[0]
    if op == "ReduceMean" or x.dtype == "bool":
        floating(x)
    return _reduce(t, op, x, [] if t.settings.is_set("axis") and not t.settings.integers("axis") else _axes(t))


for _name, _op in _OPS.items():
    translates(_name)(partial(_classic, _op))
    _spellings = [f"_npi_{_name}"] if _name == "mean" else [f"_npi_{_name}", f"_np_{_name}"]
    translates(*_spellings, limits="No `initial`, no bool input, and no mean of integers.")(partial(_numpy, _op))


@translates("norm", limits="`ord` is 1 or 2.")
def _norm(t: Translation) -> Value:
    if (order := t.settings.integer("ord")) not in (1, 2):
        raise Refusal(f"has no translation for ord={order}")
    x = t.cast(t.inputs[0], stated_dtype(t, "out_dtype")) if t.settings.is_set("out_dtype") else t.inputs[0]
    return _reduce(t, f"ReduceL{order}", floating(x), _axes(t))


@translates("argmax", "argmin", "_npi_argmax", "_npi_argmin")
def _search(t: Translation) -> Value:
    """The classic ones give positions in the type of their input."""
    x, keepdims = t.inputs[0], t.settings.flag("keepdims")
    op = "ArgMax" if t.node.op.endswith("max") else "ArgMin"
    if t.settings.is_set("axis"):
        found = t.op(op, x, dtype="int64", axis=t.settings.integer("axis"), keepdims=int(keepdims))
    else:
        found = t.op(op, t.reshape(x, [-1]), dtype="int64", keepdims=0)
        found = t.reshape(found, [1] * len(t.shape(x))) if keepdims else found
    return t.cast(keep_one_axis(t, found), "int64" if t.node.op.startswith("_npi_") else x.dtype)
