"""Whole TensorFlow graphs to ONNX: where they are cut, what is folded, and what is refused."""

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import ExportError, OptionError
from ckpt_inspector.formats.tensorflow.schema import dtype_code, shape_message
from tests.support import ROOT
from tests.tensorflow.building import graph_def

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

FIXTURES = ROOT / "tests" / "fixtures" / "tensorflow"
FLOAT, INT, BOOL = ({"type": code} for code in (1, 3, 10))
X = np.arange(-3, 3, dtype="float32").reshape(2, 3)
W = np.arange(6, dtype="float32").reshape(3, 2)


def node(name, op, *inputs, **attributes):
    return {"name": name, "op": op, "input": inputs, "attr": attributes or {"T": FLOAT}}


def placeholder(name, shape, dtype=FLOAT):
    return node(name, "Placeholder", dtype=dtype, shape={"shape": shape_message(shape)})


def constant(name, value, dtype="float32"):
    array = np.asarray(value, dtype)
    proto = {"dtype": dtype_code(dtype), "tensor_shape": shape_message(array.shape), "tensor_content": array.tobytes()}
    return node(name, "Const", dtype={"type": proto["dtype"]}, value={"tensor": proto})


LAYER = [placeholder("x", [-1, 3]), constant("w", W), node("h", "MatMul", "x", "w")]
NOISE = [node("sizes", "Shape", "h"), node("noise", "RandomUniform", "sizes", T=INT, dtype=FLOAT)]
DROPOUTS = {
    "floor": [
        *(node("sum", "Add", "p", "noise"), node("mask", "Floor", "sum")),
        *(node("scaled", "RealDiv", "h", "p"), node("y", "Mul", "scaled", "mask")),
    ],
    "compared": [
        *(constant("one", 1), node("rate", "Sub", "one", "p"), node("kept", "GreaterEqual", "noise", "rate")),
        *(node("mask", "Cast", "kept", SrcT=BOOL, DstT=FLOAT), node("y", "Mul", "h", "mask")),
    ],
}


@pytest.fixture
def frozen(tmp_path):
    def load(*nodes):
        graph = graph_def(node=nodes, versions={"producer": 134})
        (tmp_path / "graph.pb").write_bytes(graph.SerializeToString())
        return ci.load(tmp_path / "graph.pb")

    return load


@pytest.fixture
def run(tmp_path):
    """Gives the first output, and the operators of the model."""

    def export_and_run(checkpoint, feeds, **request):
        checkpoint.export(path := tmp_path / "model.onnx", overwrite=True, **request)
        ops = [each.op_type for each in onnx.load(path).graph.node if each.op_type != "Identity"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(path, options).run(None, feeds)[0], ops

    return export_and_run


@pytest.mark.parametrize("kind", DROPOUTS)
def test_dropout_goes_only_if_it_keeps_everything(frozen, run, kind):
    checkpoint = frozen(*LAYER, *NOISE, placeholder("p", []), *DROPOUTS[kind])
    result, ops = run(checkpoint, {"x": X}, constants={"p": 1})
    assert (result.tolist(), ops) == ((X @ W).tolist(), ["MatMul"])
    with pytest.raises(OptionError, match=r"constants=\{'p': 1.0\}"):
        run(checkpoint, {})
    with pytest.raises(ExportError, match="RandomUniform draws random numbers"):
        run(checkpoint, {}, constants={"p": 0.999})


@pytest.mark.parametrize(("flag", "op", "wanted"), [(True, "Neg", -X @ W), (False, "Relu", np.maximum(X @ W, 0))])
def test_a_flag_picks_its_branch(frozen, run, flag, op, wanted):
    branches = [node("fork", "Switch", "h", "flag"), node("off", "Relu", "fork"), node("on", "Neg", "fork:1")]
    checkpoint = frozen(*LAYER, placeholder("flag", [], BOOL), *branches, node("y", "Merge", "off", "on"))
    result, ops = run(checkpoint, {"x": X}, constants={"flag": flag})
    assert (result.tolist(), ops) == (wanted.tolist(), ["MatMul", op])
    with pytest.raises(OptionError, match="is not computed"):
        run(checkpoint, {}, constants={"flag": flag}, outputs=["off" if flag else "on"])


def test_a_flag_that_defaults_to_training_has_to_be_given(frozen, run):
    def graph(default):
        flag = node("flag", "PlaceholderWithDefault", "default", dtype=BOOL, shape={"shape": {}})
        branches = [node("fork", "Switch", "h", "flag"), node("off", "Relu", "fork"), node("on", "Neg", "fork:1")]
        given = node("default", "Const", dtype=BOOL, value={"tensor": {"dtype": 10, "bool_val": [default]}})
        return frozen(*LAYER, given, flag, *branches, node("y", "Merge", "off", "on"))

    assert run(graph(False), {"x": X})[1] == ["MatMul", "Relu"]
    with pytest.raises(OptionError, match=r"constants=\{'flag': False\}"):
        run(graph(True), {})


def test_the_updates_of_a_frozen_batch_norm_are_no_outputs():
    proposal = ci.load(ROOT / "tests" / "tensorflow" / "models" / "batch_norm_frozen" / "m.pb").propose()
    assert tuple(proposal) == ({"x": (None, 3)}, ["y"], {"training": False})


def test_every_obstacle_is_named_and_either_cut_avoids_them(frozen, run):
    odd = [node("a", "Lgamma", "h"), node("b", "Digamma", "a"), node("y", "Relu", "b")]
    checkpoint = frozen(*LAYER, *odd, node("unused", "Erfinv", "x"))
    (finding,) = (each for each in checkpoint.diagnose(target="onnx") if each.code == "onnx-unsupported")
    assert set(finding.subjects) == {"a", "b"}
    assert finding.fixes[0].options == {"outputs": ["h"]}
    assert run(checkpoint, {"x": X}, outputs=["h"])[1] == ["MatMul"]
    assert run(checkpoint, {"b": X}, inputs={"b": (2, 3)})[1] == ["Relu"]


def test_an_attribute_that_no_lowering_reads_is_refused(frozen, run):
    with pytest.raises(ExportError, match="Relu has no translation for leak=3"):
        run(frozen(*LAYER, node("y", "Relu", "h", T=FLOAT, leak={"i": 3})), {})


def test_a_read_after_an_update_is_refused(frozen, run):
    update = [node("update", "AssignAdd", "w", "w"), node("group", "NoOp", "^update")]
    with pytest.raises(ExportError, match="the same run has changed"):
        run(frozen(*LAYER[:2], *update, node("read", "Identity", "w", "^group"), node("y", "MatMul", "x", "read")), {})


@pytest.mark.parametrize(("measured", "is_constant"), [("x", True), ("other", False)])
def test_a_flatten_gets_constant_sizes_only_from_its_own_batch(frozen, run, measured, is_constant):
    sizes = [node("sizes", "Shape", measured), constant("first", [0], "int32"), constant("rest", [-1], "int32")]
    batch = [node("batch", "Gather", "sizes", "first", Tparams=INT, Tindices=INT), constant("axis", 0, "int32")]
    flat = [node("both", "ConcatV2", "batch", "rest", "axis", T=INT), node("y", "Reshape", "x", "both")]
    checkpoint = frozen(placeholder("x", [-1, 3, 1]), placeholder("other", [-1]), *sizes, *batch, *flat)
    feeds = {"x": X[..., None]} | ({} if is_constant else {"other": np.zeros(6, "float32")})
    result, ops = run(checkpoint, feeds, outputs=["y"])
    assert (result.shape, ops == ["Reshape"]) == ((2, 3) if is_constant else (6, 1), is_constant)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"outputs": ["hh"]}, "has no node 'hh'"),
        ({"outputs": ["h:1"]}, "has no output 1"),
        ({"inputs": {"x": (3,)}}, "x has the shape"),
        ({"inputs": {"x": (2, 3)}, "constants": {"x:0": X}}, "named twice"),
    ],
)
def test_a_wrong_request_is_named(frozen, run, request_, message):
    with pytest.raises(OptionError, match=message):
        run(frozen(*LAYER), {}, **request_)


def test_a_graph_deeper_than_the_stack(frozen, run):
    chain = [node(f"n{k}", "Identity", f"n{k - 1}" if k else "h") for k in range(1500)]
    assert run(frozen(*LAYER, *chain), {"x": X})[0].tolist() == (X @ W).tolist()


def test_a_circle_is_refused(frozen, run):
    with pytest.raises(ExportError, match="feeds itself"):
        run(frozen(*LAYER, node("a", "Add", "h", "y"), node("y", "Relu", "a")), {}, outputs=["y"])


def test_a_saved_model_is_cut_inside_its_function(run):
    checkpoint, x = ci.load(FIXTURES / "savedmodel_tf2" / "export"), np.ones((2, 5), "float32")
    whole, _ = run(checkpoint, {"serving_default_x": x})
    inner, ops = run(checkpoint, {"serving_default_x": x}, outputs=["matmul"])
    assert ops == ["MatMul"]
    np.testing.assert_allclose(run(checkpoint, {"matmul": inner}, inputs={"matmul": inner.shape})[0], whole, rtol=1e-6)


def test_a_training_graph_ends_before_its_loss(run):
    checkpoint, feeds = ci.load(FIXTURES / "tf1_resource"), {"x": np.ones((2, 5), "float32")}
    assert run(checkpoint, feeds)[0].tolist() == run(checkpoint, feeds, outputs=["y"])[0].tolist()


def test_statistics_that_were_not_saved_are_named(run):
    with pytest.raises(ExportError, match=r"moving_mean.* are not stored"):
        run(ci.load(FIXTURES / "tf1_trainable_only"), {}, constants={"training": False})


@pytest.mark.parametrize("batch", [1, 2])
def test_a_batch_that_the_graph_relies_on_is_not_opened(frozen, run, batch):
    rows = [constant("sizes", [batch, 3], "int32"), node("rows", "Reshape", "x", "sizes")]
    checkpoint = frozen(placeholder("x", [batch, 3]), constant("w", W), *rows, node("h", "MatMul", "rows", "w"))
    with pytest.raises(ExportError, match=rf"built for other sizes.* Give inputs=\{{'x': \({batch}, 3\)\}}"):
        run(checkpoint, {}, inputs={"x": (None, 3)})
    free = frozen(placeholder("x", [batch, 3]), *LAYER[1:])
    assert run(free, {"x": X}, inputs={"x": (None, 3)})[0].tolist() == (X @ W).tolist()


def test_the_rounding_of_erfc_is_reported(frozen):
    assert any("1 - erf" in change for change in frozen(*LAYER, node("y", "Erfc", "h")).preview("onnx").changes)


@pytest.mark.parametrize("layer", ["net/random_flip_1", "net/random_crop", "net/sampling"])
def test_only_keras_augmentation_is_left_out(tmp_path, run, layer):
    body = [
        node(f"{layer}/sizes", "Shape", "a"),
        node(f"{layer}/noise", "StatelessRandomUniform", *[f"{layer}/sizes:output:0"] * 2, T=INT, dtype=FLOAT),
        node(f"{layer}/mixed", "Mul", "a", f"{layer}/noise:output:0"),
        node("net/last", "Neg", f"{layer}/mixed:z:0"),
    ]
    signature = {"name": "f", "input_arg": [{"name": "a", **FLOAT}], "output_arg": [{"name": "b", **FLOAT}]}
    types = {"list": {"type": [1]}}
    graph = graph_def(
        node=[*LAYER, node("y", "PartitionedCall", "h", f={"func": {"name": "f"}}, Tin=types, Tout=types)],
        library={"function": [{"signature": signature, "node_def": body, "ret": {"b": "net/last:y:0"}}]},
        versions={"producer": 134},
    )
    (tmp_path / "graph.pb").write_bytes(graph.SerializeToString())
    checkpoint = ci.load(tmp_path / "graph.pb")
    if "flip" in layer:
        assert run(checkpoint, {"x": X})[0].tolist() == (-X @ W).tolist()
        assert any(change.startswith(f"Left out {layer},") for change in checkpoint.preview("onnx").changes)
    else:
        with pytest.raises(ExportError, match="draws random numbers"):
            run(checkpoint, {})
