"""The errors of real loaders, each with the file that it was raised for.

real_errors.json has tracebacks of PyTorch, Lightning, safetensors, Transformers, Diffusers, onnx, ONNX Runtime and
Keras 2 and 3, without the caller's frames.
The texts of llama.cpp are written after the messages in its source.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.diagnosis.explaining import ADVICE
from ckpt_inspector.formats.torch.complaints import load_state_dict
from tests.support import entry

SAMPLES = Path(__file__).with_name("samples")
REAL = json.loads(SAMPLES.with_name("real_errors.json").read_text(encoding="utf-8"))


def first(file, error):
    return ci.load(SAMPLES / file).diagnose(error=error)[0]


@pytest.mark.parametrize("case", REAL, ids=[case["code"] for case in REAL])
def test_a_real_error_is_explained(case):
    found = first(case["file"], case["error"])
    assert (found.code, found.explains_error) == (case["code"], True)


@pytest.mark.parametrize("advice", ADVICE, ids=[each.code for each in ADVICE])
def test_advice_is_given_with_no_file(advice):
    assert all(advice.explanation in ci.explain(symptom.example)[0].message for symptom in advice.symptoms)


def test_advice_blames_the_environment_and_names_the_file_in_its_call():
    found = first("m.onnx", "AssertionError: Torch not compiled with CUDA enabled")
    assert found.severity == "warning" and "comes from the environment, not from m.onnx" in found.message
    assert "'m.onnx'" in found.snippet


@pytest.mark.parametrize(
    ("file", "error", "weights"),
    [
        ("state.pt", "KeyError: 'state_dict'", "stored"),
        ("train.pt", "KeyError: 'state_dict'", "stored['model']"),
        ("list.pt", "Expected state_dict to be dict-like, got <class 'list'>.", "stored[0]"),
        ("module.pt", "TypeError: 'Sequential' object is not subscriptable", "stored.state_dict()"),
    ],
)
def test_the_right_call_reaches_the_weights(file, error, weights):
    assert first(file, error).snippet.endswith(f"model.load_state_dict({weights})\n")


def test_a_key_that_the_file_has_is_not_blamed():
    found = first("train.pt", "KeyError: 'model'")
    assert not found.explains_error and "cannot tell" in found.message


@pytest.mark.parametrize(("end", "lists_all"), [(".", True), ("", True), (', "c.wei', False), (", ...", False)])
def test_a_list_of_keys_that_is_cut_does_not_list_all(end, lists_all):
    complaint = load_state_dict.read(f'Missing key(s) in state_dict: "a", "b"{end}')
    assert (complaint.missing, complaint.lists_all) == (("a", "b"), lists_all)


def test_only_the_statistics_that_instance_norm_refuses_are_dropped(tmp_path):
    names = ["in.weight", "in.running_mean", "in.running_var", "bn.running_mean", "bn.running_var"]
    ckpt = saved(tmp_path, dict.fromkeys(names, (4,)))
    error = 'Unexpected running stats buffer(s) "in.running_mean" and "in.running_var" for InstanceNorm2d'
    fixed = ckpt.apply(ckpt.diagnose(error=error)[0].fixes[0])
    assert set(fixed.tensors) == {"in.weight", "bn.running_mean", "bn.running_var"}


def saved(folder, shapes):
    np.savez(folder / "m.npz", **{key: np.ones(shape, "f4") for key, shape in shapes.items()})
    ci.load(folder / "m.npz").export(folder / "m.safetensors")
    return ci.load(folder / "m.safetensors")


def test_ungathered_weights_are_the_cause_and_are_not_offered_to_be_dropped(tmp_path):
    ckpt = saved(tmp_path, {"a.weight": (0,), "b.weight": (0,), "b.bias": (2,)})
    assert [(f.code, f.severity) for f in ckpt.diagnose()] == [("empty-weights", "error")]
    error = (
        "size mismatch for a.weight: copying a param with shape torch.Size([0]) from checkpoint, the shape in "
        "current model is torch.Size([2, 8])."
    )
    found = ckpt.diagnose(error=error)[0]
    assert (found.code, found.fixes) == ("empty-weights", ())


def test_a_layer_that_was_pruned_away_is_sound(tmp_path):
    assert not saved(tmp_path, {"conv.weight": (0, 3), "bn.weight": (0,), "bn.bias": (0,)}).diagnose()


def test_a_suffix_that_misleads_is_an_error_only_for_torch():
    ckpt = ci.load(SAMPLES / "safetensors.ckpt")
    assert ckpt.diagnose("torch-2.6")[0].code == "pickle-suffix" and not ckpt.diagnose("safetensors")


def test_absent_metadata_explains_only_an_error_about_metadata(tmp_path):
    ckpt = saved(tmp_path, {"w": (2,)})
    error = (
        "  File \"a.py\", line 1, in f\n    {}.get('format')\nAttributeError: 'NoneType' object has no attribute 'get'"
    )
    found = ckpt.diagnose(error=error.format("metadata"))[0]
    assert ckpt.apply(found.fixes[0]).metadata == {"format": "pt"}
    assert not ckpt.diagnose(error=error.format("config"))[0].explains_error


def test_omegaconf_hyperparameters_stay_as_plain_data(tmp_path):
    ci.load(SAMPLES / "omegaconf.ckpt").apply("drop-objects").export(tmp_path / "out")
    plain = ci.load(tmp_path / "out" / "omegaconf.ckpt")
    assert not plain.diagnose("torch-2.6")
    assert any(
        key.startswith("hyper_parameters") and "sizes" in f"{key} {value}" for key, value in plain.metadata.items()
    )


def test_a_keras_archive_under_another_suffix_is_to_be_renamed(tmp_path):
    ckpt = ci.load(shutil.copy(SAMPLES / "custom.keras", tmp_path / "m.h5"))
    found = ckpt.diagnose(error="OSError: Unable to synchronously open file (file signature not found)")[0]
    assert found.code == "keras-suffix" and "m.keras" in found.message


def test_the_errors_of_llama_cpp_are_held_against_the_file():
    ckpt = ci.load(entry("gguf/gguf_mixed"))
    name, architecture = next(iter(ckpt.tensors)), ckpt.metadata["general.architecture"]
    for error, code in {
        f"unknown model architecture: '{architecture}'": "unknown-to-llama-cpp",
        "unknown model architecture: 'of-another-file'": "known-error",
        "missing tensor 'blk.9.attn_q.weight'": "unlike-architecture",
        f"missing tensor '{name}'": "known-error",
        f"check_tensor_dims: tensor '{name}' has wrong shape; expected 8, 9, got 8, 7": "unlike-architecture",
        f"wrong number of tensors; expected {len(ckpt.tensors)}, got 1": "unlike-architecture",
    }.items():
        assert code in [found.code for found in ckpt.diagnose(error=f"error loading model: {error}")], error
    assert first("state.pt", "gguf_init_from_file: invalid magic characters 'PK'").code == "wrong-framework"


@pytest.mark.parametrize(("module", "code"), [("omegaconf", "pickled-objects"), ("cv2", "missing-module")])
def test_a_missing_module_is_the_files_fault_only_if_its_pickle_asks_for_it(module, code):
    assert first("omegaconf.ckpt", f"ModuleNotFoundError: No module named '{module}'").code == code
