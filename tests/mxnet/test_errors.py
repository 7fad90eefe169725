"""Pasted errors. error_texts.json has the last lines of what MXNet 1.4 and 1.9 raised on files like these."""

import json
from pathlib import Path

import pytest

import ckpt_inspector as ci
from tests.mxnet.building import finding, write_model, write_params
from tests.support import entry

TEXTS = json.loads(Path(__file__).with_name("error_texts.json").read_text(encoding="utf-8"))
NORM = ("gamma", "beta", "running_mean", "running_var")


def arrays(first, norm, last):
    dense = {f"{first}weight": (4, 3), f"{first}bias": (4,)}, {f"{last}weight": (2, 4), f"{last}bias": (2,)}
    return dense[0] | {norm + name: (4,) for name in NORM} | dense[1]


BY_PATH = arrays("0.", "1.", "2.")
BY_PREFIX = arrays("net_dense0_", "net_batchnorm0_", "net_dense1_")


def weights(folder, stored):
    write_params(folder / "net.params", stored)
    return ci.load(folder / "net.params")


def model(folder, shape=(4, 3)):
    layers = [("FullyConnected", "fc", ["data", "fc_weight", "fc_bias"], {"num_hidden": shape[0]})]
    return ci.load(write_model(folder, layers, {"arg:fc_weight": shape, "arg:fc_bias": shape[:1]}))


def cause(ckpt, error):
    first = ckpt.diagnose(error=error)[0]
    assert first.explains_error, first
    return first


def cured(ckpt, error):
    return ckpt.apply(cause(ckpt, error).fixes[0])


def missing(name):
    return f"AssertionError: Parameter '{name}' is missing in file: net.params, which contains parameters: 'a', 'b'."


@pytest.fixture(params=["1.4", "1.9"])
def texts(request):
    return {case: by_release[request.param] for case, by_release in TEXTS.items()}


@pytest.mark.parametrize(
    ("case", "code", "call"),
    [
        ("json_as_params", "wrong-member", "load_checkpoint('model', 0)"),
        ("params_as_json", "wrong-member", "load_checkpoint('model', 0)"),
        ("states_params", "wrong-member", "load_checkpoint('model', 0)"),
        ("wrong_epoch", "wrong-path", "load_checkpoint('model', 0)"),
        ("wrong_prefix", "wrong-path", "load_checkpoint('model', 0)"),
        ("input_name", "undeclared-input", "['data']"),
        ("imports_no_params", "weights-not-given", "'model-0000.params'"),
        ("imports_bad_input", "other-input-size", "inputs="),
        ("imports_f64_input", "input-dtype", "astype('float32')"),
        ("restore_prefix", "block-prefix", "collect_params().load"),
        ("gpu", "asked-device", "mx.cpu()"),
        ("ctx", "asked-device", "reset_ctx"),
        ("data_name", "input-names", "data_names=['data']"),
        ("simple_bind_none", "input-names", "data_names=['data']"),
        ("infer_name", "input-names", "data_names=['data']"),
        ("module_unbound", "input-names", "module.bind"),
        ("provided", "input-names", "module.bind"),
        ("internals", "output-name", "['fc_output']"),
        ("onnx", "own-exporter", "ckpt.export('model.onnx'"),
    ],
)
def test_a_fault_of_the_call_is_answered_with_the_right_call(tmp_path, texts, case, code, call):
    ckpt = model(tmp_path)
    first = cause(ckpt, texts[case])
    assert (first.code, first.severity) == (code, "warning")
    assert call in first.snippet
    assert not finding(ckpt, code, "mxnet-1.9+gluon")


@pytest.mark.parametrize("case", ["exported", "prefix"])
def test_whole_names_lose_their_prefix_for_load_parameters(tmp_path, texts, case):
    assert list(cured(weights(tmp_path, BY_PREFIX), texts[case]).tensors) == list(
        arrays("dense0_", "batchnorm0_", "dense1_")
    )


@pytest.mark.parametrize(
    ("stored", "wanted"),
    [
        (("net1_dense0_", "net1_batchnorm0_", "net1_dense1_"), ("net0_dense0_", "net0_batchnorm0_", "net0_dense1_")),
        (("dense0_", "batchnorm0_", "dense1_"), ("dense4_", "batchnorm2_", "dense5_")),
        (("dense2_", "batchnorm1_", "dense3_"), ("dense0_", "batchnorm0_", "dense1_")),
        (("0.", "1.", "2."), ("features.0.", "features.1.", "features.2.")),
        (("body.0.", "body.1.", "body.2."), ("0.", "1.", "2.")),
    ],
)
def test_one_missing_name_gives_all_the_others(tmp_path, stored, wanted):
    ckpt = cured(weights(tmp_path, arrays(*stored)), missing(f"{wanted[0]}weight"))
    assert {name: ckpt.array(name).shape for name in ckpt.tensors} == arrays(*wanted)


@pytest.mark.parametrize(
    ("stored", "name"),
    [(BY_PATH, "3.weight"), (BY_PREFIX, "net_head_dense0_weight"), ({"0.weight": (2, 2)}, "1.weight")],
)
def test_an_added_layer_is_not_taken_for_another_prefix(tmp_path, stored, name):
    first = cause(weights(tmp_path, stored), missing(name))
    assert "cannot tell" in first.message
    assert first.fixes[0].id == "fill-missing"


def test_names_by_path_need_load_parameters(tmp_path, texts):
    assert "net.load_parameters" in cause(weights(tmp_path, BY_PATH), texts["dict_load_saved"]).snippet


def test_a_surplus_layer_is_dropped_whole(tmp_path, texts):
    assert list(cured(weights(tmp_path, BY_PATH), texts["fewer"]).tensors) == [
        "0.weight",
        "0.bias",
        "2.weight",
        "2.bias",
    ]


@pytest.mark.parametrize("stored", [BY_PATH, BY_PREFIX])
def test_a_head_of_another_size_is_dropped_or_resized_with_its_bias(tmp_path, texts, stored):
    ckpt, head = weights(tmp_path, stored), list(stored)[-2:]
    drop, resize = cause(ckpt, texts["shape"]).fixes
    assert list(ckpt.apply(drop).tensors) == list(stored)[:-2]
    assert [ckpt.apply(resize).array(name).shape for name in head] == [(5, 4), (5,)]


def test_module_names_no_array_so_the_shape_finds_it(tmp_path, texts):
    assert "fc_weight" in cause(model(tmp_path, (2, 3)), texts["set_params_input"]).subjects


def test_another_type_is_cast_and_batch_norms_stay_float32(tmp_path, texts):
    half = weights(tmp_path, BY_PATH).apply("cast", dtype="float16")
    assert [str(half.array(name).dtype) for name in ("0.weight", "1.gamma")] == ["float16", "float32"]
    assert finding(half, "other-dtype", "mxnet-1.9+gluon").severity == "warning"
    assert set(cured(half, texts["dtype"]).table()["dtype"]) == {"float32"}


def test_only_the_batch_norms_are_cast_for_a_float16_block(tmp_path, texts):
    half = weights(tmp_path, BY_PATH).apply("cast", dtype="float16", match=".")
    ckpt = cured(half, texts["dtype"].replace("dense0_weight", "batchnorm0_gamma"))
    assert [str(ckpt.array(name).dtype) for name in ("0.weight", "1.gamma")] == ["float16", "float32"]


def test_a_layer_in_two_types_fails_in_gluon_alone(tmp_path):
    ckpt = model(tmp_path).apply("cast", dtype="float16", names=["fc_weight"])
    assert finding(ckpt, "mixed-dtypes", "mxnet-1.9+module").severity == "warning"
    found = finding(ckpt, "mixed-dtypes", "mxnet-1.9+gluon")
    assert found.severity == "error"
    assert not finding(ckpt.apply(found.fixes[0]), "mixed-dtypes")


@pytest.mark.parametrize("case", ["list", "list_dict"])
def test_a_nameless_list_is_called_one(texts, case):
    assert cause(ci.load(entry("mxnet/v2-nameless-list")), texts[case]).code == "nameless-arrays"


def test_tags_are_stripped_for_copy_params_from(tmp_path, texts):
    assert cause(model(tmp_path), texts["copy_tagged"]).fixes[0].id == "strip-prefixes"


def test_a_custom_operator_is_named_and_leaves_the_verdict_open(tmp_path, texts):
    ckpt = ci.load(write_model(tmp_path, [("Custom", "out", ["data"], {"op_type": "box_picker"})]))
    assert "register('box_picker')" in cause(ckpt, texts["custom"]).snippet
    assert set(ckpt.verdicts()["verdict"]) == {"unchecked"}


def test_an_operator_that_needs_a_label_leads_to_the_training_head(tmp_path):
    layers = [
        ("relu", "scores", ["data"]),
        ("elemwise_sub", "target", ["scores", "label"]),
        ("MakeLoss", "loss", ["target"]),
    ]
    ckpt = ci.load(write_model(tmp_path, layers, {}, heads=["scores", "loss"]))
    assert cause(ckpt, "MXNetError: Error in operator target: Check failed").code == "training-head"
    assert not ckpt.diagnose(error="MXNetError: Error in operator scores: Check failed")[0].explains_error


def test_arrays_from_a_gpu_are_marked_as_from_the_cpu(tmp_path):
    path = tmp_path / "net.params"
    write_params(path, {"w": (2,)})
    on_cpu = path.read_bytes()
    path.write_bytes(on_cpu[:44] + bytes([2, 0, 0, 0, 3]) + on_cpu[49:])
    cured(ci.load(path), "Check failed: e == cudaSuccess: CUDA: invalid device ordinal").export(tmp_path / "out")
    assert (tmp_path / "out/net.params").read_bytes() == on_cpu


def test_the_states_of_another_model_are_left_out():
    ckpt = ci.load(entry("mxnet/states-trainer-adam"))
    stored = ",".join(map(str, ckpt.table().query("role == 'optimizer'")["shape"].iloc[0]))
    first = cause(ckpt, f"Incompatible attr in node  at 2-th input: expected [99], got [{stored}]")
    assert (first.code, first.fixes[0].id) == ("other-states", "strip-optimizer")


def test_the_template_in_a_traceback_is_not_taken_for_the_name(tmp_path):
    ckpt = ci.load(write_model(tmp_path, [("SoftmaxOutput", "scores", ["data", "scores_label"])], {}))
    error = 'raise RuntimeError("%s is not presented" % name)\nRuntimeError: scores_label is not presented'
    assert cause(ckpt, error).code == "training-head"


def test_a_lone_layer_wants_bare_names(tmp_path):
    ckpt = weights(tmp_path, {"arg:dense0_weight": (2, 3), "arg:dense0_bias": (2,)})
    assert list(cured(ckpt, missing("weight")).tensors) == ["weight", "bias"]


def test_names_by_path_lose_their_tags(tmp_path):
    error = "Parameter '0.weight' is missing in file 'net.params', which contains parameters: 'arg:0.weight'."
    assert cause(weights(tmp_path, {"arg:0.weight": (2, 3)}), error).fixes[0].id == "strip-prefixes"


def test_the_layers_number_tells_arrays_of_one_shape_apart(tmp_path, texts):
    ckpt = weights(tmp_path, {"0.weight": (2, 4), "2.weight": (2, 4), "4.weight": (2, 4)})
    assert list(cured(ckpt, texts["shape"]).tensors) == ["0.weight", "4.weight"]
    assert not cause(ckpt, texts["shape"].replace("net_dense1_weight", "weight")).fixes


def test_a_matrix_that_fits_the_other_way_round_is_transposed(tmp_path, texts):
    ckpt = cured(weights(tmp_path, BY_PATH), texts["shape"].replace("(5, 0)", "(4, 2)"))
    assert ckpt.array("2.weight").shape == (4, 2)


def test_a_matrix_is_transposed_to_suit_the_graph(tmp_path):
    layers = [
        ("null", "fc_weight", [], {"__shape__": (4, 3)}),
        ("FullyConnected", "fc", ["data", "fc_weight"], {"num_hidden": 4, "no_bias": True}),
    ]
    ckpt = ci.load(write_model(tmp_path, layers, {"arg:fc_weight": (3, 4)}))
    assert not finding(ckpt.apply(finding(ckpt, "weight-shape").fixes[0]), "weight-shape")


def test_code_for_1_x_is_given_the_call_of_2_0(tmp_path):
    first = cause(model(tmp_path), "AttributeError: 'Symbol' object has no attribute 'simple_bind'")
    assert (first.code, "SymbolBlock.imports" in first.snippet) == ("removed-api", True)
