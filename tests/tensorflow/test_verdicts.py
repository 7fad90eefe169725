"""Where TensorFlow's, TensorLayer's and NumPy's files are said to load."""

import shutil

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.editing.repairing import verdict_on
from tests.support import entry, run_in
from tests.tensorflow.samples import FAULTS, MODELS, copy_model, errors, model, spoiled, verdicts
from tests.verdicts import ask_tensorflow
from tests.verdicts.judging import Question

L, F, U = "loads", "fails", "unchecked"


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("tf1_adam_ema", {"tensorflow-1": L, "tensorflow-2": L}),
        ("tf1_gpu_pinned", {"tensorflow-1": U, "tensorflow-2": L}),
        ("savedmodel_tf2", {"tensorflow-1": F, "tensorflow-2": L}),
        ("tl_npz_dict_bn_py2", {"tensorlayer-1.6.2": F, "tensorlayer-1.11": L}),
        ("tl_npz_py2", {"tensorlayer-1.11": F, "tensorlayer-2": F, "numpy": F}),
        ("tl_npz_py3", {"tensorlayer-1.11": F, "tensorlayer-2": L, "numpy": F}),
        ("tl2_hdf5", {"tensorlayer-2": L}),
    ],
)
def test_the_targets_suit_the_kind_of_file(case, expected):
    assert verdicts(ci.load(entry(f"tensorflow/{case}"))) == expected


def test_a_plain_npz_is_numpys_alone(tmp_path):
    np.savez(tmp_path / "w.npz", **{"bn/running_mean": np.ones(2)})
    ckpt = ci.load(tmp_path / "w.npz")
    assert verdicts(ckpt) == {"numpy": L} and ckpt.diagnose() == []
    assert "Tensor" not in " ".join(ckpt.summary().values()) and "Restore path" not in ckpt.summary()
    assert verdict_on(state_of(ckpt), "tensorflow-2").verdict == U


@pytest.mark.parametrize("fault", FAULTS)
def test_a_graph_that_does_not_fit_together_fails(fault, tmp_path):
    ckpt = ci.load(spoiled(FAULTS[fault], tmp_path))
    for target in ("tensorflow-1", "tensorflow-2"):
        assert fault in " ".join(f.message for f in ckpt.diagnose(target) if f.severity == "error")


@pytest.mark.parametrize(("op", "expected"), [("MyOwnOp", [U, U]), ("Xlog1py", [F, L])])
def test_an_operator_of_a_library_or_of_a_later_release(op, expected, tmp_path):
    ckpt = ci.load(spoiled(lambda meta, nodes: setattr(nodes["y"], "op", op), tmp_path))
    assert list(verdicts(ckpt).values()) == expected


def test_a_release_that_was_not_recorded_is_unchecked():
    found = [
        verdict_on(state_of(model("static_table")), f"tensorflow-{v}").verdict for v in ("1.4", "1.15", "2.3", "2.15.1")
    ]
    assert found == [U, L, U, L]


def test_a_newer_attribute_explains_the_error():
    ckpt = model("pooling_frozen")
    assert verdicts(ckpt) == {"tensorflow-1": F, "tensorflow-2": L}
    first = ckpt.diagnose(error="ValueError: NodeDef mentions attr 'explicit_paddings' not in Op<name=MaxPool>")[0]
    assert (first.code, first.explains_error) == ("newer-attribute", True)


def test_updates_of_frozen_statistics_are_refused():
    assert "became constant" in errors(model("batch_norm_frozen"), "tensorflow-2")["half-frozen"]


@pytest.mark.parametrize(("name", "key"), [("mutable_table", "prices"), ("iterator", "Iterator")])
def test_the_state_of_tables_and_iterators_is_needed(name, key):
    assert model(name).diagnose() == []
    assert key in errors(model(name).apply("drop", match=key))["missing-keys"]


def test_a_saver_needs_the_optimizer_state_that_it_restores():
    dropped = ci.load(entry("tensorflow/tf1_adam_ema")).apply("drop", match="Adam")
    assert "Saver fails" in errors(dropped)["missing-variables"]
    assert set(verdicts(dropped.apply("strip-optimizer")).values()) == {L}


@pytest.mark.parametrize(("match", "expected"), [("OPTIMIZER_SLOT", U), (".", F)])
def test_objects_need_their_keys(match, expected):
    assert verdict_on(
        state_of(ci.load(entry("tensorflow/tf2_object_slots")).apply("drop", match=match)), "tensorflow-2"
    ).verdict == (expected)


@pytest.mark.parametrize(("folder", "code"), [("assets", "absent-asset"), ("variables", "absent-companion")])
def test_a_saved_model_needs_its_folders(folder, code, tmp_path):
    shutil.rmtree(copy_model("vocabulary", tmp_path) / folder)
    ckpt = ci.load(tmp_path / "vocabulary")
    assert code in [finding.code for finding in ckpt.diagnose()]
    assert code in errors(ckpt, "tensorflow-2")


def test_input_shapes_are_held_against_placeholders():
    ckpt = model("batch_norm_frozen")
    assert "input-shape" not in errors(ckpt, inputs={"x": (7, 3)})
    for shape in ((7, 4), (3,)):
        assert "takes (?, 3)" in errors(ckpt, inputs={"x": shape})["input-shape"]


@pytest.mark.judge
def test_tensorflow_agrees_on_models_of_many_kinds(tmp_path):
    (made := tmp_path / "made").mkdir()
    for env in ("tf1", "keras2"):
        run_in(env, MODELS.with_name("real_models.py"), made)
    opened = {path.name: ci.load(path) for path in made.iterdir() if path.is_dir()}
    edited = {
        "no slots": opened["keras_slots"].apply("strip-optimizer"),
        "no lists": opened["keras_lists"].apply("strip-optimizer"),
        "no slots of 1.15": model("keras_slots").apply("strip-optimizer"),
        "cut": opened["mutable_table"].apply("cut-graph", outputs=["hidden"]),
        "no table": opened["mutable_table"].apply("drop", match="prices"),
        "no Adam": opened["loops"].apply("drop", match="Adam"),
    }
    opened |= {name: ci.load(ckpt.export(tmp_path / name).files[0]) for name, ckpt in edited.items()}
    opened |= {fault: ci.load(spoiled(spoil, tmp_path / fault)) for fault, spoil in FAULTS.items()}
    asked = [
        Question(tmp_path / name, ckpt, target, verdict_on(state_of(ckpt), target).verdict, "")
        for name, ckpt in opened.items()
        for target in ("tensorflow-1", "tensorflow-2.15", "tensorflow-2")
    ]
    assert {question.case.name for question in asked if question.verdict == U} == {"iterator"}
    pairs = zip(asked, ask_tensorflow.outcomes(asked, tmp_path), strict=True)
    assert [(q.case.name, q.target, said) for q, said in pairs if q.verdict == (L if said else F)] == []


def test_a_name_that_is_not_utf8_is_damage(tmp_path):
    path = copy_model("static_table", tmp_path) / "m.ckpt.meta"
    path.write_bytes(path.read_bytes().replace(b"_output_shapes", b"_output\xffshapes"))
    assert list(errors(ci.load(path), "tensorflow-1")) == ["damaged-file"]
