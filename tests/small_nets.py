"""A two-layer ONNX model, for tests of what runs one."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def two_layers(path, activation="Relu"):
    """x (batch, 4) -> hidden -> active -> y."""
    weights = np.random.default_rng(0).uniform(0.1, 1, (2, 4, 4)).astype("f4")
    nodes = [
        helper.make_node("MatMul", ["x", "w0"], ["hidden"]),
        helper.make_node(activation, ["hidden"], ["active"]),
        helper.make_node("MatMul", ["active", "w1"], ["y"]),
    ]
    ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 4])] for name in "xy")
    graph = helper.make_graph(nodes, "net", *ends, [numpy_helper.from_array(w, f"w{n}") for n, w in enumerate(weights)])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path
