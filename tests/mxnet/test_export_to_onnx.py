"""The export as a whole. The operators are compared with MXNet in test_onnx_*.py."""

from importlib import import_module
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.cli import main
from ckpt_inspector.editing.repairing import verdict_on
from ckpt_inspector.exporting import translating
from ckpt_inspector.formats.mxnet.operators import all_operators
from ckpt_inspector.formats.mxnet.operators.lowering import all_translators
from ckpt_inspector.translation import streaming
from scripts import onnx_operators
from tests.mxnet.building import finding, write_model
from tests.support import ROOT, interpreter

FACE = ROOT / "notebooks" / "samples" / "face"
INPUTS = {"data": (1, 3, 48, 48)}


def assert_scores_like_mxnet(file, batch=1):
    images = np.load(FACE / "image.npy").astype("float32").repeat(batch, axis=0)
    [scores] = onnxruntime.InferenceSession(file).run(None, {"data": images})
    np.testing.assert_allclose(scores, np.load(FACE / "mxnet-scores.npy").repeat(batch, axis=0), atol=1e-5)


def test_a_face_model_gives_the_scores_that_mxnet_gave(tmp_path):
    report = ci.load(FACE).export(tmp_path / "face.onnx", inputs=INPUTS)
    assert report.files == [tmp_path / "face.onnx"]
    assert_scores_like_mxnet(report.files[0])
    assert "fix_gamma" in " ".join(report.changes)
    assert [word in " ".join(report.checked) for word in ("checker", "ONNX Runtime", "No framework")] == [True] * 3


@pytest.mark.parametrize(("size", "label"), [("batch", "batch"), (None, "data_0")])
def test_a_name_or_none_is_a_dynamic_size(size, label, tmp_path):
    [file] = ci.load(FACE).export(tmp_path / "face.onnx", inputs={"data": (size, 3, 48, 48)}).files
    [data] = onnx.load(file).graph.input
    assert data.type.tensor_type.shape.dim[0].dim_param == label
    assert_scores_like_mxnet(file, batch=3)


def test_a_label_stays_an_input_only_if_it_is_named(tmp_path):
    inputs = {"data": ("batch", 3, 48, 48), "softmax_label": ("batch",)}
    [file] = ci.load(FACE).export(tmp_path / "face.onnx", inputs=inputs).files
    assert [value.name for value in onnx.load(file).graph.input] == ["data", "softmax_label"]


def test_large_weights_go_beside_the_model(tmp_path, monkeypatch):
    [whole] = ci.load(FACE).export(tmp_path / "whole.onnx", inputs=INPUTS).files
    monkeypatch.setattr(streaming, "MOST_MESSAGE_BYTES", whole.stat().st_size - 1000)
    files = ci.load(FACE).export(tmp_path / "face.onnx", inputs=INPUTS).files
    assert [file.name for file in files] == ["face.onnx", "face.onnx.data"]
    assert_scores_like_mxnet(files[0])


@pytest.mark.parametrize("opset", [None, 17])
def test_a_large_model_is_checked_in_pieces(opset, tmp_path, monkeypatch):
    monkeypatch.setattr(translating, "MOST_LOADED_BYTES", 0)
    monkeypatch.delattr("onnxruntime.InferenceSession")
    report = ci.load(FACE).export(tmp_path / "face.onnx", inputs=INPUTS, opset=opset)
    assert "ran it once, a few nodes at a time, on seeded" in str(report)


def test_what_fails_in_pieces_is_checked_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(translating, "MOST_LOADED_BYTES", 0)
    monkeypatch.setattr("ckpt_inspector.formats.onnx.stages.Stages.stream", lambda *arguments: ())
    assert "ran it once on seeded" in str(ci.load(FACE).export(tmp_path / "face.onnx", inputs=INPUTS))


def test_the_command_line_converts(tmp_path):
    assert main(["convert", str(FACE), str(tmp_path / "face.onnx"), "--input", "data=?,3,48,48"]) == 0
    assert_scores_like_mxnet(tmp_path / "face.onnx", batch=2)


@pytest.mark.parametrize(
    ("inputs", "cause"), [({"image": (1, 3)}, "no input 'image'"), ({"data": (1, 5, 48, 48)}, "stem")]
)
def test_inputs_that_do_not_suit_are_refused(inputs, cause, tmp_path):
    with pytest.raises(ci.CheckpointError, match=cause):
        ci.load(FACE).export(tmp_path / "face.onnx", inputs=inputs)
    assert list(tmp_path.iterdir()) == []


def test_every_obstacle_is_named_at_once_and_can_be_cut_off(tmp_path):
    layers = [
        ("Activation", "relu", ["data"], {"act_type": "relu"}),
        ("Custom", "mine", ["relu"], {"op_type": "mine"}),
        ("Activation", "odd", ["relu"], {"act_type": "relu", "leak": 2}),
        ("Correlation", "last", ["mine", "odd"]),
    ]
    ckpt, inputs = ci.load(write_model(tmp_path, layers)), {"data": (2, 3)}
    found = finding(ckpt, "onnx-unsupported", "onnx", inputs=inputs)
    assert found.subjects == ("mine", "odd", "last") and "leak=2" in found.message
    with pytest.raises(ci.CheckpointError, match=r"Custom.*leak=2"):
        ckpt.export(tmp_path / "m.onnx", inputs=inputs)
    [file] = ckpt.apply(found.fixes[0]).export(tmp_path / "m.onnx", inputs=inputs).files
    data = np.array([[-1, 0, 2]] * 2, "float32")
    assert onnxruntime.InferenceSession(file).run(None, {"data": data})[0].tolist() == [[0, 0, 2]] * 2


def test_every_translated_operator_has_cases_for_mxnet_to_judge():
    modules = [import_module(f"tests.mxnet.{path.stem}") for path in Path(__file__).parent.glob("test_onnx_*.py")]
    assert len(all_translators()) > 100
    assert (
        set(all_translators()) - {all_operators()[case.op].name for module in modules for case in module.cases()}
        == set()
    )


def test_the_operator_table_is_current():
    assert onnx_operators.PAGE.read_text(encoding="utf-8") == onnx_operators.page(), "run: make reference"


def outputs_of(path, feed, tmp_path):
    ci.load(path).export(tmp_path / "m.onnx", inputs={"data": feed.shape})
    return onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"data": feed})


@pytest.mark.parametrize("op", ["log1p", "expm1"])
def test_small_inputs_survive(op, tmp_path):
    feed = np.array([0, 1e-30, -3e-8, 1e-7, 2e-5, -0.4, 0.6, -0.999, 80, np.inf], "float32")
    [found] = outputs_of(write_model(tmp_path, [(op, "node", ["data"])]), feed, tmp_path)
    np.testing.assert_allclose(found, getattr(np, op)(feed), rtol=1e-6)


@pytest.mark.parametrize(("version", "box"), [(10401, [0.4, 0.4, 0.6, 0.6]), (10500, [0.3, 0.45, 0.7, 0.55])])
def test_anchors_are_those_of_the_release_that_wrote_the_graph(version, box, tmp_path):
    layers = [("_contrib_MultiBoxPrior", "anchors", ["data"], {"sizes": (0.2,), "ratios": (4,)})]
    [found] = outputs_of(write_model(tmp_path, layers, version=version), np.ones((1, 1, 1, 1), "float32"), tmp_path)
    np.testing.assert_allclose(found.ravel(), box, rtol=1e-6)


def test_an_output_for_training_is_cut_off(tmp_path):
    path = write_model(tmp_path, [("LeakyReLU", "act", ["data"], {"act_type": "rrelu"})])
    path.write_text(path.read_text().replace('"heads": [[1, 0, 0]]', '"heads": [[1, 0, 0], [1, 1, 0]]'))
    (fix,) = finding(ci.load(path), "onnx-unsupported", "onnx", inputs={"data": (2,)}).fixes
    assert fix.options == {"outputs": ["act"]}
    assert verdict_on(state_of(ci.load(path).apply(fix)), "onnx").errors == 0


def test_the_weights_that_the_graph_does_not_use_are_named(tmp_path):
    layers = [("FullyConnected", "fc", ["data", "w"], {"num_hidden": 2, "no_bias": True})]
    ckpt, inputs = ci.load(write_model(tmp_path, layers, {"arg:w": (2, 3), "arg:spare": (1,)})), {"data": (1, 3)}
    lost = ckpt.export(tmp_path / "m.onnx", inputs=inputs).lost
    assert [loss.names for loss in lost] == [("spare",)]
    assert ckpt.preview("onnx", inputs).lost == lost


@pytest.mark.judge
@pytest.mark.parametrize("env", ["mx14", "mx19"])
def test_an_mxnet_with_no_kernel_for_a_type_has_not_refused_it(env, tmp_path):
    layers = [("FullyConnected", "fc", ["data", "w"], {"num_hidden": 2, "no_bias": True})]
    ckpt = ci.load(write_model(tmp_path, layers, {"arg:w": (2, 3)}))
    options = {"inputs": {"data": (1, 3)}, "verify_with": interpreter(env)}
    assert "agree" in str(ckpt.export(tmp_path / "same", **options).checked)
    assert "cannot run them" in str(ckpt.apply("cast", dtype="float16").export(tmp_path / "half", **options).checked)
