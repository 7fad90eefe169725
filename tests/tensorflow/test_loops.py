"""Loops and conditions, run in ONNX Runtime, give what real TensorFlow gave."""

import numpy as np
import pytest

from ckpt_inspector.core.shapes import fits
from ckpt_inspector.formats.tensorflow.lowering.graph import lower
from ckpt_inspector.formats.tensorflow.schema import PROTO
from ckpt_inspector.translation.translated import described
from tests.tensorflow import loop_cases
from tests.tensorflow.test_lowerings import session_of


def lowered(case, inputs=None, graph=None, outputs=None):
    meta = PROTO["MetaGraphDef"](graph_def=graph or loop_cases.graph(case))
    inputs = inputs or {name: loop_cases.OPEN[name] for name in loop_cases.feeds(case, 0)}
    return lower(case, meta, {}, inputs, outputs or loop_cases.outputs(case), {})


def check(case, translated, runs):
    assert not translated.obstacles, described(translated.obstacles)
    session = session_of(translated)
    for run in runs:
        results = session.run(None, loop_cases.feeds(case, run))
        for value, result, want in zip(translated.outputs, results, loop_cases.results(case, run), strict=True):
            np.testing.assert_allclose(result, want, rtol=1e-5, atol=1e-5, strict=True)
            assert value.shape is not None and fits(want.shape, value.shape)


@pytest.mark.parametrize("case", loop_cases.cases())
def test_one_export_serves_every_batch_size_and_length(case):
    check(case, lowered(case), loop_cases.RUNS)


@pytest.mark.parametrize("case", loop_cases.cases())
def test_fixed_sizes(case):
    check(case, lowered(case, {name: array.shape for name, array in loop_cases.feeds(case, 1).items()}), [1])
