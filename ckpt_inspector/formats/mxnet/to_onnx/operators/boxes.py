"""Anchors, box arithmetic, and pooling over regions."""

from collections.abc import Sequence

import numpy as np

from .....translation.builder import Value
from ...legacy import FIRST_RATIO_SINCE
from ..translation import Refusal, Translation, translates


def numbers(t: Translation, name: str, count: int | None = None) -> list[float]:
    """A setting that lists at least one number."""
    try:
        found = [float(item) for item in t.settings.items(name)]
    except ValueError:
        found = []
    if not found or count not in (None, len(found)):
        raise t.settings.unreadable(name)
    return found


def is_centered(t: Translation, name: str) -> bool:
    if t.settings.text(name) not in ("center", "corner"):
        raise t.settings.unreadable(name)
    return t.settings.text(name) == "center"


def columns(t: Translation, value: Value, start: int, end: int = 1 << 62, axis: int = -1) -> Value:
    return t.op("Slice", value, t.constant([start]), t.constant([end]), t.constant([axis]))


def halves(t: Translation, boxes: Value) -> list[Value]:
    """Both corners, or the center and the size."""
    return t.ops("Split", [boxes.dtype] * 2, boxes, axis=-1, num_outputs=2)


def to_corners(t: Translation, center: Value, size: Value) -> list[Value]:
    half = t.op("Mul", size, t.constant(0.5, size.dtype))
    return [t.op("Sub", center, half), t.op("Add", center, half)]


def to_center(t: Translation, low: Value, high: Value) -> list[Value]:
    return [t.op("Mul", t.op("Add", low, high), t.constant(0.5, low.dtype)), t.op("Sub", high, low)]


def corners(t: Translation, boxes: Value, *, centered: bool) -> list[Value]:
    return to_corners(t, *halves(t, boxes)) if centered else halves(t, boxes)


def clipped(t: Translation, boxes: Value) -> Value:
    if not t.settings.flag("clip"):
        return boxes
    return t.op("Clip", boxes, t.constant(0, boxes.dtype), t.constant(1, boxes.dtype))


def decoded(
    t: Translation, offsets: Value, anchors: Sequence[Value], scales: Sequence[float], limit: float = 0
) -> Value:
    """The corners of anchors (centers and sizes) that are moved and stretched. `limit` caps the stretch's logarithm."""
    center, size = anchors
    shift, stretch = halves(t, t.op("Mul", offsets, t.constant(scales, offsets.dtype)))
    if limit > 0:
        stretch = t.op("Min", stretch, t.constant(limit, offsets.dtype))
    moved = t.op("Add", t.op("Mul", shift, size), center)
    return t.op("Concat", *to_corners(t, moved, t.op("Mul", t.op("Exp", stretch), size)), axis=-1)


@translates("_contrib_box_decode")
def _box_decode(t: Translation) -> Value:
    anchors = halves(t, t.inputs[1])
    if not is_centered(t, "format"):
        anchors = to_center(t, *anchors)
    scales = [t.settings.number(f"std{index}") for index in range(4)]
    return decoded(t, t.inputs[0], anchors, scales, t.settings.number("clip"))


@translates("_contrib_box_iou")
def _box_iou(t: Translation) -> Value:
    left, right = t.inputs
    left = t.op("Unsqueeze", left, t.constant(range(-len(t.shape(right)), -1)))
    a, b = (corners(t, boxes, centered=is_centered(t, "format")) for boxes in (left, right))
    zero = t.constant(0, left.dtype)

    def area(low: Value, high: Value) -> Value:
        return t.op("ReduceProd", t.op("Max", t.op("Sub", high, low), zero), t.constant([-1]), keepdims=0)

    shared = area(t.op("Max", a[0], b[0]), t.op("Min", a[1], b[1]))
    ratio = t.op("Div", shared, t.op("Sub", t.op("Add", area(*a), area(*b)), shared))
    return t.op("Where", t.op("Greater", shared, zero, dtype="bool"), ratio, zero, dtype=left.dtype)


@translates("_contrib_MultiBoxPrior")
def _multibox_prior(t: Translation) -> Value:
    """Every size in the first ratio, then the first size in the other ratios, around each place of the input."""
    data, sizes, ratios = t.inputs[0], numbers(t, "sizes"), numbers(t, "ratios")
    steps, offsets = numbers(t, "steps", 2), numbers(t, "offsets", 2)
    if min(ratios) <= 0:
        raise t.settings.unreadable("ratios")
    if t.version < FIRST_RATIO_SINCE:
        ratios[0] = 1

    def real(values: object) -> Value:
        return t.constant(values, "float32")

    height, width = (t.cast(t.op("Squeeze", t.sizes([t.size(data, axis)])), "float32") for axis in (2, 3))

    def centers(axis: int, count: Value, mask: list[int]) -> Value:
        """Along one axis of the result (rows, columns, anchors, 4), in the coordinates that `mask` picks."""
        places = t.op("Add", t.op("Range", real(0), count, real(1)), real(offsets[axis]))
        places = t.op("Mul", places, real(steps[axis])) if min(steps) > 0 else t.op("Div", places, count)
        return t.op("Mul", t.op("Unsqueeze", places, t.constant([1 - axis, 2, 3])), real(mask))

    size = np.array([*sizes, *sizes[:1] * (len(ratios) - 1)])
    stretch = np.sqrt([*ratios[:1] * len(sizes), *ratios[1:]])
    across = t.op("Mul", real(np.outer(size * stretch / 2, [-1, 0, 1, 0])), t.op("Div", height, width))
    extents = t.op("Add", across, real(np.outer(size / stretch / 2, [0, -1, 0, 1])))
    grid = t.op("Add", centers(0, height, [0, 1, 0, 1]), centers(1, width, [1, 0, 1, 0]))
    return t.cast(clipped(t, t.reshape(t.op("Add", grid, extents), [1, -1, 4])), data.dtype)


def _images(t: Translation) -> tuple[Value, Value]:
    """Each region's image, held within the batch since ONNX Runtime fails otherwise, and whether it was within."""
    given = t.cast(columns(t, t.inputs[1], 0, 1), "int64")
    last = t.sizes([t.calculate("Sub", t.size(t.inputs[0], 0), 1)])
    images = t.op("Min", t.op("Max", given, t.constant(0)), last)
    return images, t.op("Unsqueeze", t.op("Equal", images, given, dtype="bool"), t.constant([2, 3]))


@translates("_contrib_ROIAlign", limits="Not `position_sensitive`.")
def _roi_align(t: Translation) -> Value:
    (data, regions), (images, is_real) = t.inputs, _images(t)
    height, width = t.settings.integers("pooled_size")
    pooled = t.op(
        "RoiAlign",
        data,
        columns(t, regions, 1),
        t.reshape(images, [-1]),
        output_height=height,
        output_width=width,
        spatial_scale=t.settings.number("spatial_scale"),
        sampling_ratio=max(t.settings.integer("sample_ratio"), 0),
        coordinate_transformation_mode="half_pixel" if t.settings.flag("aligned") else "output_half_pixel",
    )
    return t.op("Where", is_real, pooled, t.constant(0, data.dtype), dtype=data.dtype)


@translates("ROIPooling", limits="No float64.")
def _roi_pooling(t: Translation) -> Value:
    (data, regions), (images, is_real) = t.inputs, _images(t)
    if data.dtype == "float64":
        raise Refusal("in float64 does not run in ONNX Runtime")
    regions = t.op("Concat", t.cast(images, data.dtype), columns(t, regions, 1), axis=1)
    shape, scale = t.settings.integers("pooled_size"), t.settings.number("spatial_scale")
    pooled = t.op("MaxRoiPool", data, regions, pooled_shape=shape, spatial_scale=scale)
    return t.op("Where", is_real, pooled, t.constant(0, data.dtype), dtype=data.dtype)
