"""Layers that normalise their input, and so keep its shape."""

from collections.abc import Callable, Sequence

from .layers import at_least, divided, fitted, known, pairs, passed_through, positive, replaced, size_at
from .table import Call, Settings, axis_of, operator

_BATCH_NORM_V1 = pairs("eps=0.001 momentum=0.9 fix_gamma=True use_global_stats=False output_mean_var=False")
BATCH_NORM = _BATCH_NORM_V1 | pairs("axis=1 cudnn_off=False min_calib_range=None max_calib_range=None")


def _with_moments(spread: str) -> Callable[[Settings], Sequence[str]]:
    return lambda settings: ("output", "mean", spread) if settings.flag("output_mean_var") else ("output",)


def _per_channel(call: Call, axis: int, vectors: int) -> int | None:
    """The inputs after the first have a value for each place along an axis. Returns that axis's size."""
    shape = passed_through(call)
    size = None if shape is None else shape[axis_of(axis, len(shape))]
    if size is None:
        # The vectors vote, so that a single wrong one is the one blamed.
        sizes = [found for index in range(vectors) if (found := size_at(known(call, index + 1), 1, 0)) is not None]
        size = max(sizes, key=sizes.count, default=None)
        if shape is not None:
            call.give(call.need(0, replaced(shape, axis % len(shape), size)))
    for index in range(vectors):
        call.need(index + 1, (size,))
    return size


def _moments(call: Call, *shape: int | None) -> None:
    if call.settings.flag("output_mean_var"):
        call.give(shape, 1)
        call.give(shape, 2)


def batch_norm_inputs(call: Call) -> int | None:
    return _per_channel(call, call.settings.integer("axis") if call.settings.is_set("axis") else 1, 4)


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
def _batch_norm(call: Call) -> None:
    _moments(call, batch_norm_inputs(call))


@operator(
    "LayerNorm|_npx_layer_norm", defaults=pairs("axis=-1 eps=1e-05 output_mean_var=False"), outputs=_with_moments("std")
)
def _layer_norm(call: Call) -> None:
    axis = call.settings.integer("axis")
    _per_channel(call, axis, 2)
    if shape := call.output():
        _moments(call, *replaced(shape, axis_of(axis, len(shape)), 1))


@operator("InstanceNorm|_npx_instance_norm", defaults=pairs("eps=0.001"))
def _instance_norm(call: Call) -> None:
    _per_channel(call, 1, 2)


@operator(
    "GroupNorm|_npx_group_norm",
    defaults=pairs("num_groups=1 eps=1e-05 output_mean_var=False"),
    outputs=_with_moments("std"),
)
def _group_norm(call: Call) -> None:
    groups, shape = positive(call, "num_groups"), passed_through(call)
    if shape is None:
        return
    at_least(shape, 3)
    divided(shape[1], groups, "channels")
    _moments(call, shape[0], groups)
    # 1.x has a scale for each group and 2.0 for each channel. A graph's version can be edited, so either will do.
    size = size_at(known(call, 1), 1, 0)
    if size is None or (shape[1] is not None and size not in (groups, shape[1])):
        size = shape[1] if call.version >= (2,) else groups
    call.need(2, fitted(call, 1, size))


@operator("L2Normalization", defaults=pairs("eps=1e-10 mode=instance"))
def _l2_normalization(call: Call) -> None:
    if (shape := passed_through(call)) is not None and call.settings.text("mode") != "instance":
        at_least(shape, 3)


@operator("LRN", defaults=pairs("alpha=0.0001 beta=0.75 knorm=2"))
def _local_response(call: Call) -> None:
    passed_through(call)
