"""Which axis of a weight holds its output channels, and what the check for dead channels makes of that."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save_model

import ckpt_inspector as ci
from ckpt_inspector.analysis.layouts import Layout
from ckpt_inspector.checkpoint import state_of
from tests.mxnet.building import finding, write_model, write_params
from tests.support import FIXTURES, entry


def layout_of(path, name="w"):
    checkpoint = ci.load(path)
    return state_of(checkpoint).layouts.of(checkpoint.tensors[name])


@pytest.mark.parametrize(
    ("op", "inputs", "settings", "shape", "expected"),
    [
        ("Convolution", "x w", {}, (8, 4, 3, 3), ((0,), 1)),
        ("Convolution", "x w", {"layout": "NHWC"}, (8, 3, 3, 4), ((0,), 3)),
        ("Deconvolution", "x w", {}, (4, 8, 3, 3), ((1,), 0)),
        ("Deconvolution", "x w", {"num_group": 4}, (4, 1, 3, 3), ((1,), 0, 4)),
        ("FullyConnected", "x w", {}, (8, 4), ((0,), 1)),
        ("dot", "x w", {}, (4, 8), ((1,), 0)),
        ("dot", "x w", {"transpose_b": True}, (8, 4), ((0,), 1)),
        ("dot", "w x", {}, (8, 4), ((0,), 1)),
    ],
)
def test_mxnet_operators(op, inputs, settings, shape, expected, tmp_path):
    path = write_model(tmp_path, [(op, "out", inputs.split(), settings)], {"arg:w": shape})
    assert layout_of(path) == Layout(*expected, is_known=True)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "shape", "expected"),
    [
        ("ConvTranspose", "x w", {"group": 2}, (4, 8, 3, 3), ((1,), 0, 2)),
        ("Gemm", "x w", {}, (4, 8), ((1,), 0)),
        ("Gemm", "x w", {"transB": 1}, (8, 4), ((0,), 1)),
        ("MatMul", "x cast", {}, (4, 8), ((1,), 0)),
        ("MatMul", "w x", {}, (8, 4), ((0,), 1)),
        ("QLinearMatMul", "x s z w s z s z", {}, (4, 8), ((1,), 0)),
        ("LSTM", "x w r", {}, (2, 8, 4), ((0, 1), 2)),
    ],
)
def test_onnx_operators(op, inputs, attributes, shape, expected, tmp_path):
    nodes = [helper.make_node("Cast", ["w"], ["cast"], to=1), helper.make_node(op, inputs.split(), ["y"], **attributes)]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    graph = helper.make_graph(nodes, "g", [x], [y], [numpy_helper.from_array(np.ones(shape, "f"), "w")])
    save_model(helper.make_model(graph), tmp_path / "m.onnx")
    assert layout_of(tmp_path / "m.onnx") == Layout(*expected, is_known=True)


@pytest.mark.parametrize(
    "path", [FIXTURES / "keras/functional/model.keras", entry("tensorflow/frozen_pb"), entry("tensorflow/tf1_adam_ema")]
)
def test_real_graphs_have_their_outputs_last(path):
    checkpoint = ci.load(path)
    layouts = [(row, state_of(checkpoint).layouts.of(row)) for row in checkpoint.tensors.values()]
    known = [(row, layout) for row, layout in layouts if layout.is_known]
    assert known and all(layout.outputs == (len(row.shape) - 1,) for row, layout in known)


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ({"layers/depthwise_conv2d/vars/0": (3, 3, 64, 1)}, ((2, 3), None)),
        ({"depthwise_block/pointwise_kernel": (1, 1, 4, 8)}, ((3,), 2)),
        ({"conv2d_transpose/kernel": (3, 3, 8, 4)}, ((2,), 3)),
        ({"up/kernel:0": (3, 3, 8, 4), "up/bias:0": (8,)}, ((2,), 3)),
        ({"deconv/kernel": (3, 3, 4, 8), "deconv/bias": (8,)}, ((3,), 2)),
    ],
)
def test_tensorflow_without_a_graph(shapes, expected, tmp_path):
    np.savez(tmp_path / "m.npz", **{name: np.ones(shape) for name, shape in shapes.items()})
    assert layout_of(tmp_path / "m.npz", next(iter(shapes))) == Layout(*expected)


@pytest.mark.parametrize(
    ("weight", "bias", "expected"),
    [
        ((8, 8, 3, 3), 8, ((0,), 1)),
        ((4, 8, 3, 3), 8, ((1,), 0)),
        ((4, 3, 3, 3), 6, ((1,), 0, 2)),
        ((4, 8), 8, ((1,), 0)),
    ],
)
def test_a_bias_tells_which_axis_has_the_outputs(weight, bias, expected, tmp_path):
    write_params(tmp_path / "m.params", {"up.weight": weight, "up.bias": (bias,)})
    assert layout_of(tmp_path / "m.params", "up.weight") == Layout(*expected)


def test_an_unused_input_of_dot_is_no_dead_channel(tmp_path):
    def dead(weight):
        path = write_model(tmp_path, [("dot", "out", ["x", "w"])], {"arg:w": weight})
        return finding(ci.load(path), "dead-channels", values=True)

    assert dead([[1, 2], [0, 0], [3, 4]]) is None
    assert "w has 1 of 2." in dead([[1, 0], [2, 0], [3, 0]]).message
