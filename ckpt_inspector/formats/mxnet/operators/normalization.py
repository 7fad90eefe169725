"""Layers that normalise their input, and so keep its shape."""

from collections.abc import Callable, Sequence

import numpy as np

from ....translation.emitting import Refusal, Value
from ..settings import Settings
from .lowering import Translation, translates
from .shapes import fitted, passed_through, shape_of
from .sizes import at_least, axis_of, divided, replaced, size_at
from .table import ShapeCall, operator, pairs

_BATCH_NORM_V1 = pairs("eps=0.001 momentum=0.9 fix_gamma=True use_global_stats=False output_mean_var=False")
BATCH_NORM = _BATCH_NORM_V1 | pairs("axis=1 cudnn_off=False min_calib_range=None max_calib_range=None")
_TRAINING = ("momentum", "use_global_stats", "output_mean_var", "ndev", "key", "min_calib_range", "max_calib_range")
_MOMENTS = "The extra outputs of `output_mean_var` are refused."


def _with_moments(spread: str) -> Callable[[Settings], Sequence[str]]:
    return lambda settings: ("output", "mean", spread) if settings.flag("output_mean_var") else ("output",)


def _per_channel(call: ShapeCall, axis: int, vectors: int) -> int | None:
    """The inputs after the first have a value for each place along an axis. Returns that axis's size."""
    shape = passed_through(call)
    size = None if shape is None else shape[axis_of(axis, len(shape))]
    if size is None:
        # The vectors vote, so that a single wrong one is the one blamed.
        sizes = [found for index in range(vectors) if (found := size_at(shape_of(call, index + 1), 1, 0)) is not None]
        size = max(sizes, key=sizes.count, default=None)
        if shape is not None:
            call.give(call.need(0, replaced(shape, axis % len(shape), size)))
    for index in range(vectors):
        call.need(index + 1, (size,))
    return size


def _moments(call: ShapeCall, *shape: int | None) -> None:
    if call.settings.flag("output_mean_var"):
        call.give(shape, 1)
        call.give(shape, 2)


def _vectors(t: Translation, count: int, dtype: str) -> list[Value]:
    if len(t.inputs) != count + 1:
        raise Refusal(f"needs {count + 1} inputs")
    return [t.cast(value, dtype) for value in t.inputs[1:]]


def _scaled(t: Translation, data: Value, scale: Value, shift: Value, axis: int) -> Value:
    rank = t.rank(t.inputs[0])
    return t.op("Add", t.op("Mul", data, t.along(scale, axis, rank)), t.along(shift, axis, rank))


def _channel_axis(settings: Settings) -> int:
    return settings.integer("axis") if settings.is_set("axis") else 1


def batch_norm_inputs(call: ShapeCall) -> int | None:
    return _per_channel(call, _channel_axis(call.settings), 4)


@operator(
    "BatchNorm|_npx_batch_norm",
    "_contrib_BatchNormWithReLU|_npx_batch_norm_with_relu",
    "CuDNNBatchNorm",
    defaults=BATCH_NORM,
    outputs=_with_moments("var"),
)
@operator("BatchNorm_v1", defaults=_BATCH_NORM_V1, outputs=_with_moments("var"))
@operator(
    "_contrib_SyncBatchNorm|_npx_sync_batch_norm",
    defaults=_BATCH_NORM_V1 | pairs("ndev=1 key="),
    outputs=_with_moments("var"),
)
def _batch_norm(call: ShapeCall) -> None:
    _moments(call, batch_norm_inputs(call))


@translates("BatchNorm", "BatchNorm_v1", "_contrib_SyncBatchNorm", ignores=_TRAINING, limits=_MOMENTS)
def _batch_norm_to_onnx(t: Translation) -> Value:
    # Half-precision data has single-precision statistics, which would not all survive being halved.
    data = t.cast(t.inputs[0], t.inputs[-1].dtype)
    gamma, beta, mean, variance = _vectors(t, 4, data.dtype)
    if t.settings.flag("fix_gamma"):
        if not isinstance(channels := t.size(mean, 0), int):
            raise Refusal("needs to know its number of channels")
        gamma = t.constant(np.ones(channels), data.dtype)
    axis, eps = _channel_axis(t.settings), t.settings.number("eps")
    if axis == 1 or (axis := axis_of(axis, t.rank(data))) == 1:
        result = t.op("BatchNormalization", data, gamma, beta, mean, variance, epsilon=eps)
    else:
        scale = t.op("Div", gamma, t.op("Sqrt", t.op("Add", variance, t.constant(eps, data.dtype))))
        result = _scaled(t, t.op("Sub", data, t.along(mean, axis, t.rank(data))), scale, beta, axis)
    return t.cast(result, t.inputs[0].dtype)


@translates("_contrib_BatchNormWithReLU", ignores=_TRAINING, limits=_MOMENTS)
def _batch_norm_with_relu_to_onnx(t: Translation) -> Value:
    return t.op("Relu", _batch_norm_to_onnx(t))


@operator(
    "LayerNorm|_npx_layer_norm", defaults=pairs("axis=-1 eps=1e-05 output_mean_var=False"), outputs=_with_moments("std")
)
def _layer_norm(call: ShapeCall) -> None:
    axis = call.settings.integer("axis")
    _per_channel(call, axis, 2)
    if shape := call.output():
        _moments(call, *replaced(shape, axis_of(axis, len(shape)), 1))


@translates("LayerNorm", ignores=("output_mean_var",), limits=_MOMENTS)
def _layer_norm_to_onnx(t: Translation) -> Value:
    data = t.inputs[0]
    swap = list(range(t.rank(data)))  # ONNX normalises all the axes from the given one on
    axis = axis_of(t.settings.integer("axis"), len(swap))
    swap[axis], swap[-1] = swap[-1], swap[axis]
    vectors, eps = _vectors(t, 2, data.dtype), t.settings.number("eps")
    return t.permuted(t.op("LayerNormalization", t.permuted(data, swap), *vectors, axis=-1, epsilon=eps), swap)


@operator("InstanceNorm|_npx_instance_norm", defaults=pairs("eps=0.001"))
def _instance_norm(call: ShapeCall) -> None:
    _per_channel(call, 1, 2)


@translates("InstanceNorm")
def _instance_norm_to_onnx(t: Translation) -> Value:
    data = t.inputs[0]
    return t.op("InstanceNormalization", data, *_vectors(t, 2, data.dtype), epsilon=t.settings.number("eps"))


@operator(
    "GroupNorm|_npx_group_norm",
    defaults=pairs("num_groups=1 eps=1e-05 output_mean_var=False"),
    outputs=_with_moments("std"),
)
def _group_norm(call: ShapeCall) -> None:
    groups, shape = call.settings.positive("num_groups"), passed_through(call)
    if shape is None:
        return
    at_least(shape, 3)
    divided(shape[1], groups, "channels")
    _moments(call, shape[0], groups)
    # 1.x has a scale for each group and 2.0 for each channel. A graph's version can be edited, so either will do.
    size = size_at(shape_of(call, 1), 1, 0)
    if size is None or (shape[1] is not None and size not in (groups, shape[1])):
        size = shape[1] if call.version >= (2,) else groups
    call.need(2, fitted(call, 1, size))


@translates("GroupNorm", ignores=("output_mean_var",), limits=_MOMENTS)
def _group_norm_to_onnx(t: Translation) -> Value:
    data, groups = t.inputs[0], t.settings.integer("num_groups")
    gamma, beta = _vectors(t, 2, data.dtype)
    is_per_group = gamma.shape == (groups,)  # as in 1.x; 2.0 has a scale for each channel
    neutral = [t.constant(np.full(groups, value), data.dtype) for value in (1, 0)]
    grouped = t.reshape(data, [t.size(data, 0), groups, -1])
    vectors = [gamma, beta] if is_per_group else neutral
    result = t.op("InstanceNormalization", grouped, *vectors, epsilon=t.settings.number("eps"))
    result = t.reshape(result, t.sizes_of(data))
    return result if is_per_group else _scaled(t, result, gamma, beta, 1)


@operator("L2Normalization", defaults=pairs("eps=1e-10 mode=instance"))
def _l2_normalization(call: ShapeCall) -> None:
    if (shape := passed_through(call)) is not None and call.settings.text("mode") != "instance":
        at_least(shape, 3)


@translates("L2Normalization")
def _l2_normalization_to_onnx(t: Translation) -> Value:
    data = t.inputs[0]
    rank = t.rank(data)
    modes = {"instance": range(1, rank), "channel": range(1, 2), "spatial": range(2, rank)}
    axes = modes[t.settings.choice("mode", modes)]
    squares = t.op("ReduceSumSquare", data, t.constant(axes)) if axes else t.op("Mul", data, data)
    return t.op("Div", data, t.op("Sqrt", t.op("Add", squares, t.constant(t.settings.number("eps"), data.dtype))))


@operator("LRN", defaults=pairs("alpha=0.0001 beta=0.75 knorm=2"))
def _local_response(call: ShapeCall) -> None:
    passed_through(call)


@translates("LRN")
def _local_response_to_onnx(t: Translation) -> Value:
    alpha, beta, bias = map(t.settings.number, ("alpha", "beta", "knorm"))
    return t.op("LRN", t.inputs[0], size=t.settings.integer("nsize"), alpha=alpha, beta=beta, bias=bias)
