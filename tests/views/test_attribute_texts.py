"""A graph's inputs and attributes are typed, and are worded only for display."""

import numpy as np
import onnx
import pytest
from onnx import helper

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.attributes import TensorAttribute
from ckpt_inspector.core.capabilities import trial_of
from ckpt_inspector.formats.keras.contents import KerasContents
from ckpt_inspector.views.graph.attributes import attribute_texts
from ckpt_inspector.views.graph.changes import changed_nodes
from tests.support import entry


def onnx_file(folder, shape=("batch", 2), **attributes):
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"], **attributes)], "g", [x], [y])
    onnx.save(helper.make_model(graph), folder / "m.onnx")
    return folder / "m.onnx"


def test_onnx(tmp_path):
    value = onnx.numpy_helper.from_array(np.ones(3, "f4"))
    graph = ci.load(onnx_file(tmp_path, alpha=0.1, axis=1, mode="edge", pads=range(17), value=value)).graph
    (node,) = graph.nodes
    assert graph.inputs == ("x",) and graph.input_specs == (("x", (None, 2), "float32"),)
    assert node.attrs["pads"] == tuple(range(17)) and node.attrs["value"] == TensorAttribute((3,), "float32")
    assert attribute_texts(graph, node) == {
        "alpha": "0.1",
        "axis": "1",
        "mode": "edge",
        "pads": f"{list(range(16))} ...",
        "value": "a tensor of shape (3,)",
        "(graph inputs)": "x",
    }


def test_keras():
    config = {"name": "x", "batch_shape": [None, 4], "dtype": "int32", "sparse": False, "note": "n" * 300}
    model = {"config": {"layers": [{"class_name": "InputLayer", "config": config}]}}
    graph = KerasContents(name="m.h5", members=(), config=model).graph
    texts = attribute_texts(graph, graph.nodes[0])
    assert graph.input_specs == (("x", (None, 4), "int32"),) and graph.nodes[0].attrs["sparse"] is False
    assert (texts["batch_shape"], texts["sparse"], texts["note"]) == ("[None, 4]", "False", "n" * 200)


def test_tvm_inputs_are_as_compiled():
    ((name, shape, dtype),) = ci.load(entry("tvm/graph-executor")).graph.input_specs
    assert (name, shape[0], dtype) == ("data", 1, "float32")


def test_an_attribute_that_is_nan_is_no_change(tmp_path):
    path = onnx_file(tmp_path, alpha=float("nan"), scales=[1.0, float("nan")])
    assert changed_nodes(ci.load(path).graph, ci.load(path).graph) == set()


@pytest.mark.parametrize(("declared", "fed"), [((-1, 2), (1, 2)), ((), ()), ((1, "width"), None), (None, None)])
def test_a_model_is_tried_only_on_inputs_of_known_shape(tmp_path, declared, fed):
    feeds = trial_of(state_of(ci.load(onnx_file(tmp_path, declared))).contents, {}).feeds
    assert (feeds and feeds["x"].shape) == fed
