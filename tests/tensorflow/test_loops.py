"""Loops and conditions, run in ONNX Runtime, give what real TensorFlow gave."""

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.shapes import fits
from ckpt_inspector.formats.tensorflow.lowering.graph import lower
from ckpt_inspector.formats.tensorflow.schema import PROTO
from ckpt_inspector.translation.translated import described
from tests.tensorflow import loop_cases
from tests.tensorflow.test_lowerings import session_of


def lowered(case, inputs=None, graph=None, outputs=None, **options):
    meta = PROTO["MetaGraphDef"](graph_def=graph or loop_cases.graph(case))
    inputs = inputs or {name: loop_cases.OPEN[name] for name in loop_cases.feeds(case, 0)}
    return lower(case, meta, {}, inputs, outputs or loop_cases.outputs(case), {}, **options)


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


@pytest.mark.parametrize("case", ["1.15/continued", "1.15/scan", "1.15/collected", "2.22/lstm", "2.22/nested"])
def test_fixed_sizes(case):
    check(case, lowered(case, {name: array.shape for name, array in loop_cases.feeds(case, 1).items()}), [1])


def test_shapes_pass_through_a_loop():
    translated = lowered("1.15/lstm", {"x": (3, 7, 3), "lengths": (3,)}, keeps_loops=True)
    assert [value.shape for value in translated.outputs] == [(3, 7, 4), (3, 4), (3, 4)]


def layers(translated):
    return [node.op for node in translated.builder.nodes if node.op in ("Loop", "LSTM", "GRU")]


@pytest.mark.parametrize(
    ("case", "ops"),
    [
        ("1.15/stacked_lstm", ["LSTM", "GRU"]),
        ("1.15/bidirectional", ["GRU", "GRU"]),
        ("1.15/lstm_peepholes", ["Loop"]),
        ("2.15/gru_last", ["GRU"]),
        ("2.22/lstm", ["LSTM"]),
    ],
)
def test_a_plain_cell_is_the_operator_of_onnx(case, ops):
    assert layers(lowered(case)) == ops


def edited(case, name, op):
    graph = loop_cases.graph(case)
    node = next(node for node in graph.node if node.name == name)
    node.op = op
    return graph, node


@pytest.mark.parametrize(
    ("name", "op"),
    [
        ("lstm_cell/Sigmoid_1", "Tanh"),
        ("lstm_cell/Tanh_1", "Relu"),
        ("lstm_cell/add", "Sub"),
        ("GreaterEqual", "Greater"),
    ],
)
def test_a_cell_that_differs_stays_a_loop(name, op):
    assert layers(lowered("1.15/lstm", graph=edited("1.15/lstm", f"rnn/while/{name}", op)[0])) == ["Loop"]


def test_a_counted_loop_carries_only_what_is_needed():
    (loop,) = (node for node in lowered("1.15/lstm", outputs=["y1"], keeps_loops=True).builder.nodes if node.subgraphs)
    assert loop.inputs[0]
    assert len(loop.outputs) == 2


def test_an_obstacle_in_the_body_is_named():
    graph, _ = edited("1.15/lstm", "rnn/while/lstm_cell/Tanh", "Digamma")
    assert (
        described(lowered("1.15/lstm", graph=graph).obstacles)
        == "Digamma has no translation (rnn/while/lstm_cell/Tanh)"
    )


def test_a_loop_that_assigns_to_a_variable_is_refused():
    graph, tanh = edited("1.15/counted", "while/Tanh", "Tanh")
    graph.node.add(name="count", op="AssignAdd")
    tanh.input.append("^count")
    assert "changes a variable" in described(lowered("1.15/counted", graph=graph).obstacles)


def test_a_broken_frame_is_refused():
    graph, _ = edited("1.15/counted", "while/NextIteration_1", "Identity")
    assert "does not follow a node NextIteration" in described(lowered("1.15/counted", graph=graph).obstacles)


@pytest.mark.parametrize(
    "case", ["1.15/keras_gru_masked", "2.15/lstm_masked", "2.22/bidirectional_masked", "2.22/scan"]
)
def test_the_proposed_outputs_follow_the_loop(case, tmp_path):
    (tmp_path / "graph.pb").write_bytes(loop_cases.graph(case).SerializeToString())
    assert [f"{name}:0" for name in ci.load(tmp_path / "graph.pb").propose().outputs] == loop_cases.outputs(case)
