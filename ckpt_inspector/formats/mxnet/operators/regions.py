"""Pooling over regions of interest."""

from ....translation.emitting import Refusal, Value
from .lowering import Translation, translates
from .shapes import fitted, with_rank
from .sizes import divided, size_at
from .table import ShapeCall, operator, pairs


def _regions(call: ShapeCall, channels: int | None, *sizes: int, columns: int = 5) -> None:
    with_rank(call, 0, 4)
    call.give((fitted(call, 1, size_at(call.output(), 4, 0), columns)[0], channels, *sizes))


def _images(t: Translation) -> tuple[Value, Value]:
    """Each region's image, held within the batch since ONNX Runtime fails otherwise, and whether it was within."""
    given = t.cast(t.part(t.inputs[1], 0, 1), "int64")
    last = t.sizes([t.calculate("Sub", t.size(t.inputs[0], 0), 1)])
    images = t.op("Min", t.op("Max", given, t.constant(0)), last)
    return images, t.op("Unsqueeze", t.op("Equal", images, given), t.constant([2, 3]))


@operator("ROIPooling|_npx_roi_pooling")
def _roi_pooling(call: ShapeCall) -> None:
    _regions(call, with_rank(call, 0, 4)[1], *call.settings.positives("pooled_size", 2))


@translates("ROIPooling", limits="No float64.")
def _roi_pooling_to_onnx(t: Translation) -> Value:
    (data, regions), (images, is_real) = t.inputs, _images(t)
    if data.dtype == "float64":
        raise Refusal("in float64 does not run in ONNX Runtime")
    regions = t.op("Concat", t.cast(images, data.dtype), t.part(regions, 1), axis=1)
    shape, scale = t.settings.integers("pooled_size"), t.settings.number("spatial_scale")
    pooled = t.op("MaxRoiPool", data, regions, pooled_shape=shape, spatial_scale=scale)
    return t.op("Where", is_real, pooled, t.constant(0, data.dtype))


@operator("_contrib_ROIAlign", defaults=pairs("sample_ratio=-1 position_sensitive=False aligned=False"))
def _roi_align(call: ShapeCall) -> None:
    channels, (height, width) = with_rank(call, 0, 4)[1], call.settings.positives("pooled_size", 2)
    if call.settings.flag("position_sensitive"):
        channels = divided(channels, height * width, "channels")
    _regions(call, channels, height, width)


@translates("_contrib_ROIAlign", limits="Not `position_sensitive`.")
def _roi_align_to_onnx(t: Translation) -> Value:
    (data, regions), (images, is_real) = t.inputs, _images(t)
    height, width = t.settings.integers("pooled_size")
    pooled = t.op(
        "RoiAlign",
        data,
        t.part(regions, 1),
        t.reshape(images, [-1]),
        output_height=height,
        output_width=width,
        spatial_scale=t.settings.number("spatial_scale"),
        sampling_ratio=max(t.settings.integer("sample_ratio"), 0),
        coordinate_transformation_mode="half_pixel" if t.settings.flag("aligned") else "output_half_pixel",
    )
    return t.op("Where", is_real, pooled, t.constant(0, data.dtype))


@operator("_contrib_RROIAlign", defaults=pairs("sampling_ratio=-1"))
def _rotated_roi_align(call: ShapeCall) -> None:
    _regions(call, with_rank(call, 0, 4)[1], *call.settings.positives("pooled_size", 2), columns=6)


@operator("_contrib_PSROIPooling", defaults=pairs("group_size=0"))
@operator("_contrib_DeformablePSROIPooling", defaults=pairs("part_size=0 sample_per_part=1 trans_std=0 no_trans=False"))
def _position_sensitive(call: ShapeCall) -> None:
    size = call.settings.positive("pooled_size")
    _regions(call, call.settings.positive("output_dim"), size, size)
