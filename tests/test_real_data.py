"""The checks of exports on the user's own data, and the layer at which an export parts from its original."""

import sys
from unittest import mock

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.formats.onnx.trying import try_edit
from ckpt_inspector.translation.model import onnx_model
from tests.small_nets import two_layers
from tests.support import ROOT, entry, interpreter

FACE = ROOT / "notebooks" / "samples" / "face"


@pytest.fixture
def net(tmp_path):
    return ci.load(two_layers(tmp_path / "net.onnx"))


def test_the_data_decides_and_the_first_layer_that_parts_is_named(net, tmp_path):
    np.savez(tmp_path / "other.npz", w0=net.array("w0") * np.array([[1], [1], [1], [2]], "f4"))
    edited = net.apply("fill-missing", source=str(tmp_path / "other.npz"), names=["w0"])
    blind = edited.export(tmp_path / "a", verify_with=sys.executable, data={"x": [[1, 2, 3, 0]]})
    assert "On the given data, its outputs agree" in blind.checked[-1] and blind.numeric_error == 0
    seeing = edited.export(tmp_path / "b", verify_with=sys.executable, data={"x": [[0, 0, 0, 1]]})
    assert "The first value that differs is 'hidden'" in seeing.checked[-1]
    assert seeing.numeric_error == pytest.approx(1)


@pytest.mark.parametrize("data", [{"z": np.ones((1, 4))}, {"x": np.ones((1, 5))}, {"x": [["a"] * 4]}])
@pytest.mark.parametrize("format", ["own", "torch-module"])
def test_bad_data_is_told_what_the_model_takes(net, tmp_path, data, format):
    with pytest.raises(ci.CheckpointError, match=r"It takes x: float32 \(\?, 4\)"):
        net.export(tmp_path / "out", format, verify_with=sys.executable, data=data)
    assert not (tmp_path / "out").exists()


def test_a_wrong_name_is_told_also_where_no_inputs_can_be_seeded(tmp_path):
    with pytest.raises(ci.CheckpointError, match=r"has image, which the model does not take\. It takes data"):
        ci.load(FACE).export(tmp_path / "out", verify_with=sys.executable, data={"image": np.ones((1, 3, 48, 48))})


def test_the_data_tells_a_shape_that_the_graph_does_not(tmp_path):
    ci.load(entry("mxnet/sparse-linear")).export(tmp_path / "m.onnx", data={"data": np.ones((5, 100))})
    assert ci.load(tmp_path / "m.onnx").graph.input_specs[0].shape == (None, 100)


def test_data_that_nothing_would_run_on_is_refused(net, tmp_path):
    with pytest.raises(ci.CheckpointError, match="nothing would run on the data"):
        net.export(tmp_path / "out", data={"x": np.ones((1, 4))})


def test_a_translation_is_checked_on_the_data(tmp_path):
    report = ci.load(FACE).export(tmp_path / "face.onnx", data={"data": np.ones((5, 3, 48, 48))})
    assert "on the given data (5, 3, 48, 48)" in " ".join(report.checked)


@pytest.mark.parametrize(
    ("fix", "options"),
    [
        ("cut-graph", {"outputs": ["active"]}),
        ("retarget-version", {"version": "1.10"}),
        ("set-input-size", {"inputs": {"x": [7, 4]}}),
    ],
)
def test_an_edit_is_tried_on_the_data(net, tmp_path, fix, options):
    np.savez(data := tmp_path / "batch.npz", x=np.ones((5, 4)))
    assert "on the given x (5, 4)" in " ".join(net.apply(fix, **options, data=data).history[-1].changes)


def test_a_refused_edit_names_the_first_value_that_differs(net, tmp_path):
    before, after = (state_of(each).contents for each in (net, ci.load(two_layers(tmp_path / "other.onnx", "Tanh"))))
    with pytest.raises(ci.CheckpointError, match=r"y would change .* The first value that differs is 'active'"):
        try_edit(before, after)


@pytest.mark.judge
@pytest.mark.parametrize(
    ("path", "env", "right", "layer"),
    [(FACE, "mx19", "PRelu", "stem_relu_output"), (entry("tensorflow/frozen_pb"), "tf1", "Tanh", "net/Tanh")],
)
def test_a_wrong_translation_is_traced_to_its_layer_by_the_real_framework(tmp_path, path, env, right, layer):
    def spoiled(translated, inputs):
        model = onnx_model(translated, inputs)
        node = next(node for node in model.proto.graph.node if node.op_type == right)
        node.op_type = "Sigmoid"
        del node.input[1:]
        return model

    ckpt = ci.load(path)
    shapes = ckpt.propose({"data": (2, 3, 48, 48)} if path == FACE else None).inputs
    random = np.random.default_rng(0)
    data = {name: random.normal(size=[size or 3 for size in shape]) for name, shape in shapes.items()}
    with (
        mock.patch("ckpt_inspector.translation.export.onnx_model", spoiled),
        pytest.raises(ci.CheckpointError, match=f"On the given data.*The first value that differs is '{layer}'"),
    ):
        ckpt.export(tmp_path / "wrong.onnx", data=data, verify_with=interpreter(env))
