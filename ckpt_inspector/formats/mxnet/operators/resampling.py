"""Operators that resize or warp images."""

import math
from functools import partial, reduce

import numpy as np

from ....translation.emitting import Size, Value
from .convolution import scattered_sums
from .lowering import Translation, translates
from .pooling import resized
from .shapes import fitted, shape_of, with_rank
from .sizes import first_known, size_at, times, total
from .table import ShapeCall, ShapeError, operator, pairs
from .windows import AxisOrder

_IMAGES = AxisOrder(4, is_channels_last=False)


# What each mode adds before it rounds down to an even size, and after.
_PARITY = {"to_even_down": (0, 0), "to_even_up": (1, 0), "to_odd_down": (-1, 1), "to_odd_up": (0, 1)}


_NEAREST = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}


def _resize(t: Translation, data: Value, sizes: list[Size], attributes: dict[str, str]) -> Value:
    shape = t.sizes([t.size(data, 0), t.size(data, 1), *sizes])
    return t.op("Resize", data, None, None, shape, **attributes)


@operator(
    "_contrib_BilinearResize2D",
    defaults=pairs("height=1 width=1 scale_height=None scale_width=None mode=size align_corners=True"),
)
def _bilinear_resize(call: ShapeCall) -> None:
    height, width = with_rank(call, 0, 4)[2:]
    if call.settings.text("mode") == "like":
        resized(call, _IMAGES, *(size_at(shape_of(call, 1), 4, axis) for axis in (2, 3)))
    else:
        resized(call, _IMAGES, _new_size(call, "height", height), _new_size(call, "width", width))


def _new_size(call: ShapeCall, side: str, size: int | None) -> int | None:
    settings, mode = call.settings, call.settings.text("mode")
    if mode == "size" and not settings.is_set("scale_height"):  # which decides for the width too
        return settings.integer(side)
    if size is None:
        return None
    if mode in _PARITY:
        before, after = _PARITY[mode]
        return (size + before) // 2 * 2 + after
    if mode not in ("size", "odd_scale"):
        raise settings.unreadable("mode")
    scale = settings.number(f"scale_{side}")
    if not math.isfinite(scale) or abs(scale) > 1e9:
        raise settings.unreadable(f"scale_{side}")
    kept = size % 2 if mode == "odd_scale" else 0
    return int(np.float32(scale) * np.float32(size - kept)) + kept  # in MXNet's precision, which decides the rounding


@translates("_contrib_BilinearResize2D", ignores=("mode", "height", "width", "scale_height", "scale_width"))
def _bilinear_resize_to_onnx(t: Translation) -> Value:
    """The ignored settings only decide the size, which is often inferred already."""
    inferred = t.shapes[0] or (None,) * 4
    sizes = [inferred[axis] or _size_at_run_time(t, axis, side) for axis, side in ((2, "height"), (3, "width"))]
    coordinates = "align_corners" if t.settings.flag("align_corners") else "pytorch_half_pixel"
    return _resize(t, t.inputs[0], sizes, {"mode": "linear", "coordinate_transformation_mode": coordinates})


def _size_at_run_time(t: Translation, axis: int, side: str) -> Size:
    mode = t.settings.text("mode")
    if mode == "like":
        return t.size(t.inputs[-1], axis)
    size = t.size(t.inputs[0], axis)
    if mode in _PARITY:
        before, after = _PARITY[mode]
        return t.calculate("Add", _even(t, t.calculate("Add", size, before)), after)
    if mode not in ("size", "odd_scale"):
        raise t.settings.unreadable("mode")
    part = _even(t, size) if mode == "odd_scale" else size
    scale = t.constant(t.settings.number(f"scale_{side}"), "float32")  # MXNet's precision decides the rounding
    scaled = t.cast(t.op("Mul", t.cast(t.sizes([part]), "float32"), scale), "int64")
    return t.calculate("Add", scaled, t.calculate("Sub", size, part)) if mode == "odd_scale" else scaled


def _even(t: Translation, size: Size) -> Size:
    return t.calculate("Mul", t.calculate("Div", size, 2), 2)


def _upsampling_cost(call: ShapeCall) -> int | None:
    return 0 if call.settings.text("sample_type") == "nearest" else scattered_sums(call)


@operator(
    "UpSampling", defaults=pairs("num_filter=0 multi_input_mode=concat workspace=512"), multiply_adds=_upsampling_cost
)
def _upsampling(call: ShapeCall) -> None:
    scale = call.settings.positive("scale")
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
            call.give((batch, total([shape[1] for shape in shapes]), *sizes))
            return
        channels = first_known(*(shape[1] for shape in shapes))
        for index in range(len(shapes)):
            call.need(index, (None, channels, None, None))
    resized(call, _IMAGES, *sizes)


@translates("UpSampling", ignores=("num_filter", "multi_input_mode"))  # each kind reads its own
def _upsampling_to_onnx(t: Translation) -> Value:
    scale, kind = t.settings.integer("scale"), t.settings.choice("sample_type", ("bilinear", "nearest"))
    if kind == "bilinear":  # a learned deconvolution, which only starts out as bilinear
        kernel, groups = [2 * scale - scale % 2] * 2, t.settings.integer("num_filter")
        pads = [scale // 2] * 4
        return t.op("ConvTranspose", *t.inputs, kernel_shape=kernel, strides=[scale] * 2, pads=pads, group=groups)
    first, *others = t.inputs
    parts = [t.op("Resize", first, None, t.constant([1, 1, scale, scale], "float32"), **_NEAREST)]
    if not others:
        return parts[0]
    sizes = [t.calculate("Mul", t.size(first, axis), scale) for axis in (2, 3)]
    parts += [_resize(t, other, sizes, _NEAREST) for other in others]
    if t.settings.text("multi_input_mode") == "concat":
        return t.op("Concat", *parts, axis=1)
    return reduce(partial(t.op, "Add"), parts)


@operator("BilinearSampler", defaults=pairs("cudnn_off=None"))
def _bilinear_sampler(call: ShapeCall) -> None:
    resized(call, _IMAGES, *fitted(call, 1, with_rank(call, 0, 4)[0], 2, None, None)[2:])


@operator("GridGenerator", defaults=pairs("target_shape=(0,0)"))
def _grid_generator(call: ShapeCall) -> None:
    if call.settings.text("transform_type") == "affine":
        call.give((fitted(call, 0, None, 6)[0], 2, *call.settings.positives("target_shape", 2)))
    else:
        call.give(fitted(call, 0, None, 2, None, None))


@operator("SpatialTransformer", defaults=pairs("target_shape=(0,0) cudnn_off=None"))
def _spatial_transformer(call: ShapeCall) -> None:
    call.need(1, (None, 6))
    resized(call, _IMAGES, *call.settings.positives("target_shape", 2))
