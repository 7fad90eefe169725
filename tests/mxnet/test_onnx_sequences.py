"""Recurrent, attention and ordering operators in ONNX."""

from itertools import product

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import ExportError
from tests.mxnet.onnx_cases import Case, assert_like_mxnet, write_case

GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


def rnn_case(mode, layers=1, directions=1, state_outputs=False, **settings):
    features, hidden = 5, 3
    columns = features + (layers - 1) * directions * hidden + layers * (hidden + 2)
    flat = np.random.default_rng(0).normal(0, 0.5, directions * GATES[mode] * hidden * columns).astype("float32")
    states = [(layers * directions, 2, hidden)] * (2 if mode == "lstm" else 1)
    settings |= {"mode": mode, "num_layers": layers, "state_size": hidden, "p": 0.5}
    settings |= {"bidirectional": directions == 2, "state_outputs": state_outputs}
    outputs = 1 + state_outputs * len(states)
    return Case("RNN", settings, [(4, 2, features), flat, *states], weights=1, outputs=outputs, dynamic=(0,))


def recurrent_cases():
    for mode, (layers, directions, state_outputs) in product(GATES, [(1, 1, False), (2, 1, True), (3, 2, True)]):
        yield rnn_case(mode, layers, directions, state_outputs)
    yield Case("_rnn_param_concat", {"dim": 0, "num_args": 3}, [(6,), (4,), (2,)], weights=1)
    for op, settings in [("SequenceMask", {"value": -2}), ("SequenceLast", {}), ("SequenceReverse", {})]:
        for axis, shape in [(0, (4, 3, 2)), (0, (4, 3, 2, 2)), (1, (3, 4, 2)), (1, (3, 4))]:
            if axis == 0 or op != "SequenceReverse":
                along = settings | {"axis": axis}
                lengths = np.array([2, 4, 1], "float32")
                yield Case(op, along, [shape], dynamic=(0, 1))
                yield Case(op, along | {"use_sequence_length": True}, [shape, lengths], dynamic=(0, 1))


def attention_cases():
    for heads, batch in [(1, 1), (3, 2)]:
        width, matrices = heads * 4, heads * batch
        for name, inputs in {
            "selfatt_qk": [(5, batch, 3 * width)],
            "selfatt_valatt": [(5, batch, 3 * width), (matrices, 5, 5)],
            "encdec_qk": [(5, batch, width), (7, batch, 2 * width)],
            "encdec_valatt": [(7, batch, 2 * width), (matrices, 5, 7)],
        }.items():
            yield Case(f"_contrib_interleaved_matmul_{name}", {"heads": heads}, inputs, dynamic=(0, 1))


def ordering_cases():
    spread = [{}, {"axis": 0, "is_ascend": True}, {"axis": -2, "is_ascend": False}, {"axis": None}]
    for settings, k, dtype in zip(spread, [1, 2, 0, 5], ["float32", "int32", "float64", "float32"], strict=True):
        yield Case("sort", settings, [(3, 4, 5)], dynamic=(0, 2))
        yield Case("argsort", settings | {"dtype": dtype}, [(3, 4, 5)], dynamic=(0, 2))
        for kind in ("value", "indices", "mask", "both"):
            chosen = settings | {"k": k, "ret_typ": kind, "dtype": dtype}
            yield Case("topk", chosen, [(3, 4, 5)], outputs=1 + (kind == "both"), dynamic=(0, 2))


def cases():
    yield from recurrent_cases()
    yield from attention_cases()
    yield from ordering_cases()


@pytest.mark.judge
def test_operators_compute_what_mxnet_does(tmp_path):
    assert_like_mxnet(cases(), tmp_path)


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (rnn_case("lstm", lstm_state_clip_min=-1, lstm_state_clip_max=1), "lstm_state_clip_min=-1"),
        (Case("SequenceReverse", {"axis": 1}, [(2, 3, 4)]), "axis=1"),
        (Case("topk", {"ret_typ": "all"}, [(2, 3)]), "ret_typ"),
    ],
)
def test_a_setting_with_no_translation_is_refused(tmp_path, case, cause):
    feed = write_case(case, tmp_path / "case", np.random.default_rng(0))
    checkpoint = ci.load(tmp_path / "case" / "model-symbol.json")
    with pytest.raises(ExportError, match=cause):
        checkpoint.export(tmp_path / "model.onnx", inputs={name: array.shape for name, array in feed.items()})
