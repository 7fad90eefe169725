"""What is said of an ONNX model is what ONNX Runtime does with it."""

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.helper import make_node
from onnx.helper import make_tensor_value_info as value

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.editing.repairing import usual_verdicts
from tests.mxnet.building import finding

WEIGHT = np.arange(2048, dtype="f4").reshape(64, 32)
PRODUCT = make_node("MatMul", ["x", "w"], ["h"], name="product")


def model(*nodes, weight=WEIGHT, x=("N", 64), y=None, opset=17, **fields):
    nodes = nodes or (PRODUCT, make_node("Relu", ["h"], ["y"]))
    weights = [numpy_helper.from_array(weight, "w")]
    graph = helper.make_graph(nodes, "", [value("x", 1, x)], [value("y", 1, y)], weights)
    opsets = [helper.make_opsetid("", opset)] if opset else []
    return helper.make_model(graph, opset_imports=opsets, **{"ir_version": 8} | fields)


def opened(proto, tmp_path, name="m.onnx"):
    onnx.save(proto, tmp_path / name)
    return ci.load(tmp_path / name)


def then(*args, **kwargs):
    return model(PRODUCT, make_node(*args, **kwargs))


def on_image(op, **attributes):
    return model(make_node(op, ["x"], ["y"], **attributes), x=(1, 4, 4, 4))


CASES = {
    "sound": (model(), None),
    "unsorted": (model(make_node("Relu", ["h"], ["y"]), PRODUCT), None),
    "stale output shape": (model(y=(3, 3, 3)), None),
    "negative sizes": (model(x=(-1, -1)), None),
    "long doc_string": (model(doc_string="words " * 2000), None),
    "no opset": (model(opset=None), "missing-opset"),
    "no such operator": (then("Rellu", ["h"], ["y"]), "unknown-operator"),
    "operator of a later opset": (then("Gelu", ["h"], ["y"]), "unknown-operator"),
    "no such attribute": (then("Relu", ["h"], ["y"], slope=1), "invalid-graph"),
    "mixed types": (model(weight=WEIGHT.astype("f2")), "invalid-graph"),
    "wrong width": (model(x=(1, 63)), "invalid-graph"),
    "cycle": (then("Add", ["h", "y"], ["y"]), "invalid-graph"),
    "dangling": (then("Add", ["h", "b"], ["y"]), "dangling-input"),
    "nodes of one name": (then("Relu", ["h"], ["y"], name="product"), "runtime-refuses"),
    "no kernel": (model(opset=5), "runtime-refuses"),
    "pads within the kernel": (on_image("MaxPool", kernel_shape=[2, 2], pads=[1] * 4), None),
    "pads beyond the kernel": (on_image("MaxPool", kernel_shape=[2, 2], pads=[2] * 4), "runtime-refuses"),
    "unknown word": (on_image("MaxPool", kernel_shape=[2, 2], auto_pad="SAME"), "runtime-refuses"),
    "even size": (on_image("LRN", size=4), "runtime-refuses"),
    "opset of the future": (model(opset=99), "runtime-refuses"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_is_the_runtimes(case, tmp_path):
    proto, code = CASES[case]
    ckpt = opened(proto, tmp_path)
    assert [f.code for f in ckpt.diagnose("onnx") if f.severity == "error"] == ([code] if code else [])
    assert ckpt.verdicts()["verdict"].tolist() == ["fails" if code else "loads"]
    if code is None:
        onnxruntime.InferenceSession(ckpt.path)
    else:
        with pytest.raises(Exception, match="ONNXRuntimeError"):
            onnxruntime.InferenceSession(ckpt.path)


def test_an_operator_of_another_domain_is_unchecked(tmp_path):
    (verdict,) = usual_verdicts(state_of(opened(then("Gelu", ["h"], ["y"], domain="com.microsoft"), tmp_path)))
    assert verdict.verdict == "unchecked" and "com.microsoft.Gelu" in verdict.reason


def test_a_checker_that_dies_gives_no_verdict(tmp_path, monkeypatch):
    (tmp_path / "dies.py").write_text("raise SystemExit(1)")
    monkeypatch.setattr("ckpt_inspector.formats.onnx.examiner.__file__", str(tmp_path / "dies.py"))
    assert opened(model(), tmp_path).verdicts()["verdict"].tolist() == ["unchecked"]


@pytest.mark.parametrize(
    ("declared", "given", "fits"),
    [
        (("N", 64), (5, 64), True),
        (("N", 64), (5, 63), False),
        (("N", 64), (64,), False),
        (("N", "C"), (5, 63), False),
        (None, (5, 64), True),
    ],
)
def test_input_shapes_are_held_against_the_graph(declared, given, fits, tmp_path):
    found = opened(model(x=declared), tmp_path).diagnose(inputs={"x": given})
    assert [f.code for f in found if f.severity == "error"] == ([] if fits else ["shape-mismatch"])


def test_the_summary_has_the_ends_and_a_conversion_names_what_it_leaves(tmp_path):
    helper.set_model_props(proto := model(y=("N", 32)), {"labels": "cat dog"})
    ckpt = opened(proto, tmp_path)
    assert (ckpt.summary()["Inputs"], ckpt.summary()["Outputs"]) == ("x: float32 (N, 64)", "y: float32 (N, 32)")
    losses = " ".join(ckpt.export(tmp_path / "m.npz").losses)
    assert "labels" in losses and "opset_import" in losses and "The graph in m.onnx" in losses
    assert ckpt.export(tmp_path / "out").losses == []


@pytest.mark.parametrize("indices", [[1, 34], [[0, 1], [1, 2]]])
def test_a_sparse_initializer_is_a_row_that_edits_reach(indices, tmp_path):
    proto, dense = model(), np.zeros((64, 32), "f4")
    dense[0, 1], dense[1, 2] = 5, 7
    parts = numpy_helper.from_array(np.float32([5, 7]), "w"), numpy_helper.from_array(np.int64(indices))
    del proto.graph.initializer[:]
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, dense.shape))
    ckpt = opened(proto, tmp_path)
    np.testing.assert_array_equal(ckpt.array("w"), dense)
    assert ckpt.verdicts()["verdict"].tolist() == ["loads"]
    (file,) = ckpt.apply("rename", pattern="w", to="kernel").export(tmp_path / "out").files
    (y,) = onnxruntime.InferenceSession(file).run(None, {"x": np.ones((1, 64), "f4")})
    np.testing.assert_array_equal(y[0], dense.sum(0))


@pytest.mark.parametrize("dtype", ["uint2", "int2", "int4", "float4_e2m1fn", "float6_e2m3fn"])
def test_packed_types_are_unpacked(dtype, tmp_path):
    if not hasattr(onnx.TensorProto, dtype.upper().replace("_", "").removesuffix("FN")):
        pytest.skip("the installed onnx package predates this type")
    weight = np.array([1, 0, 1, 1, 0, 3 if dtype == "uint2" else -2, 1]).astype(getattr(ml_dtypes, dtype))
    array = opened(model(weight=weight), tmp_path).array("w")
    assert array.dtype == weight.dtype and array.astype("f4").tolist() == weight.astype("f4").tolist()


def test_a_constant_with_too_few_bytes_is_damage(tmp_path):
    constant = numpy_helper.from_array(WEIGHT, "table")
    constant.raw_data = constant.raw_data[:-4]
    ckpt = opened(model(make_node("Constant", [], ["y"], value=constant)), tmp_path)
    assert "table holds 8,188 bytes" in finding(ckpt, "damaged-file").message


def test_an_unused_initializer_with_too_few_bytes_is_no_failure(tmp_path):
    proto = model(make_node("Relu", ["x"], ["y"]), weight=WEIGHT[0])
    proto.graph.initializer[0].raw_data = b"1234"
    ckpt = opened(proto, tmp_path)
    onnxruntime.InferenceSession(ckpt.path)
    assert ckpt.verdicts()["verdict"].tolist() == ["unchecked"]
    assert "w holds 4 bytes" in finding(ckpt, "unread-file").message
