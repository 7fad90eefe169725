"""Operators that resize, pad or crop images."""

from functools import reduce

from .....translation.builder import Value
from ..translation import Refusal, Size, Translation, translates

# What each mode adds before it rounds down to an even size, and after.
_PARITY = {"to_even_down": (0, 0), "to_even_up": (1, 0), "to_odd_down": (-1, 1), "to_odd_up": (0, 1)}
_NEAREST = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}


def _resize(t: Translation, data: Value, sizes: list[Size], attributes: dict[str, str]) -> Value:
    shape = t.sizes([t.size(data, 0), t.size(data, 1), *sizes])
    return t.op("Resize", data, None, None, shape, **attributes)


@translates("_contrib_BilinearResize2D", ignores=("mode", "height", "width", "scale_height", "scale_width"))
def _bilinear_resize(t: Translation) -> Value:
    """The ignored settings only decide the size, which is often inferred already."""
    inferred = t.shapes[0] or (None,) * 4
    sizes = [inferred[axis] or _new_size(t, axis, side) for axis, side in ((2, "height"), (3, "width"))]
    coordinates = "align_corners" if t.settings.flag("align_corners") else "pytorch_half_pixel"
    return _resize(t, t.inputs[0], sizes, {"mode": "linear", "coordinate_transformation_mode": coordinates})


def _new_size(t: Translation, axis: int, side: str) -> Size:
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


@translates("UpSampling", ignores=("num_filter", "multi_input_mode"))  # each kind reads its own
def _upsampling(t: Translation) -> Value:
    scale, kind = t.settings.integer("scale"), t.settings.text("sample_type")
    if kind == "bilinear":  # a learned deconvolution, which only starts out as bilinear
        kernel, groups = [2 * scale - scale % 2] * 2, t.settings.integer("num_filter")
        pads = [scale // 2] * 4
        return t.op("ConvTranspose", *t.inputs, kernel_shape=kernel, strides=[scale] * 2, pads=pads, group=groups)
    if kind != "nearest":
        raise t.settings.unreadable("sample_type")
    first, *others = t.inputs
    parts = [t.op("Resize", first, None, t.constant([1, 1, scale, scale], "float32"), **_NEAREST)]
    if not others:
        return parts[0]
    sizes = [t.calculate("Mul", t.size(first, axis), scale) for axis in (2, 3)]
    parts += [_resize(t, other, sizes, _NEAREST) for other in others]
    if t.settings.text("multi_input_mode") == "concat":
        return t.op("Concat", *parts, axis=1)
    return reduce(lambda total, part: t.op("Add", total, part), parts)


@translates("Pad")
def _pad(t: Translation) -> Value:
    data, widths, mode = t.inputs[0], t.settings.integers("pad_width"), t.settings.text("mode")
    if mode not in ("constant", "edge", "reflect"):
        raise t.settings.unreadable("mode")
    filler = t.constant(t.settings.number("constant_value"), data.dtype)
    return t.op("Pad", data, t.constant(widths[::2] + widths[1::2]), filler if mode == "constant" else None, mode=mode)


@translates("Crop", ignores=("h_w", "offset"))  # a second input overrides the one, and center_crop the other
def _crop(t: Translation) -> Value:
    data, axes = t.inputs[0], (2, 3)
    sizes = [t.size(t.inputs[1], axis) for axis in axes] if len(t.inputs) > 1 else t.settings.integers("h_w")
    starts: list[Size] = list(t.settings.integers("offset"))
    if t.settings.flag("center_crop"):
        starts = [t.calculate("Div", t.calculate("Sub", t.size(data, a), sizes[a - 2]), 2) for a in axes]
    if len(starts) != 2:
        raise Refusal("needs an offset for the height and one for the width")
    ends = [t.calculate("Add", start, size) for start, size in zip(starts, sizes, strict=True)]
    return t.op("Slice", data, t.sizes(starts), t.sizes(ends), t.constant(axes))
