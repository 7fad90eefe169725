"""Non-maximum suppression, with MXNet's outputs of fixed size. Boxes are rows in tensors of (batch, boxes, columns)."""

import numpy as np

from ....translation.emitting import Refusal, Size, Value
from .boxes import VARIANCES, clipped, corners, decoded, halves, is_centered, to_center, to_corners
from .lowering import Translation, translates
from .shapes import fitted, passed_through, with_rank
from .sizes import at_least, times
from .table import ShapeCall, ShapeError, operator, pairs


def _column(t: Translation, rows: Value, index: int) -> Value:
    return t.op("Gather", rows, t.constant(index), axis=2)


def _or_blank(t: Translation, condition: Value, value: Value) -> Value:
    return t.op("Where", condition, value, t.constant(-1, value.dtype))


def _exceeds(t: Translation, value: Value, limit: float) -> Value:
    return t.op("Greater", value, t.constant(limit, value.dtype))


def _at_most(t: Translation, size: Size, limit: int) -> Size:
    """A limit below 1 is none."""
    if limit < 1:
        return size
    return min(size, limit) if isinstance(size, int) else t.op("Min", size, t.constant([limit]))


def _best(t: Translation, rows: Value, keys: Value, count: Size) -> tuple[Value, Value]:
    """The rows with the largest keys, and those keys. Ties keep their order, as in MXNet."""
    keys, order = t.ops("TopK", [keys.dtype, "int64"], keys, t.sizes([count]), axis=1)
    return t.op("GatherND", rows, t.op("Unsqueeze", order, t.constant([2])), batch_dims=1), keys


def _packed(t: Translation, rows: Value, is_kept: Value, count: Size) -> Value:
    """The kept rows move to the front, and -1 fills the rest."""
    rows, flags = _best(t, rows, t.cast(is_kept, "float32"), count)
    return _or_blank(t, t.op("Unsqueeze", t.cast(flags, "bool"), t.constant([2])), rows)


def _padded(t: Translation, rows: Value, count: Size, total: Size) -> Value:
    return t.op("Pad", rows, t.sizes([0, 0, 0, 0, t.calculate("Sub", total, count), 0]), t.constant(-1, rows.dtype))


def _survivors(t: Translation, boxes: list[Value], classes: Value | None, is_valid: Value, overlap: float) -> Value:
    """Which valid boxes no earlier survivor of their class overlaps by more than `overlap`."""
    low, high = (t.cast(corner, "float32") for corner in boxes)
    proper = t.op("Concat", low, t.op("Max", low, high), axis=2)  # ONNX would turn an inverted box around
    grid, second = t.op("Shape", is_valid), t.constant([1])
    count = t.op("Gather", grid, t.constant(1))
    ranks = t.cast(t.op("Range", count, t.constant(0), t.constant(-1)), "float32")
    competes = t.op("Unsqueeze", is_valid, second)
    if classes is not None:  # ONNX wants a row of scores for each class
        classes = t.cast(classes, "int64")
        present = t.op("Unsqueeze", t.op("Unique", classes), second)
        competes = t.op("And", competes, t.op("Equal", t.op("Unsqueeze", classes, second), present))
    limits = t.op("Gather", grid, second), t.constant([overlap], "float32"), t.constant([0], "float32")
    chosen = t.op("NonMaxSuppression", proper, _or_blank(t, competes, ranks), *limits)
    places = t.op("Gather", chosen, t.constant([0, 2]), axis=1)
    marks = t.op("Expand", t.constant(True, "bool"), t.op("Shape", places, end=1))
    return t.op("ScatterND", t.op("Expand", t.constant(False, "bool"), grid), places, marks)


def _reformatted(t: Translation, rows: Value, start: int, *, centered: bool) -> Value:
    """In the other format. MXNet takes any box whose first coordinate is negative for a blank, and leaves it."""
    boxes = t.part(rows, start, start + 4)
    other = t.op("Concat", *(to_corners if centered else to_center)(t, *halves(t, boxes)), axis=2)
    is_blank = t.op("Less", t.part(boxes, 0, 1), t.constant(0, rows.dtype))
    boxes = t.op("Where", is_blank, boxes, other)
    return t.op("Concat", t.part(rows, 0, start), boxes, t.part(rows, start + 4), axis=2)


@operator(
    "_contrib_box_nms|_contrib_box_non_maximum_suppression|_npx_box_nms",
    defaults=pairs(
        "overlap_thresh=0.5 valid_thresh=0 topk=-1 coord_start=2 score_index=1 id_index=-1 background_id=-1 "
        "force_suppress=False in_format=corner out_format=corner"
    ),
    outputs=lambda settings: ("output0",),
)
def _box_nms(call: ShapeCall) -> None:
    if (shape := passed_through(call)) is None:
        return
    at_least(shape, 2)
    start, score, label = map(call.settings.integer, ("coord_start", "score_index", "id_index"))
    columns = max(start + 4, score + 1, label + 1, 5 if label < 0 else 6)
    if shape[-1] is not None and shape[-1] < columns:
        raise ShapeError(f"it needs {columns} values for each box")


@translates("_contrib_box_nms", limits="`overlap_thresh` cannot be negative.")
def _box_nms_to_onnx(t: Translation) -> Value:
    data, settings = t.inputs[0], t.settings
    start, score, label = map(settings.integer, ("coord_start", "score_index", "id_index"))
    overlap, least, background = map(settings.number, ("overlap_thresh", "valid_thresh", "background_id"))
    centered, ends_centered = is_centered(t, "in_format"), is_centered(t, "out_format")
    is_by_class = not settings.flag("force_suppress") and label >= 0
    if settings.integer("topk") == 0:
        return data
    if overlap < 0:
        raise Refusal("has no translation for a negative overlap_thresh")
    total = t.size(data, -2)
    count = _at_most(t, total, settings.integer("topk"))
    rows = t.reshape(data, [-1, total, t.size(data, -1)])

    scores = _column(t, rows, score)
    is_valid = _exceeds(t, scores, least)
    if label >= 0:
        is_background = t.op("Equal", _column(t, rows, label), t.constant(background, data.dtype))
        is_valid = t.op("And", is_valid, t.op("Not", is_background))
    keys = t.op("Where", is_valid, scores, t.constant(-np.inf, data.dtype))
    rows, keys = _best(t, rows, keys, count)

    boxes = corners(t, t.part(rows, start, start + 4), centered=centered)
    classes = _column(t, rows, label) if is_by_class else None
    rows = _packed(t, rows, _survivors(t, boxes, classes, _exceeds(t, keys, least), min(overlap, 1)), count)
    if centered != ends_centered:
        rows = _reformatted(t, rows, start, centered=centered)
    return t.reshape(_padded(t, rows, count, total), t.sizes_of(data))


@operator(
    "_contrib_MultiBoxDetection|_npx_multibox_detection",
    defaults=pairs(
        f"clip=True threshold=0.01 background_id=0 nms_threshold=0.5 force_suppress=False {VARIANCES} nms_topk=-1"
    ),
)
def _multibox_detection(call: ShapeCall) -> None:
    batch, _, anchors = with_rank(call, 0, 3)
    anchors = fitted(call, 2, None, anchors, 4)[1]
    call.need(1, (None, times(anchors, 4)))
    call.give((batch, anchors, 6))


@translates("_contrib_MultiBoxDetection", ignores=("background_id",))  # MXNet always takes class 0 for it
def _multibox_detection_to_onnx(t: Translation) -> Value:
    """Only the first `nms_topk` rows are sorted. Those after them, and those suppressed, lose only their class."""
    total, overlap = t.size(t.inputs[0], 2), t.settings.number("nms_threshold")
    count, is_forced = _at_most(t, total, t.settings.integer("nms_topk")), t.settings.flag("force_suppress")
    rows = _detections(t, total)
    if not 0 < overlap <= 1:
        return rows
    best, scores = _best(t, rows, _column(t, rows, 1), count)
    just_below = float(np.nextafter(np.float32(overlap), np.float32(0)))  # here an equal overlap suppresses too
    boxes, classes = halves(t, t.part(best, 2)), _column(t, best, 0)
    is_kept = _survivors(t, boxes, None if is_forced else classes, _exceeds(t, scores, -1), just_below)
    classes = _padded(t, t.unsqueeze(_or_blank(t, is_kept, classes), [2]), count, total)
    rest = t.op("Slice", rows, t.sizes([count]), t.sizes([total]), t.constant([1]))
    return t.op("Concat", classes, t.part(t.op("Concat", best, rest, axis=1), 1), axis=2)


def _detections(t: Translation, count: Size) -> Value:
    """Rows of class, score and corners for the anchors whose best class reaches the threshold, in their order."""
    probabilities, offsets, anchors = t.inputs
    foreground = t.part(probabilities, 1, axis=1)
    scores = t.op("ReduceMax", foreground, t.constant([1]), keepdims=0)
    classes = t.cast(t.op("ArgMax", foreground, axis=1, keepdims=0), scores.dtype)
    centers = to_center(t, *halves(t, anchors))
    boxes = clipped(t, decoded(t, t.reshape(offsets, [-1, count, 4]), centers, t.settings.numbers("variances", 4)))
    rows = t.op("Concat", *(t.op("Unsqueeze", part, t.constant([2])) for part in (classes, scores)), boxes, axis=2)
    reaches = t.op("GreaterOrEqual", scores, t.constant(t.settings.number("threshold"), scores.dtype))
    return _packed(t, rows, t.op("And", reaches, _exceeds(t, scores, -1)), count)
