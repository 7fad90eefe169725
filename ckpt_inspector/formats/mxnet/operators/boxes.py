"""Anchors, box arithmetic and proposals."""

from collections.abc import Sequence

import numpy as np

from ....core.tensor import PartialShape
from ....translation.emitting import Value
from ..legacy import FIRST_RATIO_SINCE
from ..settings import Settings
from .lowering import Translation, translates
from .shapes import fitted, passed_through, shape_of, with_rank
from .sizes import at_least, times
from .table import ShapeCall, operator, pairs

VARIANCES = "variances=(0.1,0.1,0.2,0.2)"


def _boxes(call: ShapeCall, index: int, rank: int) -> PartialShape | None:
    """An input of at least this rank, with four coordinates in its last axis."""
    if (shape := shape_of(call, index)) is None:
        return None
    at_least(shape, rank)
    return call.need(index, (*shape[:-1], 4))


def is_centered(t: Translation, name: str) -> bool:
    return t.settings.choice(name, ("center", "corner")) == "center"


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


@operator("_contrib_box_iou|_npx_box_iou", defaults=pairs("format=corner"))
def _box_iou(call: ShapeCall) -> None:
    left, right = _boxes(call, 0, 2), _boxes(call, 1, 2)
    if left and right:
        call.give((*left[:-1], *right[:-1]))


@translates("_contrib_box_iou")
def _box_iou_to_onnx(t: Translation) -> Value:
    left, right = t.inputs
    left = t.op("Unsqueeze", left, t.constant(range(-t.rank(right), -1)))
    a, b = (corners(t, boxes, centered=is_centered(t, "format")) for boxes in (left, right))
    zero = t.constant(0, left.dtype)

    def area(low: Value, high: Value) -> Value:
        return t.op("ReduceProd", t.op("Max", t.op("Sub", high, low), zero), t.constant([-1]), keepdims=0)

    shared = area(t.op("Max", a[0], b[0]), t.op("Min", a[1], b[1]))
    ratio = t.op("Div", shared, t.op("Sub", t.op("Add", area(*a), area(*b)), shared))
    return t.op("Where", t.op("Greater", shared, zero), ratio, zero)


@operator("_contrib_box_decode|_npx_box_decode", defaults=pairs("std0=1 std1=1 std2=1 std3=1 clip=-1 format=center"))
def _box_decode(call: ShapeCall) -> None:
    call.need(0, (None, None, 4))
    _boxes(call, 1, 3)
    passed_through(call)


@translates("_contrib_box_decode")
def _box_decode_to_onnx(t: Translation) -> Value:
    anchors = halves(t, t.inputs[1])
    if not is_centered(t, "format"):
        anchors = to_center(t, *anchors)
    scales = [t.settings.number(f"std{index}") for index in range(4)]
    return decoded(t, t.inputs[0], anchors, scales, t.settings.number("clip"))


@operator("_contrib_box_encode|_npx_box_encode", outputs=lambda settings: ("output0", "output1"))
def _box_encode(call: ShapeCall) -> None:
    with_rank(call, 0, 2)
    _boxes(call, 3, 3)
    for index in (0, 1):
        call.need(4 + index, (4,))  # the means and the deviations
        call.give(_boxes(call, 2, 3), index)


@operator(
    "_contrib_bipartite_matching|_npx_bipartite_matching",
    defaults=pairs("is_ascend=False topk=-1"),
    outputs=lambda settings: ("output0", "output1"),
)
def _bipartite_matching(call: ShapeCall) -> None:
    if (shape := shape_of(call)) is not None:
        at_least(shape, 2)
        call.give(shape[:-1])
        call.give((*shape[:-2], shape[-1]), 1)


@operator(
    "_contrib_MultiBoxPrior|_npx_multibox_prior",
    defaults=pairs("sizes=(1,) ratios=(1,) clip=False steps=(-1,-1) offsets=(0.5,0.5)"),
)
def _multibox_prior(call: ShapeCall) -> None:
    shape = shape_of(call) or (None,) * 4
    at_least(shape, 4)
    per_place = len(call.settings.items("sizes")) + len(call.settings.items("ratios")) - 1
    call.give((1, times(*shape[2:4], per_place), 4))


@translates("_contrib_MultiBoxPrior")
def _multibox_prior_to_onnx(t: Translation) -> Value:
    """Every size in the first ratio, then the first size in the other ratios, around each place of the input."""
    data, sizes, ratios = t.inputs[0], t.settings.numbers("sizes"), t.settings.numbers("ratios")
    steps, offsets = t.settings.numbers("steps", 2), t.settings.numbers("offsets", 2)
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


@operator(
    "_contrib_MultiBoxTarget|_npx_multibox_target",
    defaults=pairs(
        "overlap_threshold=0.5 ignore_label=-1 negative_mining_ratio=-1 negative_mining_thresh=0.5 "
        f"minimum_negative_samples=0 {VARIANCES}"
    ),
    outputs=lambda settings: ("loc_target", "loc_mask", "cls_target"),
)
def _multibox_target(call: ShapeCall) -> None:
    anchors, batch = fitted(call, 0, 1, None, 4)[1], with_rank(call, 1, 3)[0]
    anchors = fitted(call, 2, None, None, anchors)[2]
    for index, size in enumerate((times(anchors, 4), times(anchors, 4), anchors)):
        call.give((batch, size), index)


def _proposal_outputs(settings: Settings) -> Sequence[str]:
    return ("output", "score") if settings.flag("output_score") else ("output",)


@operator(
    "_contrib_Proposal",
    "_contrib_MultiProposal",
    defaults=pairs(
        "rpn_pre_nms_top_n=6000 rpn_post_nms_top_n=300 threshold=0.7 rpn_min_size=16 scales=(4,8,16,32) "
        "ratios=(0.5,1,2) feature_stride=16 output_score=False iou_loss=False"
    ),
    outputs=_proposal_outputs,
)
def _proposal(call: ShapeCall) -> None:
    batch, scores, *space = with_rank(call, 0, 4)
    call.need(1, (batch, times(scores, 2), *space))
    call.need(2, (batch, 3))
    count = times(
        call.settings.positive("rpn_post_nms_top_n"), batch if call.node.op == "_contrib_MultiProposal" else 1
    )
    call.give((count, 5))
    call.give((count, 1), 1)
