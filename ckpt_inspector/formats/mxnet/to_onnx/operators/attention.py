"""Attention over projections that are interleaved by head, in tensors of (steps, batch, features)."""

from .....translation.builder import Value
from ..translation import Refusal, Translation, translates

_LIMITS = "The number of features cannot be dynamic."
_BY_STEP, _BY_FEATURE = (1, 0, 2), (1, 2, 0)


def _head_size(t: Translation, projections: int) -> int:
    if (features := t.shape(t.inputs[0])[2]) is None:
        raise Refusal("needs to know how many features its input has")
    return features // (projections * t.settings.integer("heads"))


def _projection(t: Translation, value: Value, index: int, count: int, size: int, order: tuple[int, ...]) -> Value:
    """One of `count` projections, as a matrix for each head of each sequence."""
    parts = t.reshape(value, [t.size(value, 0), -1, count, size])
    return t.op("Transpose", t.op("Gather", parts, t.constant(index), axis=2), perm=order)


def _scores(t: Translation, queries: Value, keys: Value, size: int) -> Value:
    return t.op("Mul", t.op("MatMul", queries, keys), t.constant(size**-0.5, queries.dtype))


def _weighted_values(t: Translation, count: int) -> Value:
    """The values are the last of `count` projections."""
    (projections, weights), size = t.inputs, _head_size(t, count)
    mixed = t.op("MatMul", weights, _projection(t, projections, count - 1, count, size, _BY_STEP))
    sizes = [t.size(weights, 1), -1, size * t.settings.integer("heads")]
    return t.reshape(t.op("Transpose", mixed, perm=_BY_STEP), sizes)


@translates("_contrib_interleaved_matmul_selfatt_qk", limits=_LIMITS)
def _self_scores(t: Translation) -> Value:
    data, size = t.inputs[0], _head_size(t, 3)
    return _scores(t, _projection(t, data, 0, 3, size, _BY_STEP), _projection(t, data, 1, 3, size, _BY_FEATURE), size)


@translates("_contrib_interleaved_matmul_encdec_qk", limits=_LIMITS)
def _cross_scores(t: Translation) -> Value:
    size = _head_size(t, 1)
    queries = _projection(t, t.inputs[0], 0, 1, size, _BY_STEP)
    return _scores(t, queries, _projection(t, t.inputs[1], 0, 2, size, _BY_FEATURE), size)


@translates("_contrib_interleaved_matmul_selfatt_valatt", limits=_LIMITS)
def _self_values(t: Translation) -> Value:
    return _weighted_values(t, 3)


@translates("_contrib_interleaved_matmul_encdec_valatt", limits=_LIMITS)
def _cross_values(t: Translation) -> Value:
    return _weighted_values(t, 2)
