"""Layers that normalise their input."""

import numpy as np

from .....translation.builder import Value
from ...operators.table import axis_of
from ..translation import Refusal, Translation, translates
from .axes import along, permuted

_TRAINING = ("momentum", "use_global_stats", "output_mean_var", "ndev", "key", "min_calib_range", "max_calib_range")
_MOMENTS = "The extra outputs of `output_mean_var` are refused."


def _vectors(t: Translation, count: int, dtype: str) -> list[Value]:
    if len(t.inputs) != count + 1:
        raise Refusal(f"needs {count + 1} inputs")
    return [t.cast(value, dtype) for value in t.inputs[1:]]


def _scaled(t: Translation, data: Value, scale: Value, shift: Value, axis: int) -> Value:
    rank = len(t.shape(t.inputs[0]))
    return t.op("Add", t.op("Mul", data, along(t, scale, axis, rank)), along(t, shift, axis, rank))


@translates("BatchNorm", "BatchNorm_v1", "_contrib_SyncBatchNorm", ignores=_TRAINING, limits=_MOMENTS)
def _batch_norm(t: Translation) -> Value:
    return _standardized(t)


@translates("_contrib_BatchNormWithReLU", ignores=_TRAINING, limits=_MOMENTS)
def _batch_norm_with_relu(t: Translation) -> Value:
    return t.op("Relu", _standardized(t))


def _standardized(t: Translation) -> Value:
    # Half-precision data has single-precision statistics, which would not all survive being halved.
    data = t.cast(t.inputs[0], t.inputs[-1].dtype)
    gamma, beta, mean, variance = _vectors(t, 4, data.dtype)
    if t.settings.flag("fix_gamma"):
        if not isinstance(channels := t.size(mean, 0), int):
            raise Refusal("needs to know its number of channels")
        gamma = t.constant(np.ones(channels), data.dtype)
    axis, eps = t.settings.integer("axis") if t.settings.is_set("axis") else 1, t.settings.number("eps")
    if axis == 1 or (axis := axis_of(axis, len(t.shape(data)))) == 1:
        result = t.op("BatchNormalization", data, gamma, beta, mean, variance, epsilon=eps)
    else:
        scale = t.op("Div", gamma, t.op("Sqrt", t.op("Add", variance, t.constant(eps, data.dtype))))
        result = _scaled(t, t.op("Sub", data, along(t, mean, axis, len(t.shape(data)))), scale, beta, axis)
    return t.cast(result, t.inputs[0].dtype)


@translates("LayerNorm", ignores=("output_mean_var",), limits=_MOMENTS)
def _layer_norm(t: Translation) -> Value:
    data = t.inputs[0]
    swap = list(range(len(t.shape(data))))  # ONNX normalises all the axes from the given one on
    axis = axis_of(t.settings.integer("axis"), len(swap))
    swap[axis], swap[-1] = swap[-1], swap[axis]
    vectors, eps = _vectors(t, 2, data.dtype), t.settings.number("eps")
    return permuted(t, t.op("LayerNormalization", permuted(t, data, swap), *vectors, axis=-1, epsilon=eps), swap)


@translates("InstanceNorm")
def _instance_norm(t: Translation) -> Value:
    data = t.inputs[0]
    return t.op("InstanceNormalization", data, *_vectors(t, 2, data.dtype), epsilon=t.settings.number("eps"))


@translates("GroupNorm", ignores=("output_mean_var",), limits=_MOMENTS)
def _group_norm(t: Translation) -> Value:
    data, groups = t.inputs[0], t.settings.integer("num_groups")
    gamma, beta = _vectors(t, 2, data.dtype)
    is_per_group = gamma.shape == (groups,)  # as in 1.x; 2.0 has a scale for each channel
    neutral = [t.constant(np.full(groups, value), data.dtype) for value in (1, 0)]
    grouped = t.reshape(data, [t.size(data, 0), groups, -1])
    vectors = [gamma, beta] if is_per_group else neutral
    result = t.op("InstanceNormalization", grouped, *vectors, epsilon=t.settings.number("eps"))
    result = t.reshape(result, [t.size(data, axis) for axis in range(len(t.shape(data)))])
    return result if is_per_group else _scaled(t, result, gamma, beta, 1)


@translates("L2Normalization")
def _l2_normalization(t: Translation) -> Value:
    data = t.inputs[0]
    rank = len(t.shape(data))
    axes = {"instance": range(1, rank), "channel": range(1, 2), "spatial": range(2, rank)}.get(t.settings.text("mode"))
    if axes is None:
        raise t.settings.unreadable("mode")
    squares = t.op("ReduceSumSquare", data, t.constant(axes)) if axes else t.op("Mul", data, data)
    return t.op("Div", data, t.op("Sqrt", t.op("Add", squares, t.constant(t.settings.number("eps"), data.dtype))))


@translates("LRN")
def _local_response(t: Translation) -> Value:
    alpha, beta, bias = map(t.settings.number, ("alpha", "beta", "knorm"))
    return t.op("LRN", t.inputs[0], size=t.settings.integer("nsize"), alpha=alpha, beta=beta, bias=bias)
