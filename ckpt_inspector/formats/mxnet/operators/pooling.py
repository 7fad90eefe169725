"""Pooling, over windows, whole images and regions of interest."""

from .layers import divided, fitted, known, pairs, positive, positives, size_at, with_rank
from .table import Call, ShapeError, operator
from .windows import Layout, windows

_POOLING_V1 = pairs("kernel=() pool_type=max global_pool=False pooling_convention=valid stride=() pad=()")
POOLING = _POOLING_V1 | pairs("cudnn_off=False p_value=None count_include_pad=None layout=None output_size=None")


@operator("Pooling|_npx_pooling", defaults=POOLING)
@operator("Pooling_v1", defaults=_POOLING_V1)
def pooling(call: Call) -> None:
    settings = call.settings
    if settings.flag("global_pool") or settings.is_set("output_size"):
        if (shape := known(call, 0) or call.output()) is None:
            return
        if not 3 <= len(shape) <= 5:
            raise ShapeError("it needs 3 to 5 dimensions")
        layout = Layout.of(settings, len(shape))
        sizes = [1 if settings.flag("global_pool") else None] * (len(shape) - 2)
    else:
        axes, convention = windows(settings), settings.text("pooling_convention")
        layout = Layout.of(settings, len(axes) + 2)
        space = layout.data(call)[2:]
        sizes = [axis.steps(size, rounds_up=convention == "full") for axis, size in zip(axes, space, strict=True)]
        if convention == "same":
            if len(axes) > 1 or axes[0].pad:
                raise ShapeError("the convention 'same' is for one axis without padding")
            sizes = [None if space[0] is None else -(-space[0] // axes[0].stride)]
    resized(call, layout, *sizes)


def resized(call: Call, layout: Layout, *sizes: int | None) -> None:
    """The output has the input's batch and channels, and these sizes."""
    call.give(layout.own(*layout.data(call)[:2], *sizes))
    layout.need(call, 0, *layout.standard(call.output())[:2], *(None for _ in sizes))


@operator("_contrib_AdaptiveAvgPooling2D", defaults=POOLING)
def _adaptive(call: Call) -> None:
    sizes = call.settings.integers("output_size")
    height, width = (sizes * 2)[:2] if len(sizes) in (1, 2) else (1, 1)
    resized(call, Layout(4, is_channels_last=False), height, width)


def _regions(call: Call, channels: int | None, *sizes: int, columns: int = 5) -> None:
    with_rank(call, 0, 4)
    call.give((fitted(call, 1, size_at(call.output(), 4, 0), columns)[0], channels, *sizes))


@operator("ROIPooling|_npx_roi_pooling")
def _roi_pooling(call: Call) -> None:
    _regions(call, with_rank(call, 0, 4)[1], *positives(call, "pooled_size", 2))


@operator("_contrib_ROIAlign", defaults=pairs("sample_ratio=-1 position_sensitive=False aligned=False"))
def _roi_align(call: Call) -> None:
    channels, (height, width) = with_rank(call, 0, 4)[1], positives(call, "pooled_size", 2)
    if call.settings.flag("position_sensitive"):
        channels = divided(channels, height * width, "channels")
    _regions(call, channels, height, width)


@operator("_contrib_RROIAlign", defaults=pairs("sampling_ratio=-1"))
def _rotated_roi_align(call: Call) -> None:
    _regions(call, with_rank(call, 0, 4)[1], *positives(call, "pooled_size", 2), columns=6)


@operator("_contrib_PSROIPooling", defaults=pairs("group_size=0"))
@operator("_contrib_DeformablePSROIPooling", defaults=pairs("part_size=0 sample_per_part=1 trans_std=0 no_trans=False"))
def _position_sensitive(call: Call) -> None:
    size = positive(call, "pooled_size")
    _regions(call, positive(call, "output_dim"), size, size)
