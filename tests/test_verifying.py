"""`verify_with`: the user's own framework loads an export."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from ckpt_inspector.core.rules import Edit
from ckpt_inspector.editing.state import State
from ckpt_inspector.formats.mxnet.operators.lowering import all_translators
from tests.support import ROOT, entry, interpreter

FACE = ROOT / "notebooks" / "samples" / "face"
INPUTS = {"data": (None, 3, 48, 48)}


def test_without_it_the_report_says_so(tmp_path):
    assert "No framework has checked" in ci.load(FACE).export(tmp_path / "out").checked[-1]


def test_what_is_no_program_is_refused(tmp_path):
    with pytest.raises(ci.CheckpointError, match="no-python: this is no program"):
        ci.load(FACE).export(tmp_path / "out", verify_with=tmp_path / "no-python")


def test_a_python_without_the_framework_leaves_nothing_behind(tmp_path):
    with pytest.raises(ci.CheckpointError, match="No module named 'mxnet'"):
        ci.load(FACE).export(tmp_path / "out", verify_with=sys.executable)
    assert list(tmp_path.iterdir()) == []


def test_an_onnx_file_is_compared_with_its_original(tmp_path):
    report = ci.load(entry("onnx/onnx_external_data")).export(tmp_path / "out", verify_with=sys.executable)
    assert "agree with the original's" in report.checked[-1]


def test_other_outputs_after_a_guess_are_reported_and_no_failure(tmp_path):
    [file] = ci.load(FACE).export(tmp_path / "face.onnx", inputs=INPUTS).files
    ckpt = ci.load(file)
    zeros = {name: np.zeros(tensor.shape, "float32") for name, tensor in ckpt.tensors.items() if name == "fc7_weight"}
    np.savez(tmp_path / "zeros.npz", **zeros)
    edited = ckpt.apply("fill-missing", source=str(tmp_path / "zeros.npz"), names=list(zeros))
    assert "differ from the original's" in edited.export(tmp_path / "out", verify_with=sys.executable).checked[-1]


@pytest.mark.judge
@pytest.mark.parametrize("name", ["out", "face.onnx"])
def test_mxnet_compares_the_outputs(name, tmp_path):
    report = ci.load(FACE).export(tmp_path / name, inputs=INPUTS, verify_with=interpreter("mx19"))
    assert "agree with the original's" in report.checked[-1] and "MXNet 1.9.1" in report.checked[-1]


@pytest.mark.judge
def test_a_translation_with_wrong_numbers_is_discarded(tmp_path, monkeypatch):
    rule = all_translators()["_mul_scalar"]
    monkeypatch.setitem(all_translators(), "_mul_scalar", replace(rule, rule=lambda t: t.op("Neg", rule.rule(t))))
    with pytest.raises(ci.CheckpointError, match=r"discarded.*differ from the original's"):
        ci.load(FACE).export(tmp_path / "face.onnx", inputs=INPUTS, verify_with=interpreter("mx19"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.judge
@pytest.mark.parametrize(
    ("case", "env", "said"),
    [
        ("tensorflow/tf1_adam_ema", "tf1", "agree with the original's"),
        ("tensorflow/savedmodel_tf2", "tf2", "loaded the SavedModel"),
        ("tvm/graph-executor", "tvm", "loaded 3 tensors"),
        ("torch/torch_zip_dataparallel", "modern", "weights_only=True"),
        ("safetensors/safetensors_sharded", "modern", "opened 9 tensors"),
    ],
)
def test_each_framework_loads_its_export(case, env, said, tmp_path):
    assert said in " ".join(ci.load(entry(case)).export(tmp_path / "out", verify_with=interpreter(env)).checked)


def test_a_verification_says_when_it_compared_nothing(tmp_path):
    [file] = ci.load(FACE).export(tmp_path / "face.onnx", inputs={"data": (None, 3, 48, 48)}).files
    report = ci.load(file).export(tmp_path / "face.npz", verify_with=sys.executable)
    assert report.checked[-1].startswith("Only loading was verified: no outputs were compared")
    assert not report.unverified


def test_a_translation_whose_numbers_were_not_compared_is_unverified(tmp_path, capsys):
    """This Python has ONNX Runtime, and no MXNet to run the original."""
    arguments = [str(FACE), str(tmp_path / "face.onnx"), "--input", "data=1,3,48,48", "--verify-with", sys.executable]
    assert main(["convert", *arguments]) == 1
    assert "Not verified: no outputs were compared" in capsys.readouterr().out and (tmp_path / "face.onnx").exists()


@pytest.mark.parametrize(("safety", "is_discarded"), [("safe", True), ("review", False)])
def test_outputs_must_agree_if_the_occurrence_was_safe(safety, is_discarded, tmp_path):
    [file] = ci.load(FACE).export(tmp_path / "face.onnx", inputs=INPUTS).files
    ckpt = ci.load(file)
    remedy = replace(
        ckpt.remedies["drop"], edit=lambda contents, **_: Edit(contents.with_values(zeros), ["Zeroed it."])
    )
    zeros = ci.load({"fc7_weight": np.zeros(ckpt.tensors["fc7_weight"].shape, "float32")}).tensors
    with mock.patch.object(State, "remedies", {"drop": remedy}):
        edited = ckpt.apply(ci.Fix("drop", {}, safety))
    assert edited.history[0].safety == safety
    with pytest.raises(ci.CheckpointError, match="discarded") if is_discarded else nullcontext():
        edited.export(tmp_path / "out", verify_with=sys.executable)
    assert (tmp_path / "out").exists() != is_discarded


@pytest.mark.judge
def test_an_edited_translation_says_what_it_was_compared_with(tmp_path):
    rounded = ci.load(FACE).apply("cast", dtype="float16").apply("cast", dtype="float32")
    report = rounded.export(tmp_path / "face.onnx", inputs=INPUTS, verify_with=interpreter("mx19"))
    assert "agree with the edited model's" in report.checked[-1]


@pytest.mark.judge
def test_a_label_that_the_translation_removed_is_not_fed_to_it(tmp_path):
    ckpt = ci.load(entry("mxnet/module-epochs"))
    shapes = ckpt.shapes({"data": (4, 1, 8, 8)})
    inputs = {name: shapes[name] for name in ckpt.graph.inputs}
    assert "softmax_label" in inputs
    assert "agree" in ckpt.export(tmp_path / "m.onnx", inputs=inputs, verify_with=interpreter("mx19")).checked[-1]
