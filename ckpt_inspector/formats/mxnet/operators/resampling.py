"""Operators that resize or warp images."""

import math

import numpy as np

from .convolution import scattered_sums
from .layers import first_known, fitted, known, pairs, positive, positives, size_at, times, with_rank
from .pooling import resized
from .table import Call, ShapeError, operator
from .windows import Layout

_IMAGES = Layout(4, is_channels_last=False)

# What each mode adds to an even size, and to an odd one.
_PARITY = {"to_even_down": (0, -1), "to_even_up": (0, 1), "to_odd_down": (-1, 0), "to_odd_up": (1, 0)}


@operator(
    "_contrib_BilinearResize2D",
    defaults=pairs("height=1 width=1 scale_height=None scale_width=None mode=size align_corners=True"),
)
def _bilinear_resize(call: Call) -> None:
    height, width = with_rank(call, 0, 4)[2:]
    if call.settings.text("mode") == "like":
        resized(call, _IMAGES, *(size_at(known(call, 1), 4, axis) for axis in (2, 3)))
    else:
        resized(call, _IMAGES, _new_size(call, "height", height), _new_size(call, "width", width))


def _new_size(call: Call, side: str, size: int | None) -> int | None:
    settings, mode = call.settings, call.settings.text("mode")
    if mode == "size" and not settings.is_set("scale_height"):  # which decides for the width too
        return settings.integer(side)
    if size is None:
        return None
    if mode in _PARITY:
        return size + _PARITY[mode][size % 2]
    if mode not in ("size", "odd_scale"):
        raise settings.unreadable("mode")
    scale = settings.number(f"scale_{side}")
    if not math.isfinite(scale) or abs(scale) > 1e9:
        raise settings.unreadable(f"scale_{side}")
    kept = size % 2 if mode == "odd_scale" else 0
    return int(np.float32(scale) * np.float32(size - kept)) + kept  # in MXNet's precision, which decides the rounding


def _upsampling_cost(call: Call) -> int | None:
    return 0 if call.settings.text("sample_type") == "nearest" else scattered_sums(call)


@operator(
    "UpSampling", defaults=pairs("num_filter=0 multi_input_mode=concat workspace=512"), multiply_adds=_upsampling_cost
)
def _upsampling(call: Call) -> None:
    scale = positive(call, "scale")
    batch, channels, *space = with_rank(call, 0, 4)
    sizes = [times(size, scale) for size in space]
    if call.settings.text("sample_type") == "bilinear":
        kernel = 2 * scale - scale % 2
        call.need(0, (None, fitted(call, 1, channels, 1, kernel, kernel)[0], None, None))
    elif len(call.node.inputs) > 1:
        shapes = [with_rank(call, index, 4) for index in range(len(call.node.inputs))]
        for size, wanted in (pair for shape in shapes for pair in zip(shape[2:], sizes, strict=True)):
            if size and wanted and wanted % size:
                raise ShapeError(f"a size of {size} cannot be scaled to {wanted}")
        if call.settings.text("multi_input_mode") == "concat":
            counts = [shape[1] for shape in shapes if shape[1] is not None]
            call.give((batch, sum(counts) if len(counts) == len(shapes) else None, *sizes))
            return
        channels = first_known(*(shape[1] for shape in shapes))
        for index in range(len(shapes)):
            call.need(index, (None, channels, None, None))
    resized(call, _IMAGES, *sizes)


@operator("BilinearSampler", defaults=pairs("cudnn_off=None"))
def _bilinear_sampler(call: Call) -> None:
    resized(call, _IMAGES, *fitted(call, 1, with_rank(call, 0, 4)[0], 2, None, None)[2:])


@operator("GridGenerator", defaults=pairs("target_shape=(0,0)"))
def _grid_generator(call: Call) -> None:
    if call.settings.text("transform_type") == "affine":
        call.give((fitted(call, 0, None, 6)[0], 2, *positives(call, "target_shape", 2)))
    else:
        call.give(fitted(call, 0, None, 2, None, None))


@operator("SpatialTransformer", defaults=pairs("target_shape=(0,0) cudnn_off=None"))
def _spatial_transformer(call: Call) -> None:
    call.need(1, (None, 6))
    resized(call, _IMAGES, *positives(call, "target_shape", 2))
