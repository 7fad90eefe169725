"""`verify_with`: the user's own framework loads an export."""

import sys
from dataclasses import replace

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.formats.mxnet.to_onnx import operators  # noqa: F401 - registers the translations
from ckpt_inspector.formats.mxnet.to_onnx.translation import TRANSLATORS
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
    rule = TRANSLATORS["_mul_scalar"]
    monkeypatch.setitem(TRANSLATORS, "_mul_scalar", replace(rule, rule=lambda t: t.op("Neg", rule.rule(t))))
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
