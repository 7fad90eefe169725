"""ONNX nodes that are out of order."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from onnx.helper import make_node

import ckpt_inspector as ci


def graph(nodes, inputs, output):
    values = [helper.make_tensor_value_info(name, 1, [2]) for name in (*inputs, output)]
    return helper.make_graph(nodes, output, values[:-1], values[-1:])


def opened(nodes, folder):
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph(nodes, ["x"], "y"), opset_imports=opsets, ir_version=8), folder / "m.onnx")
    return ci.load(folder / "m.onnx")


def test_a_subgraph_is_sorted_and_put_behind_what_it_reads_from_outside(tmp_path):
    then = graph([make_node("Neg", ["twice"], ["a"]), make_node("Add", ["h", "h"], ["twice"])], [], "a")
    otherwise = graph([make_node("Identity", ["x"], ["b"])], [], "b")
    nodes = [
        make_node("Constant", [], ["yes"], value=helper.make_tensor("", onnx.TensorProto.BOOL, [], [True])),
        make_node("If", ["yes"], ["y"], then_branch=then, else_branch=otherwise),
        make_node("Relu", ["x"], ["h"]),
    ]
    ckpt = opened(nodes, tmp_path)
    with pytest.raises(onnx.checker.ValidationError) as refusal:
        onnx.checker.check_model(tmp_path / "m.onnx")
    found = ckpt.diagnose(error=refusal.value)[0]
    assert (found.code, set(found.subjects)) == ("unsorted-nodes", {"a", "y"})
    fixed = ckpt.apply(found.fixes[0])
    assert not fixed.diagnose() and not fixed.export(tmp_path / "out").losses
    onnx.checker.check_model(tmp_path / "out" / "m.onnx")
    [y] = onnxruntime.InferenceSession(tmp_path / "out" / "m.onnx").run(None, {"x": np.float32([-1, 2])})
    assert y.tolist() == [0, -4]


def test_a_cycle_is_not_offered_to_be_sorted(tmp_path):
    ckpt = opened([make_node("Add", ["x", "h"], ["y"]), make_node("Relu", ["y"], ["h"])], tmp_path)
    assert [found.code for found in ckpt.diagnose()] == ["invalid-graph"]
