"""What a box says, and what the search finds."""

from dataclasses import replace

import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.graph import Edge, Graph
from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.views.graph.labels import operator_title
from ckpt_inspector.views.graph.scene import build_scene
from ckpt_inspector.views.graph.search import Match, find_matches
from ckpt_inspector.views.graph.settings import brief_settings
from ckpt_inspector.views.graph.shape_labels import label_shapes
from tests.graphs import data, graph_of, operator, parameter, scoped
from tests.support import FIXTURES


def plain(text):
    return text.replace("\N{MULTIPLICATION SIGN}", "x")


@pytest.mark.parametrize(
    ("notation", "op", "attrs", "weight", "expected"),
    [
        ("plain", "Activation", {"act_type": "relu"}, None, "relu"),
        ("plain", "LeakyReLU", {}, None, "leaky"),
        ("plain", "Convolution", {"kernel": "(7L, 7L)", "stride": "(2, 2)"}, None, "7x7, stride 2"),
        ("plain", "Convolution", {"kernel": "(3,)", "stride": "(1,)"}, None, "kernel 3"),
        ("plain", "Pooling", {"kernel": "(3, 3)", "stride": "(2, 1)"}, None, "max 3x3, stride 2x1"),
        ("plain", "Pooling", {"kernel": "(1, 1)", "global_pool": "True", "pool_type": "avg"}, None, "global avg"),
        ("plain", "conv2d", {"kernel_size": "[3, 3]", "strides": "(2, 2)"}, None, "3x3, stride 2"),
        ("plain", "Dropout", {"mode": "training"}, None, ""),
        ("tensorflow", "Conv2D", {"strides": (1, 2, 2, 1)}, (5, 3, 8, 16), "5x3, stride 2"),
        ("tensorflow", "MaxPool", {"ksize": (1, 1, 3, 3), "data_format": b"NCHW"}, None, "3x3"),
        ("onnx", "Conv", {"strides": (2, 2)}, (64, 3, 7, 7), "7x7, stride 2"),
        ("onnx", "MaxPool", {"kernel_shape": (3, 3)}, None, "3x3"),
        ("onnx", "MatMul", {}, (2, 3, 4), ""),
        ("keras", "Conv2D", {"kernel_size": [3, 3], "strides": [1, 1], "activation": "relu"}, None, "3x3, relu"),
        ("keras", "MaxPooling2D", {"pool_size": [2, 2], "strides": None}, None, "2x2"),
        ("keras", "Dense", {"activation": "linear"}, None, ""),
        ("keras", "Dense", {"activation": {"class_name": "function"}}, None, ""),
    ],
)
def test_a_box_has_the_settings_that_matter(notation, op, attrs, weight, expected):
    assert plain(brief_settings(operator("node", op=op, attrs=attrs), notation, [weight])) == expected


def test_a_folded_layer_has_its_kernel_and_activation():
    conv = operator("conv/Conv2D", 0, 1, op="Conv2D", attrs={"strides": (1, 2, 2, 1)})
    nodes = tuple(map(scoped, [data("x"), parameter("conv/kernel"), conv, operator("conv/Relu", 2, op="Relu")]))
    tensors = {"conv/kernel": Tensor(name="conv/kernel", shape=(3, 3, 1, 8), dtype="float32")}
    card = build_scene(Graph(nodes, (), notation="tensorflow"), tensors).cards[1]
    assert (card.title, plain(card.settings)) == ("+ conv", "3x3, stride 2, relu")


def test_a_fused_operator_is_named_for_what_it_does():
    assert operator_title("fused_nn_conv2d_add_nn_relu_1") == "conv2d add relu"
    assert operator_title("fuse__contrib_conv2d_NCHWc_elemwise_add") == "conv2d NCHWc add"
    assert operator_title("FusedBatchNormV3") == "FusedBatchNormV3"


def test_the_names_of_a_resnet_are_whole():
    name, weight = "/layer2/layer2.0/downsample/downsample.0/Conv", "layer2.0.downsample.1.running_mean"
    card = build_scene(graph_of(operator(name, tensors=(weight,))), {}).cards[0]
    assert (card.subtitle, card.rows[0].label) == (name, weight)


def test_outputs_have_their_own_names():
    graph = Graph((data("x"), operator("split", 0)), (Edge(1), Edge(1, 1)))
    assert build_scene(graph, {}).cards[-1].title == "split and split:1"
    assert build_scene(replace(graph, output_names=("boxes", "scores")), {}).cards[-1].title == "boxes and scores"


def test_a_saved_model_names_its_outputs_as_its_signature_does():
    graph = ci.load(FIXTURES / "tensorflow/savedmodel_tf2").graph
    titles = [card.title for card in build_scene(graph, {}).cards if card.style == "output"]
    assert titles == list(graph.output_names) and not {node.name for node in graph.nodes} >= set(titles)


def test_an_onnx_input_is_drawn_with_its_shape():
    ckpt = ci.load(FIXTURES / "onnx/onnx_external_data")
    graph = ckpt.graph
    scene = build_scene(graph, {})
    assert (scene.cards[scene.start].style, scene.cards[scene.start].title) == ("input", graph.inputs[0])
    assert (scene.start, 0) in scene.diagram.links
    assert list(label_shapes(graph, scene.diagram, None).texts) == [scene.start]
    inference = ckpt.infer({"x": (7, 8)})
    assert label_shapes(graph, scene.diagram, inference).texts[scene.start] == "7\N{MULTIPLICATION SIGN}8"


def test_search_puts_the_exact_name_first_and_then_layers():
    nodes = [
        parameter("conv1_weight"),
        operator("conv10_fwd"),
        operator("conv1_fwd"),
        operator("a", tensors=("conv1.b",)),
    ]
    assert find_matches(nodes, " Conv1") == [Match(2), Match(1), Match(0), Match(3, "conv1.b")]
    assert find_matches([operator("w_fwd"), parameter("w")], "w") == [Match(1), Match(0)]
