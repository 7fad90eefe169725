"""Anchors, boxes and proposals."""

from collections.abc import Iterator
from random import Random

from ..case import Case, shape, some, spoiled


def cases(rng: Random) -> Iterator[Case]:
    for _ in range(10):
        batch, count, height, width = shape(rng, 4, 4)
        boxes, anchors = (batch, count, 4), (1, count, 4)
        columns = some(rng, id_index=0, coord_start=rng.randint(2, 3))
        yield Case("_contrib_box_nms", [(*shape(rng, 0, 2), rng.randint(5, 8))], columns)
        yield Case("_contrib_box_iou", [spoiled(rng, (*shape(rng, 1, 2), 4)), (*shape(rng, 1, 2), 4)])
        yield Case("_contrib_box_decode", [spoiled(rng, boxes, 0.3), anchors])
        yield Case("_contrib_box_encode", [boxes[:2], boxes[:2], boxes, spoiled(rng, (batch, 3, 4)), None, None])
        yield Case("_contrib_bipartite_matching", [shape(rng)], {"threshold": 0.5})
        priors = some(rng, sizes=[0.2, 0.4, 0.6][: rng.randint(1, 3)], ratios=(1, 2, 0.5)[: rng.randint(1, 3)])
        yield Case("_contrib_MultiBoxPrior", [shape(rng, 3, 4)], priors)
        offsets = (batch, *spoiled(rng, [count * 4]))
        yield Case("_contrib_MultiBoxDetection", [(batch, 3, count), offsets, anchors])
        yield Case("_contrib_MultiBoxTarget", [spoiled(rng, anchors), (batch, 2, 5), (batch, 3, count)])
        proposals = some(rng, rpn_post_nms_top_n=count, output_score=True)
        yield Case("_contrib_Proposal", [(1, 24, height, width), None, None], proposals)
        deltas = spoiled(rng, (batch, 48, height, width))
        yield Case("_contrib_MultiProposal", [(batch, 24, height, width), deltas, None], proposals)
