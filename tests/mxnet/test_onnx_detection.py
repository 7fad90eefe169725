"""Detection post-processing in ONNX. Scores are well separated or exactly equal, so their order is not in doubt."""

from itertools import product

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import ExportError
from tests.mxnet.onnx_cases import Case, assert_like_mxnet, write_case


def boxes(rng, *shape):
    """Crowded corners. Some start below zero and some are inverted."""
    low = rng.uniform(-0.05, 0.3, (*shape, 2))
    return np.concatenate([low, low + rng.uniform(-0.05, 0.7, low.shape)], -1).astype("float32")


def scores(rng, *shape):
    return rng.permutation(np.linspace(0, 1, np.prod(shape), dtype="float32")).reshape(shape)


def detections(rng, *shape):
    return np.concatenate(
        [rng.integers(-1, 3, (*shape, 1)), scores(rng, *shape, 1) - 0.1, boxes(rng, *shape)], -1, dtype="float32"
    )


def nms_cases(rng):
    spread = [
        {},
        {"id_index": 0, "overlap_thresh": 0.2},
        {"id_index": 0, "overlap_thresh": 0.3, "topk": 12, "valid_thresh": 0.3, "background_id": 1},
        {"id_index": 0, "overlap_thresh": 0, "force_suppress": True, "topk": 100},
        {"id_index": 0, "valid_thresh": 2},
        {"overlap_thresh": 1.5, "valid_thresh": -1},
        {"topk": 0},
        {"in_format": "center", "overlap_thresh": 0.3},
        {"out_format": "center", "topk": 20},
        {"in_format": "center", "out_format": "center"},
    ]
    for settings, shape in zip(spread, [(30,), (3, 40), (2, 2, 30), (1, 25), (2, 30)] * 2, strict=True):
        yield Case("_contrib_box_nms", settings, [detections(rng, *shape)], dynamic=range(len(shape)))
    moved = {"coord_start": 0, "id_index": 4, "score_index": 5, "out_format": "center", "overlap_thresh": 0.2}
    yield Case("_contrib_box_nms", moved, [np.roll(detections(rng, 2, 30), 4, -1)], dynamic=(0,))
    tied = detections(rng, 2, 60)
    tied[..., 1] = tied[..., 1].round(1)
    yield Case("_contrib_box_nms", {"id_index": 0, "topk": 25}, [tied])


def multibox_cases(rng):
    for settings in [
        {},
        {"sizes": (0.2, 0.5), "ratios": (1, 2, 0.5), "clip": True},
        {"sizes": (0.3, 0.4, 0.9), "ratios": (2, 3), "steps": (0.1, 0.2), "offsets": (0.25, 1)},
    ]:
        yield Case("_contrib_MultiBoxPrior", settings, [(2, 3, 4, 7)], dynamic=(0, 2, 3))
    for settings in [
        {},
        {"threshold": 0.8, "nms_threshold": 0.2, "nms_topk": 8, "clip": False},
        {"threshold": 0.9, "nms_topk": 30, "force_suppress": True, "nms_threshold": 0.3},
        {"threshold": 0.7, "nms_threshold": 0, "variances": (0.2, 0.1, 0.3, 0.4), "background_id": 2},
        {"threshold": 2, "nms_topk": 400},
    ]:
        inputs = [scores(rng, 2, 4, 40), (2, 160), boxes(rng, 1, 40)]
        yield Case("_contrib_MultiBoxDetection", settings, inputs, dynamic=(0, 2))
    half_covered = np.array([[[0, 0, 1, 1], [0, 0, 1, 0.5]]], "float32")
    yield Case("_contrib_MultiBoxDetection", {}, [scores(rng, 1, 2, 2) + 1, np.zeros((1, 8), "float32"), half_covered])


def box_cases(rng):
    for layout in ("corner", "center"):
        for settings in [{}, {"std0": 0.1, "std1": 0.2, "std2": 0.3, "std3": 0.4, "clip": 0.1}]:
            inputs = [(2, 9, 4), boxes(rng, 1, 9)]
            yield Case("_contrib_box_decode", settings | {"format": layout}, inputs, dynamic=(0,))
        for left, right in [((8,), (9,)), ((2, 5), (3, 4))]:
            yield Case("_contrib_box_iou", {"format": layout}, [boxes(rng, *left), boxes(rng, *right)], dynamic=(0,))


def region_cases(rng):
    low = rng.uniform(-4, 14, (12, 2))
    regions = np.column_stack([rng.integers(0, 2, 12), low, low + rng.uniform(0.3, 14, low.shape)]).astype("float32")
    for size, scale in [((2, 3), 0.5), ((7, 7), 1)]:
        settings = {"pooled_size": size, "spatial_scale": scale}
        for ratio, aligned in product((-1, 2), (False, True)):
            sampling = settings | {"sample_ratio": ratio, "aligned": aligned}
            yield Case("_contrib_ROIAlign", sampling, [(2, 3, 10, 12), regions], dynamic=(0, 2, 3))
        odd = np.array([[-1, 0, 0, 5, 5], [2, 0, 0, 5, 5], [1, 1, 2.5, 5, 8.5], [0, 9, 9, 2, 2]], "float32")
        yield Case("ROIPooling", settings, [(2, 3, 10, 12), np.concatenate([regions, odd])], dynamic=(0, 2, 3))


def cases():
    rng = np.random.default_rng(0)
    for family in (nms_cases, multibox_cases, box_cases, region_cases):
        yield from family(rng)


@pytest.mark.judge
def test_operators_compute_what_mxnet_does(tmp_path):
    assert_like_mxnet(cases(), tmp_path)


SENSITIVE = {"pooled_size": (2, 2), "spatial_scale": 1, "position_sensitive": True}


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (Case("_contrib_box_nms", {"overlap_thresh": -1}, [(5, 6)]), "negative overlap_thresh"),
        (Case("_contrib_box_nms", {"in_format": "polar"}, [(5, 6)]), "in_format"),
        (Case("_contrib_MultiBoxPrior", {"steps": "(a, b)"}, [(1, 2, 3, 3)]), "steps"),
        (Case("_contrib_ROIAlign", SENSITIVE, [(1, 4, 6, 6), (2, 5)]), "position_sensitive"),
    ],
)
def test_a_setting_with_no_translation_is_refused(tmp_path, case, cause):
    feed = write_case(case, tmp_path / "case", np.random.default_rng(0))
    checkpoint = ci.load(tmp_path / "case" / "model-symbol.json")
    with pytest.raises(ExportError, match=cause):
        checkpoint.export(tmp_path / "model.onnx", inputs={name: array.shape for name, array in feed.items()})
