from ckpt_inspector.core.graph import Edge, Graph, Node
from ckpt_inspector.views.graph.diagram import Box, Parameter, build_diagram, parameters_of
from tests.graphs import data, graph_of, operator, parameter, tied


def test_parameters_fold_into_their_operators():
    diagram = build_diagram(tied())
    assert diagram.boxes == (
        Box(0, "input"),
        Box(3, "operator", (Parameter(1, "shared_weight"), Parameter(2, "first_bias"))),
        Box(4, "parameter", (Parameter(4, "spare"),)),
        Box(5, "operator", (Parameter(1, "shared_weight"),)),
        Box(5, "output"),
    )
    assert diagram.links == ((0, 1), (1, 3), (3, 4))


def test_every_node_can_be_found():
    assert build_diagram(tied()).holders == {0: [0], 1: [1, 3], 2: [1], 3: [1], 4: [2], 5: [3]}


def test_parameters_of_an_operator_and_of_a_folded_parameter():
    diagram = build_diagram(tied())
    assert [p.tensor for p in parameters_of(tied(), diagram, 3)] == ["shared_weight", "first_bias"]
    assert [p.tensor for p in parameters_of(tied(), diagram, 2)] == ["first_bias"]


def test_a_layer_may_hold_its_own_tensors():
    diagram = build_diagram(graph_of(operator("dense", tensors=("kernel", "bias"))))
    assert diagram.boxes[0].parameters == (Parameter(0, "kernel"), Parameter(0, "bias"))


def test_a_parameter_without_a_row_is_still_listed():
    diagram = build_diagram(graph_of(Node(name="w", op="null", kind="parameter"), operator("dense", 0)))
    assert diagram.boxes[0].parameters == (Parameter(0, None),)


def test_a_parameter_that_is_returned_keeps_its_box():
    diagram = build_diagram(Graph((parameter("w"), operator("dense", 0)), (Edge(0),)))
    assert [box.kind for box in diagram.boxes] == ["parameter", "operator", "output"]
    assert diagram.links == ((0, 1), (0, 2))


def test_repeated_forward_and_dangling_edges():
    diagram = build_diagram(Graph((operator("square", 1, 1, 99, -1), data("x")), (Edge(42),)))
    assert len(diagram.boxes) == 2
    assert diagram.links == ((1, 0),)
