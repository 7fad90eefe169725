"""The shapes of TensorFlow graphs."""

import sys

import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import CheckpointWarning
from ckpt_inspector.formats.tensorflow import contents
from tests.support import ROOT
from tests.tensorflow.samples import model

pytest.importorskip("onnx")

FIXTURES = ROOT / "tests" / "fixtures" / "tensorflow"
FLOATS = 'attr { key: "T" value { type: DT_FLOAT } }'


def node(name, op, *inputs, attributes=FLOATS):
    return f'node {{ name: "{name}" op: "{op}" input: {list(inputs)} {attributes} }}'


def dims(shape):
    return " ".join(f"dim {{ size: {size} }}" for size in shape)


def placeholder(name, *shape):
    kind = 'attr { key: "dtype" value { type: DT_FLOAT } }'
    return node(name, "Placeholder", attributes=f'{kind} attr {{ key: "shape" value {{ shape {{ {dims(shape)} }} }} }}')


def constant(name, shape, dtype="DT_FLOAT", values=""):
    tensor = f"tensor {{ dtype: {dtype} tensor_shape {{ {dims(shape)} }} {values} }}"
    kind = f'attr {{ key: "dtype" value {{ type: {dtype} }} }}'
    return node(name, "Const", attributes=f'{kind} attr {{ key: "value" value {{ {tensor} }} }}')


@pytest.fixture
def graph(tmp_path):
    def load(*nodes):
        (tmp_path / "graph.pbtxt").write_text("\n".join([*nodes, "versions { producer: 134 }"]))
        return ci.load(tmp_path / "graph.pbtxt")

    return load


@pytest.fixture
def convnet(graph):
    window = 'attr { key: "padding" value { s: "VALID" } } attr { key: "strides" value { list { i: [1, 1, 1, 1] } } }'
    return graph(
        placeholder("x", -1, -1, -1, -1),
        constant("kernel", (3, 3, 2, 4)),
        node("conv", "Conv2D", "x", "kernel", attributes=f"{FLOATS} {window}"),
        constant("sizes", (2,), "DT_INT32", "int_val: [1, 36]"),
        node("flat", "Reshape", "conv", "sizes"),
        constant("weight", (36, 5)),
        node("y", "MatMul", "flat", "weight"),
    )


@pytest.mark.parametrize("name", ["frozen_pb", "savedmodel_tf1", "tf1_adam_ema", "tf1_resource"])
def test_open_sizes_follow_the_input(name):
    ckpt = ci.load(FIXTURES / name)
    assert ckpt.shapes()["y:0"] == (None, 3)
    shapes = ckpt.shapes({"x": (7, 5)})
    assert (shapes["net/Tanh:0"], shapes["y:0"], shapes["net/fc2/kernel"]) == ((7, 6), (7, 3), (6, 3))


def test_shapes_pass_through_functions():
    shapes = ci.load(FIXTURES / "savedmodel_tf2").shapes({"serving_default_x": (7, 5)})
    assert shapes["StatefulPartitionedCall:0"] == (7, 3)


def test_both_branches_of_a_fed_flag_have_shapes():
    assert model("batch_norm_frozen").shapes({"x": (4, 3), "training": ()})["y:0"] == (4, 3)


def test_an_input_has_to_fit_its_placeholder():
    with pytest.raises(ci.CheckpointError, match=r"x has the shape \(\?, 5\), and not \(7, 4\)"):
        ci.load(FIXTURES / "frozen_pb").shapes({"x": (7, 4)})


def test_multiply_adds(convnet):
    assert [count for count in convnet.infer({"x": (1, 5, 5, 2)}).multiply_adds if count] == [36 * 18, 36 * 5]


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((1, 5, 5, 3), "conv: .*3 channels"),
        ((1, 6, 6, 2), r"flat: .*\(1, 4, 4, 4\)"),
        ((1, 1, 1, 2), "conv: .*too small"),
    ],
)
def test_the_node_that_cannot_take_an_input_is_named(convnet, shape, message):
    with pytest.raises(ci.CheckpointError, match=message):
        convnet.shapes({"x": shape})


def test_sizes_that_do_not_broadcast(graph):
    ckpt = graph(placeholder("a", -1), placeholder("b", -1), node("sum", "AddV2", "a", "b"))
    with pytest.raises(ci.CheckpointError, match=r"sum: .*\(2,\).*\(3,\)"):
        ckpt.shapes({"a": (2,), "b": (3,)})


def test_random_numbers_have_a_shape(graph):
    kinds = 'attr { key: "T" value { type: DT_INT32 } } attr { key: "dtype" value { type: DT_FLOAT } }'
    noise = node("noise", "RandomStandardNormal", "sizes", attributes=kinds)
    assert graph(placeholder("x", -1, 3), node("sizes", "Shape", "x"), noise).shapes()["noise:0"] == (None, 3)


def test_what_follows_an_unknown_operator_is_unknown(graph):
    ckpt = graph(placeholder("x", 2), node("own", "Homemade", "x"), node("y", "Neg", "own"))
    with pytest.warns(CheckpointWarning, match="no shape rule for Homemade,"):
        assert ckpt.shapes() == {"x:0": (2,), "own:0": None, "y:0": None}


def test_a_graph_opens_without_onnx(monkeypatch):
    monkeypatch.setattr(contents, "find_spec", lambda name: None)
    monkeypatch.setitem(sys.modules, "onnx", None)
    ckpt = ci.load(FIXTURES / "frozen_pb")
    assert ckpt.infer() is None
    with pytest.raises(ci.CheckpointError, match=r'pip install ".\[onnx\]"'):
        ckpt.shapes()
