"""Errors that real TensorFlow raised (see real_errors.py), each with the finding that explains it."""

import json
from pathlib import Path

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.support import run_in
from tests.tensorflow.samples import spoiled, verdicts

FAILING = Path(__file__).with_name("failing")
ERRORS = {label: case for path in FAILING.glob("*.json") for label, case in json.loads(path.read_text()).items()}


def explained(label):
    model, error = ERRORS[label]
    ckpt = ci.load(FAILING / model)
    return ckpt, ckpt.diagnose(error=error)[0]


def cured(label):
    ckpt, finding = explained(label)
    return ckpt.apply(finding.fixes[0])


# The code, a part of the message or snippet, and the first fix.
EXPECTED = {
    "built twice": ("other-names", "reset_default_graph", None),
    "other scope": ("other-names", "another scope", "rename"),
    "new slot": ("other-names", "training state", None),
    "old cell": ("other-names", "recurrent cells", "rename-each"),
    "warm start name": ("other-names", "head/bias", "rename"),
    "warm start scope": ("other-names", "head/bias", "rename"),
    "warm start shape": ("other-shape", "head/bias", "drop"),
    "other head": ("other-shape", "head/", "drop"),
    "assigned array": ("other-shape", "head/kernel", "drop"),
    "object shape": ("other-shape", "net/w", None),
    "other float": ("variable-type", "float64", "cast"),
    "other integer": ("variable-type", "int64", "cast"),
    "object type": ("variable-type", "net/b", "cast"),
    "data file": ("restore-path", "'m'", None),
    "folder": ("restore-path", "'m'", None),
    "no variables": ("other-loader", "imported first", None),
    "meta as graph": ("other-loader", "import_meta_graph", None),
    "prefix as meta": ("other-loader", "'m.meta'", None),
    "no saved model": ("other-loader", "saver.restore", None),
    "saved model as graph": ("other-loader", "tf.saved_model.load", None),
    "eager import": ("other-loader", "tf.Graph().as_default()", None),
    "eager saver": ("other-loader", "tf.Graph().as_default()", None),
    "tags": ("other-tags", "['scoring']", "set-tags"),
    "tags 2": ("other-tags", "['scoring']", "set-tags"),
    "not callable": ("saved-model-call", "prune", None),
    "no predict": ("saved-model-call", "prune", None),
    "no signature": ("saved-model-call", "has none", None),
    "channels first": ("channels-first", "CPU", "channels-last"),
    "frozen update": ("half-frozen", "bn/moving_mean", "finish-freezing"),
    "cudnn": ("absent-kernel", "CudnnCompatibleLSTMCell", None),
    "import scope": ("other-node", "name=''", None),
    "no such tensor": ("other-node", "outputs y", None),
    "no such feed": ("other-node", "inputs are x", None),
    "no such operation": ("other-node", "outputs y", None),
    "no such result": ("other-node", "outputs y", None),
    "operation fed": ("other-node", "x:0", None),
    "feed shape": ("unfed-input", "(1, 3, 8, 8)", None),
    "not fed": ("unfed-input", "x:0", None),
    "table": ("empty-table", "LookupTableImportV2", None),
    "object unused": ("other-objects", "net.b", None),
    "object unmatched": ("other-objects", "root has net", None),
    "nothing matched": ("other-objects", "root has net", None),
    "objects as names": ("other-objects", "tf.train.Checkpoint", None),
    "names as objects": ("other-objects", "body/kernel", None),
}


@pytest.mark.parametrize("label", ERRORS)
def test_the_cause_comes_first(label):
    code, words, fix = EXPECTED[label]
    ckpt, first = explained(label)
    assert (first.code, first.explains_error) == (code, True)
    assert words in first.message + first.snippet
    assert next((each.id for each in first.fixes), None) == fix
    if fix:
        assert not ckpt.apply(first.fixes[0]).diagnose(error=ERRORS[label][1])[0].explains_error


@pytest.mark.parametrize(("shape", "code"), [((3, 4), "other-names"), ((4, 4), "unlike-model")])
def test_a_model_that_was_built_twice_is_told_from_a_deeper_one(shape, code, tmp_path):
    ckpt = ci.load(FAILING / "net")
    first = {"body/kernel": (3, 4), "head/kernel": (4, 7), "head/bias": (7,)}
    shapes = first | {"body_1/kernel": shape, "head_1/kernel": (4, 7), "head_1/bias": (7,)}
    np.savez(tmp_path / "live.npz", **{name: np.ones(sizes, "f4") for name, sizes in shapes.items()})
    finding = ckpt.diagnose(error=ERRORS["built twice"][1], like=tmp_path / "live.npz")[0]
    assert (finding.code, "built twice" in finding.message) == (code, code == "other-names")


def test_weights_that_tensorlayer_has_no_place_for_are_dropped(tmp_path):
    np.savez(tmp_path / "m.npz", **{"fc/weights:0": np.ones(2), "aux/weights:0": np.ones(3)})
    error = "RuntimeError: Weights named 'aux/weights:0' not found in network. Hint: set argument skip=Ture"
    ckpt = ci.load(tmp_path / "m.npz")
    ckpt.apply(ckpt.diagnose(error=error)[0].fixes[0]).export(tmp_path / "out")
    with np.load(tmp_path / "out/m.npz") as arrays:
        assert arrays.files == ["fc/weights:0"]


def test_a_newer_operator_gives_way_to_its_forerunner(tmp_path):
    def spoil(meta, nodes):
        nodes["y"].op = "BatchMatMulV3"
        del nodes["y"].attr["T"]
        for name in ("Ta", "Tb", "Tout"):
            nodes["y"].attr[name].type = 1

    ckpt = ci.load(spoiled(spoil, tmp_path))
    assert verdicts(ckpt)["tensorflow-1"] == "fails"
    assert verdicts(ckpt.apply(ckpt.diagnose("tensorflow-1")[0].fixes[0]))["tensorflow-1"] == "loads"


def test_a_head_goes_with_its_bias():
    assert explained("other head")[1].fixes[0].options["names"] in (
        ["head/bias", "head/kernel"],
        ["head/kernel", "head/bias"],
    )


@pytest.mark.parametrize(
    ("name", "code", "verdict"),
    [
        ("updating.pb", "half-frozen", "fails"),
        ("newer.pb", "newer-attribute", "fails"),
        ("channels_first.pb", "channels-first", "unchecked"),
        ("scoring", "other-tags", "unchecked"),
    ],
)
def test_faults_are_found_without_an_error(name, code, verdict):
    ckpt = ci.load(FAILING / name)
    [finding] = [each for each in ckpt.diagnose("tensorflow-1") if each.code == code]
    assert verdicts(ckpt)["tensorflow-1"] == verdict
    assert verdicts(ckpt.apply(finding.fixes[0]))["tensorflow-1"] == "loads"


def test_an_attribute_in_use_stays():
    ckpt = ci.load(FAILING / "channels_first.pb")
    first = ckpt.diagnose(error="NodeDef mentions attr 'explicit_paddings' not in Op<name=Conv2D>")[0]
    assert (first.code, first.fixes) == ("newer-attribute", ())
    with pytest.raises(ci.CheckpointError, match="not its known default"):
        ckpt.apply("strip-attributes", attributes=["Conv2D.explicit_paddings"])


def test_an_old_release_tells_of_all_that_it_lacks():
    error = (
        "NodeDef mentions attr 'dilations' not in Op<name=Conv2D; signature=input:T, filter:T -> output:T; "
        "attr=T:type; attr=strides:list(int); attr=padding:string; attr=explicit_paddings:list(int); "
        "attr=data_format:string>; NodeDef: Conv2D = Conv2D[T=DT_FLOAT]"
    )
    fix = ci.load(FAILING / "channels_first.pb").diagnose(error=error)[0].fixes[0]
    assert fix.options == {"attributes": ["Conv2D.dilations", "Conv2D.use_cudnn_on_gpu"]}


@pytest.mark.parametrize(
    ("op", "words"),
    [("GatherTree", "tf.contrib.seq2seq"), ("Addons>Resampler", "tensorflow_addons"), ("Mine", "load_op_library")],
)
def test_an_operator_is_traced_to_its_library(op, words, tmp_path):
    ckpt = ci.load(spoiled(lambda meta, nodes: setattr(nodes["y"], "op", op), tmp_path))
    first = ckpt.diagnose(error=f"NotFoundError: Op type not registered '{op}' in binary running on host")[0]
    assert first.code == "absent-operator" and words in first.message + first.snippet


def test_a_gradient_with_its_channels_first_is_refused_by_name(tmp_path):
    def spoil(meta, nodes):
        nodes["y"].op, nodes["y"].attr["data_format"].s = "MaxPoolGrad", b"NCHW"

    with pytest.raises(ci.CheckpointError, match=r"y \(MaxPoolGrad\)"):
        ci.load(spoiled(spoil, tmp_path)).apply("channels-last")


def test_integers_are_narrowed_only_where_they_fit(tmp_path):
    np.savez(tmp_path / "n.npz", small=np.int64([-(2**31), 2**31 - 1]), large=np.int64([2**31]), w=np.ones(2))
    ckpt = ci.load(tmp_path / "n.npz")
    ckpt.apply("cast", names=["small"], dtype="int32").export(tmp_path / "out")
    with np.load(tmp_path / "out/n.npz") as arrays:
        assert (arrays["small"].dtype, arrays["small"].tolist()) == ("int32", [-(2**31), 2**31 - 1])
    for names, reason in ((["large"], "overflow"), (["w"], "plain integers"), (None, "choose")):
        with pytest.raises(ci.CheckpointError, match=reason):
            ckpt.apply("cast", names=names, dtype="int32")


@pytest.mark.judge
def test_tensorflow_loads_what_was_cured(tmp_path):
    results = {
        "channels_first": cured("channels first"),
        "older": cured("channels first").apply("older-operators"),
        "updating": cured("frozen update"),
        "newer": ci.load(FAILING / "newer.pb").apply("strip-attributes"),
        "counter": cured("other integer"),
        "old_rnn": cured("old cell"),
        "scoring": cured("tags"),
    }
    for name, ckpt in results.items():
        ckpt.export(tmp_path / name)
    run_in("tf1", Path(__file__).with_name("real_errors.py").resolve(), tmp_path, "cured")
