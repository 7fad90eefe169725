"""Reductions, running sums and orderings."""

from .....core.dtypes import is_float
from .....translation.emitting import Value
from ..node import Translation
from ..table import translates

_REDUCTIONS = {
    **{name: f"Reduce{name}" for name in ("Sum", "Max", "Min", "Prod")},
    "EuclideanNorm": "ReduceL2",
}


def _reduced(t: Translation, op: str, x: Value) -> Value:
    """No axes reduce nothing, where ONNX's default is to reduce all."""
    axes, keeps = t.inputs[1], int(t.attr("keep_dims"))
    if (known := t.known(axes)) is None:
        vector = t.reshape(t.cast(axes, "int64"), [-1])
        result = t.op(op, x, vector, keepdims=keeps, noop_with_empty_axes=1)
        return t.shaped(result, [None] * len(x.shape)) if keeps and x.shape else result
    if not known.size:
        return t.op("Abs", x) if op == "ReduceL2" else x
    return t.op(op, x, t.constant(known.ravel()), keepdims=keeps)


@translates(*_REDUCTIONS)
def reduction(t: Translation) -> Value:
    return _reduced(t, _REDUCTIONS[t.node.op], t.inputs[0])


@translates("Mean")
def mean(t: Translation) -> Value:
    x = t.inputs[0]
    if is_float(x.dtype):
        return _reduced(t, "ReduceMean", x)
    ones = t.op("Expand", t.constant(1), t.op("Shape", x))
    return t.op("Div", _reduced(t, "ReduceSum", t.cast(x, "int64")), _reduced(t, "ReduceSum", ones))


@translates("Any")
def any_true(t: Translation) -> Value:
    return t.with_number("Greater", _reduced(t, "ReduceSum", t.cast(t.inputs[0], "int64")), 0)


@translates("All")
def all_true(t: Translation) -> Value:
    return t.with_number("Equal", _reduced(t, "ReduceSum", t.cast(t.op("Not", t.inputs[0]), "int64")), 0)


@translates("L2Loss")
def half_sum_of_squares(t: Translation) -> Value:
    x = t.inputs[0]
    return t.with_number("Mul", t.op("ReduceSum", t.op("Mul", x, x), keepdims=0), 0.5)


@translates("ArgMax", "ArgMin", limits="The axis is a constant.")
def place_of_extreme(t: Translation) -> Value:
    x, axis = t.inputs
    return t.op(t.node.op, t.cast(x, "int32") if x.dtype == "bool" else x, axis=t.integer(axis, "axis"), keepdims=0)


@translates("Cumsum")
def running_sum(t: Translation) -> Value:
    return t.op("CumSum", *t.inputs, exclusive=int(t.attr("exclusive")), reverse=int(t.attr("reverse")))


@translates("TopKV2", ignores=("sorted",))
def largest(t: Translation) -> list[Value]:
    """Unsorted results may come in any order, so also in this one."""
    x, count = t.inputs
    outputs = t.ops("TopK", [x.dtype, "int64"], x, t.reshape(t.cast(count, "int64"), [1]), axis=-1)
    return [t.shaped(value, x.shape and (*x.shape[:-1], None)) for value in outputs]
