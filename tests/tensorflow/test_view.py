import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.attributes import TensorAttribute
from ckpt_inspector.core.graph import Edge
from ckpt_inspector.formats.tensorflow.graphs.view import graph_view
from ckpt_inspector.formats.tensorflow.schema import PROTO
from ckpt_inspector.views.graph.attributes import attribute_texts
from ckpt_inspector.views.graph.details import details_html
from ckpt_inspector.views.graph.diagram import build_diagram
from ckpt_inspector.views.graph.folding import first_unfolded, fold
from ckpt_inspector.views.graph.level import Level
from tests.support import entry


def graph(case):
    return ci.load(entry(f"tensorflow/{case}")).graph


def view(*nodes, **graph_def):
    """Each node is "name op input..."."""
    records = [{"name": name, "op": op, "input": inputs} for name, op, *inputs in map(str.split, nodes)]
    return graph_view(PROTO["MetaGraphDef"](graph_def={"node": records, **graph_def}), {}, {})


def by_name(graph):
    return {node.name: node for node in graph.nodes}


def outputs(graph):
    return [graph.nodes[edge.node].name for edge in graph.outputs]


@pytest.mark.parametrize(
    ("case", "boxes"),
    [
        ("tf1_adam_ema", "training x net/fc1 net/bn net/Tanh net/fc2 y"),
        ("tl_npz_dict_bn_py2", "x fc1 bn1 fc2 bn2 out y"),
        ("frozen_pb", "x net/fc1 net/bn net/Tanh net/fc2 y splat"),
        ("savedmodel_tf2", "serving_default_x StatefulPartitionedCall"),
    ],
)
def test_a_graph_opens_as_its_layers(case, boxes):
    opened = graph(case)
    flat = build_diagram(opened)
    *shown, output = fold(opened, flat, first_unfolded(opened, flat)).boxes
    assert ["/".join(box.scope) or opened.nodes[box.node].name for box in shown] == boxes.split()
    assert output.kind == "output"


def test_plumbing_is_labelled_by_purpose():
    opened = graph("tf1_adam_ema")
    nodes = by_name(opened)
    expected = {
        "net/fc1/kernel": None,
        "net/bn/moving_mean": None,
        "net/fc1/kernel/read": "read",
        "net/fc1/kernel/Initializer/random_uniform": "initializer",
        "net/fc1/kernel/Adam": "optimizer",
        "net/bn/batchnorm/add/y": "constant",
        "net/bn/cond_2/AssignMovingAvg": "update",
        "gradients/AddN": "gradient",
        "Square": "loss",
        "mean_output/value": "metric",
        "save/Assign": "saver",
        "init": "control",
    }
    assert {name: nodes[name].plumbing for name in expected} == expected
    assert (opened.inputs, outputs(opened)) == (("training", "x"), ["y"])
    assert nodes["net/fc1/kernel"].tensors == ("net/fc1/kernel",)


def test_names_alone_make_no_plumbing():
    opened = view("x Placeholder", "gradients/a Relu x", "save/x_grad/b Relu gradients/a", "init Relu save/x_grad/b")
    assert not any(node.plumbing for node in opened.nodes)


def test_training_is_found_under_any_name():
    opened = view(
        *("x Placeholder", "label Placeholder", "w VariableV2", "y MatMul x w", "error Sub y label"),
        *("penalty L2Loss w", "total Add error penalty", "back/Fill Fill", "back/y_grad/m MatMul back/Fill x"),
        "step ApplyGradientDescent w back/y_grad/m",
    )
    assert [node.name for node in opened.nodes if not node.plumbing] == ["x", "w", "y"]
    assert outputs(opened) == ["y"]


def test_dangling_inputs_and_cycles():
    opened = view("a Merge gone b:1 ^lost", "b Switch a ^a", "c Identity c")
    assert [(node.inputs, node.after) for node in opened.nodes] == [
        ((Edge(1, 1),), ()),
        ((Edge(0),), (0,)),
        ((Edge(2),), ()),
    ]


def test_attributes_describe_weights_and_spell_out_settings():
    frozen = graph("frozen_pb")
    nodes = by_name(frozen)
    assert dict(nodes["net/fc1/kernel"].attrs) == {"dtype": "float32", "value": TensorAttribute((5, 6), "float32")}
    assert attribute_texts(frozen, nodes["net/fc1/kernel"]) == {"dtype": "float32", "value": "float32 (5, 6)"}
    assert attribute_texts(frozen, nodes["net/bn/batchnorm/add/y"])["value"] == "float32 (): 0.001"
    assert attribute_texts(frozen, nodes["x"])["shape"] == "(?, 5)"
    assert ("x", (None, 5), "float32") in frozen.input_specs


def test_called_functions_are_subgraphs():
    opened = graph("savedmodel_tf2")
    assert outputs(opened) == ["StatefulPartitionedCall"]
    (wrapper,) = by_name(opened)["StatefulPartitionedCall"].subgraphs.values()
    (body,) = (body for node in wrapper.nodes for body in node.subgraphs.values())
    assert all(len(node.inputs) == 2 for node in body.nodes if node.op == "MatMul")
    assert "MatMul" in {node.op for node in body.nodes}
    assert len(body.outputs) == 1


def test_variables_that_share_a_name_get_their_own_rows():
    nodes = by_name(graph("savedmodel_tf2"))
    assert [nodes[name].tensors for name in ("w_1", "w")] == [
        (f"blocks/{block}/w/.ATTRIBUTES/VARIABLE_VALUE",) for block in (0, 1)
    ]


def test_a_function_may_call_itself():
    function = {"signature": {"name": "f"}, "node_def": [{"name": "again", "op": "f"}, {"name": "r", "op": "Relu"}]}
    opened = view("call f", library={"function": [function]})
    body = opened.nodes[0].subgraphs["f"]
    assert body.nodes[0].subgraphs["f"] is body
    assert "<dt>Relu</dt><dd>1</dd>" in details_html(Level(opened), {}, 0)
