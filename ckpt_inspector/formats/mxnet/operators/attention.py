"""Attention over projections that are interleaved by head, in tensors of (steps, batch, features)."""

from ....translation.emitting import Refusal, Value
from .lowering import Translation, translates
from .shapes import fitted, shape_of, with_rank
from .sizes import divided, size_at, times, volume
from .table import ShapeCall, operator

_LIMITS = "The number of features cannot be dynamic."
_BY_STEP, _BY_FEATURE = (1, 0, 2), (1, 2, 0)


def _spellings(name: str) -> str:
    return f"_contrib_interleaved_matmul_{name}|_npx_interleaved_matmul_{name}"


def _self_scores_cost(call: ShapeCall) -> int | None:
    shape = shape_of(call)
    total = times(volume(shape), size_at(shape, 3, 0))
    return None if total is None else total // 3


def _cross_scores_cost(call: ShapeCall) -> int | None:
    return times(volume(shape_of(call)), size_at(shape_of(call, 1), 3, 0))


def _values_cost(call: ShapeCall) -> int | None:
    return times(volume(call.output()), size_at(shape_of(call), 3, 0))


def _head_size(t: Translation, projections: int) -> int:
    if (features := t.shape(t.inputs[0])[2]) is None:
        raise Refusal("needs to know how many features its input has")
    return features // (projections * t.settings.integer("heads"))


def _projection(t: Translation, value: Value, index: int, count: int, size: int, order: tuple[int, ...]) -> Value:
    """One of `count` projections, as a matrix for each head of each sequence."""
    parts = t.reshape(value, [t.size(value, 0), -1, count, size])
    return t.op("Transpose", t.op("Gather", parts, t.constant(index), axis=2), perm=order)


@operator(_spellings("selfatt_qk"), multiply_adds=_self_scores_cost)
def _self_scores(call: ShapeCall) -> None:
    steps, batch, _ = with_rank(call, 0, 3)
    call.give((times(batch, call.settings.positive("heads")), steps, steps))


@operator(_spellings("selfatt_valatt"), multiply_adds=_values_cost)
def _self_values(call: ShapeCall) -> None:
    steps, batch, features = with_rank(call, 0, 3)
    steps = fitted(call, 1, times(batch, call.settings.positive("heads")), steps, steps)[1]
    call.give((steps, batch, divided(features, 3, "features")))


@operator(_spellings("encdec_qk"), multiply_adds=_cross_scores_cost)
def _cross_scores(call: ShapeCall) -> None:
    queries, batch, features = with_rank(call, 0, 3)
    keys, batch, _ = fitted(call, 1, None, batch, times(features, 2))
    call.give((times(batch, call.settings.positive("heads")), queries, keys))


@operator(_spellings("encdec_valatt"), multiply_adds=_values_cost)
def _cross_values(call: ShapeCall) -> None:
    keys, batch, features = with_rank(call, 0, 3)
    queries = fitted(call, 1, times(batch, call.settings.positive("heads")), None, keys)[1]
    call.give((queries, batch, None if features is None else features // 2))


@translates("_contrib_interleaved_matmul_selfatt_qk", "_contrib_interleaved_matmul_encdec_qk", limits=_LIMITS)
def _scores_to_onnx(t: Translation) -> Value:
    """One input holds queries, keys and values; or else the queries have an input of their own."""
    is_self = "selfatt" in t.node.op
    size = _head_size(t, 3 if is_self else 1)
    queries = _projection(t, t.inputs[0], 0, 3 if is_self else 1, size, _BY_STEP)
    source, index, count = (t.inputs[0], 1, 3) if is_self else (t.inputs[1], 0, 2)
    keys = _projection(t, source, index, count, size, _BY_FEATURE)
    return t.with_number("Mul", t.op("MatMul", queries, keys), size**-0.5)


@translates("_contrib_interleaved_matmul_selfatt_valatt", "_contrib_interleaved_matmul_encdec_valatt", limits=_LIMITS)
def _weighted_values_to_onnx(t: Translation) -> Value:
    """The values are the last of the projections."""
    count = 3 if "selfatt" in t.node.op else 2
    (projections, weights), size = t.inputs, _head_size(t, count)
    mixed = t.op("MatMul", weights, _projection(t, projections, count - 1, count, size, _BY_STEP))
    sizes = [t.size(weights, 1), -1, size * t.settings.integer("heads")]
    return t.reshape(t.op("Transpose", mixed, perm=_BY_STEP), sizes)
