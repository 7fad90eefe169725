"""A model's structure, its losses and its optimizer between Keras 2 and 3. Single layers have their own tests."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.formats.keras.retargeting.calls import Call, Link, node_for_2, node_for_3, read_call
from tests.support import run_in

STRUCTURES = Path(__file__).with_name("real_structures.py")
INPUT = {"class_name": "InputLayer", "name": "x", "config": {"name": "x", "batch_input_shape": [None, 3]}}


def layer(kind, name, source="x", **config):
    entry = {"class_name": kind, "name": name, "config": {"name": name, "trainable": True, **config}}
    entry["config"] |= {"use_bias": False} if kind == "Dense" and "use_bias" not in config else {}
    return entry | {"inbound_nodes": [[[source, 0, 0, {}]]]}


def op_layer(function, **keywords):
    return layer("TFOpLambda", "op", function=function) | {"inbound_nodes": [["x", 0, 0, keywords]]}


def saved(folder, *layers, compiled=None, version="2.15.0"):
    """An .h5 of Keras 2, in which each Dense has a kernel that is filled with its position."""
    ends = {"input_layers": [["x", 0, 0]], "output_layers": [[layers[-1]["name"], 0, 0]]}
    config = {"name": "model", "layers": [INPUT | {"inbound_nodes": []}, *layers], **ends}
    with h5py.File(folder / "m.h5", "w") as file:
        file.attrs.update(keras_version=version, model_config=json.dumps({"class_name": "Model", "config": config}))
        if compiled:
            file.attrs["training_config"] = json.dumps(compiled)
        weights = file.create_group("model_weights")
        dense = [each["name"] for each in layers if each["class_name"] == "Dense"]
        weights.attrs["layer_names"] = [name.encode() for name in dense]
        for position, name in enumerate(dense):
            weights[f"{name}/kernel"] = np.full((3, 3), position, "f4")
            weights[name].attrs["weight_names"] = [b"kernel"]
    return ci.load(folder / "m.h5")


def errors(ckpt, target):
    return {finding.code: finding for finding in ckpt.diagnose(target) if finding.severity == "error"}


def verdicts(ckpt):
    return {row.target: (row.verdict, row.repairable) for row in ckpt.verdicts().itertuples()}


@pytest.mark.parametrize("write", [node_for_2, node_for_3])
def test_a_call_is_read_as_it_was_written(write):
    call = Call([[Link("a", 1, 0), Link("b", 0, 2)]], {"value": Link("c"), "key": [slice(1, None), ..., None]})
    read = read_call(json.loads(json.dumps(write(call))))
    assert read.relinked(lambda link: Link(*link.triple())) == call


def test_names_stay_unique_without_their_slashes_and_keep_their_weights(tmp_path):
    ckpt = saved(tmp_path, layer("Dense", "a_b", units=3), layer("Dense", "a/b", "a_b", units=3))
    assert verdicts(ckpt) == {"keras-2": ("loads", False), "keras-3": ("fails", True)}
    fixed = ci.load(ckpt.repair("keras-3").export(tmp_path / "out").files[0])
    assert {node.name: fixed.array(node.tensors[0])[0, 0] for node in fixed.graph.nodes[1:]} == {"a_b": 0, "a_b_1": 1}
    assert verdicts(fixed)["keras-3"] == ("loads", False)


@pytest.mark.parametrize(
    ("operation", "words"),
    [
        (op_layer("signal.fft"), "tf.signal.fft"),
        (op_layer("reshape", shape=[["x", 0, 0], 3]), "only known as the model runs"),
        (op_layer("linalg.matmul", b=["x", 0, 0], transpose_b=True), "transpose_b"),
    ],
)
def test_an_operation_with_no_equivalent_is_refused_by_name(operation, words, tmp_path):
    ckpt = saved(tmp_path, operation)
    found = errors(ckpt, "keras-3")["no-equivalent"]
    assert words in found.message and not found.fixes
    with pytest.raises(ci.CheckpointError, match=words):
        ckpt.apply("retarget-version", version="3")


def test_a_strided_slice_of_tensorflow_1_becomes_a_key(tmp_path):
    masks = {"begin_mask": {"i": "1"}, "end_mask": {"i": "1"}, "shrink_axis_mask": {"i": "2"}}
    constants = {"1": [0, 2], "2": [0, 3], "3": [1, 1]}
    sliced = layer("TensorFlowOpLayer", "op", node_def={"op": "StridedSlice", "attr": masks}, constants=constants)
    report = saved(tmp_path, sliced, version="2.2.4-tf").repair("keras-3").export(tmp_path / "out")
    with h5py.File(report.files[0]) as file:
        (node,) = json.loads(file.attrs["model_config"])["config"]["layers"][-1]["inbound_nodes"]
    assert read_call(node).args[1] == [slice(None, None, 1), 2]


@pytest.mark.parametrize(
    ("own", "name"),
    [
        (layer("Mine", "a"), "Mine"),
        (layer("Activation", "a", activation="my_gate"), "my_gate"),
        (layer("TimeDistributed", "a", layer={"class_name": "Mine", "config": {}}), "Mine"),
    ],
)
def test_the_users_code_is_named_even_for_the_version_that_wrote_it(own, name, tmp_path):
    ckpt = saved(tmp_path, own)
    assert errors(ckpt, "keras-2")["custom-objects"].subjects == (name,) and not errors(ckpt, None)


def test_decay_becomes_the_same_schedule(tmp_path):
    compiled = {"loss": "mse", "optimizer_config": {"class_name": "Adam", "config": {"lr": 0.5, "decay": 0.25}}}
    fixed = saved(tmp_path, layer("Dense", "a", units=3), compiled=compiled).repair("keras-3")
    rate = json.loads(fixed.metadata["training_config"])["optimizer_config"]["config"]["learning_rate"]
    assert rate["class_name"] == "InverseTimeDecay"
    assert rate["config"] == {"initial_learning_rate": 0.5, "decay_steps": 1, "decay_rate": 0.25}


@pytest.mark.parametrize(
    ("odd", "version"),
    [
        (layer("Dense", "a", units=3) | {"inbound_nodes": 7}, "2.15.0"),
        (layer("Dense", "a", units=3), "1.2.2"),
    ],
)
def test_what_cannot_be_judged_is_unchecked_and_refused(odd, version, tmp_path):
    ckpt = saved(tmp_path, odd, version=version)
    assert verdicts(ckpt)["keras-3"] == ("unchecked", False)
    with pytest.raises(ci.CheckpointError, match=r"m\.h5"):
        ckpt.apply("retarget-version", version="3")


def test_a_layer_whose_weights_are_absent_is_not_said_to_load(tmp_path):
    ckpt = saved(tmp_path, layer("Conv1D", "a", kernel_initializer="ones"))
    assert verdicts(ckpt)["keras-2"] == ("unchecked", False)


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"units": 4}, "takes (3, 4) and has (3, 3)"), ({"units": 3, "use_bias": True}, "takes (3, 3) + (3) and has")],
)
def test_weights_that_contradict_their_layer_are_not_said_to_load(settings, words, tmp_path):
    ckpt = saved(tmp_path, layer("Dense", "a", **settings))
    (found,) = (each for each in ckpt.diagnose("keras-2") if each.code == "unlike-layers")
    assert words in found.message and verdicts(ckpt)["keras-2"][0] == "unchecked"


def test_the_size_of_an_input_is_followed_through_the_layers(tmp_path):
    twice = layer("Concatenate", "twice", axis=-1) | {"inbound_nodes": [[["x", 0, 0, {}], ["x", 0, 0, {}]]]}
    ckpt = saved(tmp_path, twice, layer("Flatten", "flat", "twice"), layer("Dense", "a", "flat", units=3))
    assert "a takes (6, 3) and has (3, 3)" in ckpt.diagnose()[0].message


@pytest.mark.parametrize(
    ("own", "differs"),
    [
        (layer("UnitNormalization", "a"), True),
        (layer("TimeDistributed", "t", layer=layer("UnitNormalization", "a")), True),
        (layer("Dot", "a", axes=1, normalize=True), True),
        (layer("Dot", "a", axes=1, normalize=False), False),
        (layer("Softmax", "a") | {"inbound_nodes": [[["x", 0, 0, {"mask": ["x", 0, 0]}]]]}, True),
        (layer("Softmax", "a"), False),
        (layer("MultiHeadAttention", "a") | {"inbound_nodes": [[["x", 0, 0, {"attention_mask": ["x", 0, 0]}]]]}, True),
    ],
)
def test_a_layer_that_differs_for_a_few_inputs_is_not_called_safe(own, differs, tmp_path):
    ckpt = saved(tmp_path, own)
    assert [f.subjects for f in ckpt.diagnose("keras-3") if f.code == "may-differ"] == [("a",)] * differs
    assert ckpt.apply("retarget-version", version="3").history[-1].safety == ("review" if differs else "safe")


@pytest.mark.parametrize("wrapped", [False, True])
def test_stacked_recurrent_layers_under_a_mask_are_refused(wrapped, tmp_path):
    inner = layer("LSTM", "first", "masking", return_sequences=True)
    first = layer("Bidirectional", "first", "masking", layer=inner) if wrapped else inner
    ckpt = saved(tmp_path, layer("Masking", "masking"), first, layer("GRU", "second", "first"))
    assert "second gets the mask of padded steps only in Keras 2" in errors(ckpt, "keras-3")["no-equivalent"].message


def laid_out(folder, to):
    """Copies and converts each model for one version. Returns, by path, whether Keras should have a complaint."""
    expected, refused = {}, []
    for file in sorted(each for each in folder.glob(f"by_{'2' if to == '3' else '3'}/*") if each.suffix != ".npy"):
        ckpt, home, own = ci.load(file), folder / f"for_{to}", f"{file.parent.name[-1]}_{file.stem}_{file.suffix[1:]}"
        if to == "3":  # Keras 2 loads no file of Keras 3, so there is nothing to tell apart
            (home / "untouched" / own).mkdir(parents=True)
            shutil.copy(file, home / "untouched" / own)
            expected[f"untouched/{own}/{file.name}"] = bool(errors(ckpt, "keras-3"))
        try:
            report = ckpt.apply("retarget-version", version=to).export(home / "carried" / own)
        except ci.CheckpointError:
            refused.append(file.name)
        else:
            assert not errors(ci.load(report.files[0]), f"keras-{to}")
            is_afresh = "starts afresh" in str(report.losses) or (to, file.name) == ("3", "older.keras")  # it has none
            expected[f"carried/{own}/{file.name}"] = is_afresh and "trains differently"
    assert refused == (["ellipsis.keras"] if to == "2" else [])
    return expected


@pytest.mark.judge
def test_real_models_are_carried_each_way_with_the_same_outputs_and_training(tmp_path):
    run_in("keras2", STRUCTURES, tmp_path, "make")
    for to, env, steps in (("3", "tf2", ["make", "load"]), ("2", "keras2", ["load"])):
        expected = laid_out(tmp_path, to)
        said = json.loads(run_in(env, STRUCTURES, tmp_path, *steps).splitlines()[-1])
        assert said.keys() == expected.keys()
        assert not {path: text for path, text in said.items() if expected[path] not in (text, bool(text))}
