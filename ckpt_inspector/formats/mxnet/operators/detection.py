"""Anchors, boxes and proposals."""

from collections.abc import Sequence

from ....core.tensor import PartialShape
from .layers import at_least, fitted, known, pairs, passed_through, positive, times, with_rank
from .table import Call, Settings, ShapeError, operator

_VARIANCES = "variances=(0.1,0.1,0.2,0.2)"


def _boxes(call: Call, index: int, rank: int) -> PartialShape | None:
    """An input of at least this rank, with four coordinates in its last axis."""
    if (shape := known(call, index)) is None:
        return None
    at_least(shape, rank)
    return call.need(index, (*shape[:-1], 4))


@operator(
    "_contrib_box_nms|_contrib_box_non_maximum_suppression|_npx_box_nms",
    defaults=pairs(
        "overlap_thresh=0.5 valid_thresh=0 topk=-1 coord_start=2 score_index=1 id_index=-1 background_id=-1 "
        "force_suppress=False in_format=corner out_format=corner"
    ),
    outputs=lambda settings: ("output0",),
)
def _box_nms(call: Call) -> None:
    if (shape := passed_through(call)) is None:
        return
    at_least(shape, 2)
    start, score, label = map(call.settings.integer, ("coord_start", "score_index", "id_index"))
    columns = max(start + 4, score + 1, label + 1, 5 if label < 0 else 6)
    if shape[-1] is not None and shape[-1] < columns:
        raise ShapeError(f"it needs {columns} values for each box")


@operator("_contrib_box_iou|_npx_box_iou", defaults=pairs("format=corner"))
def _box_iou(call: Call) -> None:
    left, right = _boxes(call, 0, 2), _boxes(call, 1, 2)
    if left and right:
        call.give((*left[:-1], *right[:-1]))


@operator("_contrib_box_decode|_npx_box_decode", defaults=pairs("std0=1 std1=1 std2=1 std3=1 clip=-1 format=center"))
def _box_decode(call: Call) -> None:
    call.need(0, (None, None, 4))
    _boxes(call, 1, 3)
    passed_through(call)


@operator("_contrib_box_encode|_npx_box_encode", outputs=lambda settings: ("output0", "output1"))
def _box_encode(call: Call) -> None:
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
def _bipartite_matching(call: Call) -> None:
    if (shape := known(call, 0)) is not None:
        at_least(shape, 2)
        call.give(shape[:-1])
        call.give((*shape[:-2], shape[-1]), 1)


@operator(
    "_contrib_MultiBoxPrior|_npx_multibox_prior",
    defaults=pairs("sizes=(1,) ratios=(1,) clip=False steps=(-1,-1) offsets=(0.5,0.5)"),
)
def _multibox_prior(call: Call) -> None:
    shape = known(call, 0) or (None,) * 4
    at_least(shape, 4)
    per_place = len(call.settings.items("sizes")) + len(call.settings.items("ratios")) - 1
    call.give((1, times(*shape[2:4], per_place), 4))


@operator(
    "_contrib_MultiBoxDetection|_npx_multibox_detection",
    defaults=pairs(
        f"clip=True threshold=0.01 background_id=0 nms_threshold=0.5 force_suppress=False {_VARIANCES} nms_topk=-1"
    ),
)
def _multibox_detection(call: Call) -> None:
    batch, _, anchors = with_rank(call, 0, 3)
    anchors = fitted(call, 2, None, anchors, 4)[1]
    call.need(1, (None, times(anchors, 4)))
    call.give((batch, anchors, 6))


@operator(
    "_contrib_MultiBoxTarget|_npx_multibox_target",
    defaults=pairs(
        "overlap_threshold=0.5 ignore_label=-1 negative_mining_ratio=-1 negative_mining_thresh=0.5 "
        f"minimum_negative_samples=0 {_VARIANCES}"
    ),
    outputs=lambda settings: ("loc_target", "loc_mask", "cls_target"),
)
def _multibox_target(call: Call) -> None:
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
def _proposal(call: Call) -> None:
    batch, scores, *space = with_rank(call, 0, 4)
    call.need(1, (batch, times(scores, 2), *space))
    call.need(2, (batch, 3))
    count = times(positive(call, "rpn_post_nms_top_n"), batch if call.node.op == "_contrib_MultiProposal" else 1)
    call.give((count, 5))
    call.give((count, 1), 1)
