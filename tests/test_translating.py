"""What every translation shares: its inputs, outputs and constants, its opset, and the way on to PyTorch source."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from tests.mxnet.building import finding, write_model
from tests.support import ROOT, interpreter

SAMPLES = ROOT / "notebooks" / "samples"
FACE, STROKES = SAMPLES / "face", SAMPLES / "strokes"
INFERENCE = {"inputs": {"images": (4, 12, 12, 1)}, "constants": {"is_training": False}}
X = np.array([[-1, 0, 2]], "float32")


def run(file, **feeds):
    return onnxruntime.InferenceSession(file).run(None, feeds)


@pytest.fixture
def mxnet(tmp_path):
    layers = [
        ("FullyConnected", "fc", ["data", "w"], {"num_hidden": 3, "no_bias": True}),
        ("Activation", "relu", ["fc"], {"act_type": "relu"}),
        ("broadcast_mul", "scaled", ["relu", "gain"]),
        ("Custom", "mine", ["scaled"], {"op_type": "mine"}),
    ]
    return ci.load(write_model(tmp_path, layers, {"arg:w": (3, 3)}))


@pytest.fixture
def model(tmp_path):
    """ONNX with its weight in another file, which ends in two operators that PyTorch lacks."""
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["product"]),
        helper.make_node("Mul", ["product", "gain"], ["scaled"]),
        helper.make_node("Mine", ["scaled"], ["y"], domain="my"),
        helper.make_node("Yours", ["scaled"], ["z"], domain="my"),
    ]
    x, gain, y, z = map(helper.make_tensor_value_info, ["x", "gain", "y", "z"], [1] * 4, [["n", 3], [], None, None])
    graph = helper.make_graph(nodes, "g", [x, gain], [y, z], [numpy_helper.from_array(np.eye(3, dtype="f"), "w")])
    proto = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("my", 1)], ir_version=8
    )
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    return ci.load(tmp_path / "m.onnx")


def test_mxnet_is_cut_above_any_node_and_takes_constants(mxnet, tmp_path):
    report = mxnet.export(
        tmp_path / "m.onnx", inputs={"fc": (1, 3)}, outputs=["scaled", "relu"], constants={"gain": [3]}
    )
    assert [each.tolist() for each in run(report.files[0], fc=X)] == [[[0, 0, 6]], [[0, 0, 2]]]
    assert [loss.names for loss in report.lost] == [("w",)]


def test_the_inputs_come_in_the_order_given(mxnet, tmp_path):
    [file] = mxnet.export(tmp_path / "m.onnx", inputs={"gain": (1,), "data": (1, 3)}, outputs=["scaled"]).files
    assert [value.name for value in onnx.load(file).graph.input] == ["gain", "data"]


def test_a_refusal_names_the_cut(mxnet, tmp_path):
    with pytest.raises(ci.CheckpointError, match=r"Custom.*outputs=\['scaled'\]"):
        mxnet.export(tmp_path / "out", "torch-module", inputs={"data": (1, 3), "gain": (1,)})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"outputs": ["rleu"]}, "relu"),
        ({"outputs": ["relu", "relu"]}, "twice"),
        ({"outputs": [3]}, "list of names"),
        ({"outputs": ["fc"], "inputs": {"relu": (1, 3)}}, "no output depends on 'relu'"),
        ({"constants": {"w": 1}}, "cannot be fixed"),
        ({"constants": {"gain": "high"}}, "must be a number"),
        ({"constants": {"gain": 1e300}}, "cannot hold"),
        ({"constants": {"data": 1}}, "either fed or fixed"),
        ({"outputs": ["relu"], "opset": 9}, "15 to 21"),
        ({"format": "torch-module", "opset": 17}, "for a translation to ONNX"),
        ({"format": "npz", "outputs": ["relu"]}, "cut-graph first"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(mxnet, options, cause, tmp_path):
    with pytest.raises(ci.CheckpointError, match=cause):
        mxnet.export(tmp_path / "m.onnx", **{"inputs": {"data": (1, 3)}} | options)


@pytest.mark.parametrize(("opset", "ir_version"), [(15, 8), (19, 9), (21, 10)])
def test_an_older_opset_gives_the_same_numbers(opset, ir_version, tmp_path):
    answers = np.load(SAMPLES / "strokes-answers.npz")
    [file] = ci.load(STROKES).export(tmp_path / "m.onnx", **INFERENCE, outputs=["probabilities"], opset=opset).files
    assert (onnx.load(file).opset_import[0].version, onnx.load(file).ir_version) == (opset, ir_version)
    np.testing.assert_allclose(run(file, images=answers["images"])[0], answers["probabilities"], atol=1e-5)


def test_a_proposal_marks_what_has_to_be_given(mxnet):
    assert (mxnet.propose().unshaped, mxnet.propose().outputs) == (["data", "gain"], ["mine"])
    proposal = ci.load(STROKES).propose()
    assert proposal == ({"images": (None, 12, 12, 1)}, ["probabilities"], {"is_training": False})


def test_a_module_is_a_folder_and_its_losses_are_named(tmp_path):
    ckpt = ci.load(STROKES)
    report = ckpt.export(tmp_path / "out", "torch-module", **INFERENCE)
    assert report.files == [tmp_path / "out" / "model.py", tmp_path / "out" / "model.safetensors"]
    assert ci.load(report.files[1]).tensors["conv2.weight"].shape == (16, 8, 3, 3)
    assert all(name.endswith("Momentum") for loss in report.lost if loss.kind == "tensor" for name in loss.names)
    assert report.lost and ckpt.preview("torch-module", **INFERENCE).lost == report.lost
    with pytest.raises(ci.CheckpointError, match="not empty"):
        ckpt.export(tmp_path / "out", "torch-module", **INFERENCE)
    assert "Replaced" in ckpt.export(tmp_path / "out", "torch-module", **INFERENCE, overwrite=True).changes[-1]


def test_what_pytorch_lacks_is_listed_at_once_with_a_cut(model, tmp_path):
    found = finding(model, "torch-unsupported", "torch-module")
    assert found.subjects == ("y", "z") and found.fixes[0].options == {"outputs": ["scaled"]}
    with pytest.raises(ci.CheckpointError, match=r"Mine.*Yours.*outputs=\['scaled'\]"):
        model.export(tmp_path / "out", "torch-module")
    files = model.export(tmp_path / "out", "torch-module", outputs=["scaled"], constants={"gain": 2}).files
    assert (
        "def forward(self, x" in files[0].read_text()
        and "gain" not in files[0].read_text().partition("forward")[2][:60]
    )
    [weight] = ci.load(files[1]).tensors.values()
    assert weight.array().tolist() == np.eye(3).tolist()


def test_onnx_is_cut_above_any_value(model):
    request = {"inputs": {"product": (None, 3)}, "outputs": ["scaled"]}
    assert model.propose(**request).inputs == {"product": (None, 3), "gain": ()}
    assert ("w",) in [loss.names for loss in model.preview("torch-module", **request).lost]
    with pytest.raises(ci.CheckpointError, match="set-input-size"):
        model.preview("torch-module", {"x": (1, 4)})


def test_the_target_is_met_only_where_a_module_can_be_written():
    findings = ci.load(FACE).diagnose("torch-module", inputs={"data": (1, 3, 48, 48)})
    assert not [each for each in findings if each.severity == "error" or each.unchecked]
    assert "written only from" in finding(ci.load(SAMPLES / "dataparallel"), "wrong-framework", "torch-module").message


def test_the_command_line_proposes_and_asks(mxnet, tmp_path, capsys):
    assert main(["convert", mxnet.path, str(tmp_path / "m.onnx"), "--output", "scaled"]) == 2
    assert "--input gain=SHAPE" in " ".join(capsys.readouterr().err.split())
    command = ["convert", str(STROKES), str(tmp_path / "out"), "--format", "torch-module", "--json"]
    assert main([*command, "--dry-run"]) == 0
    assert json.loads(capsys.readouterr().out)["constants"] == {"is_training": False}
    assert main([*command, "--constant", "is_training=False", "--output", "logits"]) == 0
    assert "softmax" not in (tmp_path / "out" / "model.py").read_text()


@pytest.mark.judge
def test_pytorch_verifies_a_module_beside_onnx_runtime(tmp_path):
    options = {"inputs": {"data": (2, 3, 48, 48)}, "verify_with": interpreter("modern")}
    report = ci.load(FACE).export(tmp_path / "out", "torch-module", **options)
    assert "agree with the ONNX model's" in report.checked[-1] and not report.unverified
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["model.py", "model.safetensors"]


@pytest.mark.judge
def test_a_part_is_verified_against_the_same_part(mxnet, tmp_path):
    options = {"inputs": {"fc": (2, 3)}, "outputs": ["scaled"], "constants": {"gain": [3]}}
    assert "agree" in mxnet.export(tmp_path / "a.onnx", **options, verify_with=interpreter("mx19")).checked[-1]
    options = INFERENCE | {"outputs": ["features", "logits"], "verify_with": interpreter("tf1")}
    assert "agree" in ci.load(STROKES).export(tmp_path / "b.onnx", **options).checked[-1]
