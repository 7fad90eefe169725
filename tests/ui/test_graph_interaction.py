"""Subgraphs, search, traces, marks and the cut, as the kernel sees them."""

from array import array
from dataclasses import replace

import anywidget
import ipywidgets
import pytest

import ckpt_inspector as ci
from ckpt_inspector.analysis.tracing import Wiring, distinct_names
from ckpt_inspector.core.findings import Finding
from ckpt_inspector.core.graph import Edge, Graph
from ckpt_inspector.ui.explorer import ExplorerPane
from ckpt_inspector.ui.graph.pane import GraphPane
from ckpt_inspector.views.graph.changes import changed_nodes, changed_tensors
from ckpt_inspector.views.graph.labels import family
from ckpt_inspector.workspace import Workspace
from tests.graphs import chain, data, graph_of, layered, operator, parameter, tied
from tests.support import FIXTURES
from tests.ui.test_graph_folding import FOLDED, button, labels, titles
from tests.ui.test_graph_pane import TENSORS, alerts, both_views, click, details, documents, drawing, opened, part, pick


def press(pane, action, card):
    canvas = part(pane, anywidget.AnyWidget)
    canvas._handle_custom_msg({"scene": canvas.scene["serial"], "card": card, "action": action}, [])


def marked(pane, kind):
    table = part(pane, anywidget.AnyWidget).marks[kind]
    return None if table is None else list(array("i", table))


def find(pane, text):
    search = part(pane, ipywidgets.Text)
    search.value = text
    search._handle_custom_msg({"event": "submit"}, [])


def forked():
    return graph_of(data("x"), operator("left", 0), operator("right", 0), operator("join", 1, 2))


def looped():
    inner = graph_of(data("x"), parameter("w"), operator("cell", 0, 1, op="Cell"))
    body = graph_of(data("x"), operator("call", 0, op="Call", subgraphs={"f": inner}))
    return graph_of(data("x"), operator("loop", 0, op="While", subgraphs={"body": body, "test": chain(2)}))


@pytest.fixture
def explore():
    workspace = Workspace()
    explorer = ExplorerPane(workspace, may_go_live=False)

    def open_case(case):
        workspace.open(FIXTURES / case)
        explorer.go_live()
        return workspace, part(explorer, GraphPane)

    yield open_case
    explorer.close()
    workspace.close()


@both_views
def test_subgraphs_open_and_the_breadcrumb_leads_back(static):
    pane, calls = opened(looped(), static)
    pane.select(1)
    button(pane, "Open body").click()
    pick(pane, "call (Call)")
    button(pane, "Open f").click()
    assert titles(pane) == ["x", "Cell", "cell"]
    assert labels(pane) == ["Model", "loop: body", "call: f"]
    pick(pane, "cell (Cell)")
    assert calls == [(1, None), (1, "w")]
    button(pane, "Model").click()
    assert "While" in titles(pane) and "loop" in details(pane) and "Model" not in labels(pane)


def test_keys_open_a_subgraph_and_a_selection_from_outside_leaves_it():
    pane, _ = opened(looped())
    pane.on_select(lambda node, _: pane.select(node))
    press(pane, "activate", 1)  # which of the two is for the user to say
    button(pane, "Open body").click()
    press(pane, "activate", 1)
    assert "Cell" in titles(pane)
    press(pane, "back", 0)
    assert "Call" in titles(pane)
    click(pane, 1, row=0)
    assert "Cell" in titles(pane)
    pane.select(0)
    assert "While" in titles(pane)


def test_an_empty_subgraph_says_so():
    pane, _ = opened(graph_of(operator("loop", subgraphs={"body": Graph((), ())})))
    press(pane, "activate", 0)
    assert alerts(pane) == ["The subgraph 'body' has no nodes."]


def test_enter_unfolds_and_folds_and_the_focus_follows():
    pane, _ = opened(layered())
    canvas = part(pane, anywidget.AnyWidget)
    press(pane, "activate", 2)
    assert titles(pane)[canvas.scene["focus"]] == "Dense"
    press(pane, "activate", 3)
    assert (titles(pane), canvas.scene["focus"]) == (FOLDED, 2)


@both_views
def test_search_unfolds_its_way_to_each_match_in_turn(static):
    pane, calls = opened(layered(), static)
    find(pane, "relu")
    assert titles(pane) == ["x", "Dense", "Relu", "+ net/b", "net/b/relu"]
    find(pane, "relu")
    find(pane, "relu")
    assert [node for node, _ in calls] == [4, 8, 4]
    find(pane, "init")
    assert "NoOp" in titles(pane) and part(pane, ipywidgets.Checkbox).value


def test_a_trace_follows_edges_one_way_and_survives_damage():
    wiring = Wiring(forked())
    assert (wiring.trace([1], "inputs"), wiring.trace([1], "consumers")) == ({0, 1}, {1, 3})
    assert Wiring(graph_of(operator("a", 1, 9), operator("b", 0, -1))).trace([0], "inputs") == {0, 1}


def test_a_trace_stays_until_it_is_ended():
    pane, _ = opened(forked())
    press(pane, "consumers", 1)
    click(pane, 2)
    assert sorted(marked(pane, "traced")) == [1, 3, 4]
    button(pane, "End the trace").click()
    assert marked(pane, "traced") is None


def test_the_picture_dims_what_is_off_the_trace():
    pane, _ = opened(forked(), static=True)
    pane.select(1)
    button(pane, "Trace inputs").click()
    dimmed = drawing(pane).findall(".//g[@class='card layer dimmed']/text[@class='subtitle']")
    assert [text.text for text in dimmed] == ["right", "join"]


def test_a_folded_scope_has_the_worst_badge_of_its_nodes():
    pane, _ = opened(layered())
    pane.show_findings(
        [
            Finding("a", "info", "of both", ("net/a/w", "net/a/mul", "net/b/relu")),
            Finding("b", "error", "of <one>", ("net/a/relu", "some-file")),
        ]
    )
    assert marked(pane, "badges") == [1, 0, 2, 2, 2, 1]  # card, severity, count
    click(pane, 1)
    assert marked(pane, "badges") == [1, 2, 1, 2, 0, 1, 3, 2, 1]
    click(pane, 2)
    assert "of <one>" in details(pane) and "of both" not in details(pane)


def test_a_caller_has_the_badges_of_its_subgraphs_but_not_of_namesakes():
    pane, _ = opened(looped())
    pane.show_findings([Finding("a", "error", "", ("x",)), Finding("b", "warning", "", ("cell",))])
    assert marked(pane, "badges") == [0, 0, 1, 1, 1, 1]


def test_changes_are_found_by_name_when_positions_move():
    after = graph_of(data("x"), operator("new", 0), operator("left", 0), operator("right", 1), operator("join", 2, 3))
    assert changed_nodes(forked(), after) == {1, 3}
    assert changed_nodes(forked(), Graph(forked().nodes, (Edge(1),))) == {1}
    assert changed_nodes(looped(), looped()) == set()
    assert changed_nodes(looped(), looped(), {"w"}) == {1}
    cast = {"shared_weight": replace(TENSORS["shared_weight"], dtype="float16")}
    assert changed_nodes(tied(), tied(), changed_tensors(TENSORS, cast)) == {1}


def test_a_fix_marks_only_its_nodes_until_it_is_undone(explore):
    workspace, pane = explore("mxnet/control-flow")
    assert marked(pane, "changed") == []
    workspace.apply("cast", dtype="float16", names=["cell_bias"])
    assert [titles(pane)[card] for card in marked(pane, "changed")] == ["_foreach"]
    find(pane, "_foreach0")
    button(pane, "Open body").click()
    assert [titles(pane)[card] for card in marked(pane, "changed")] == ["FullyConnected"]
    workspace.undo()
    assert marked(pane, "changed") == []


def test_a_cut_says_what_it_drops_before_it_is_made(explore):
    workspace, pane = explore("tensorflow/tf1_adam_ema")
    before = workspace.current
    find(pane, "net/fc1/MatMul")
    button(pane, "Use as output").click()
    assert "Cut the graph" not in labels(pane)
    button(pane, "Preview the cut").click()
    workspace.wait()
    assert any("net/bn/beta" in text and "lose" in text for each in documents(pane) for text in each.itertext())
    assert workspace.current is before
    button(pane, "Cut the graph").click()
    assert workspace.current.recipe == before.apply("cut-graph", outputs=["net/fc1/MatMul"]).recipe
    assert "Cancel" not in labels(pane)


def test_no_button_of_the_cut_changes_its_place(explore):
    workspace, pane = explore("tensorflow/tf1_adam_ema")
    find(pane, "net/fc1/MatMul")
    button(pane, "Use as output").click()
    preview, cancel = button(pane, "Preview the cut"), button(pane, "Cancel")
    for _ in range(2):
        preview.click()
        workspace.wait()
    assert (preview.description, cancel.description, workspace.can_undo) == ("Preview the cut", "Cancel", False)
    assert "Cut the graph" in labels(pane)


def test_a_preview_is_made_off_the_kernel_and_dropped_when_the_outputs_change(explore):
    workspace, pane = explore("tensorflow/tf1_adam_ema")
    find(pane, "net/fc1/MatMul")
    button(pane, "Use as output").click()
    button(pane, "Preview the cut").click()
    assert any("Working out" in text for each in documents(pane) for text in each.itertext())
    find(pane, "net/fc2/MatMul")
    button(pane, "Use as output").click()
    workspace.wait()
    assert "Cut the graph" not in labels(pane)


def test_a_weight_is_never_an_output(explore):
    _, pane = explore("tensorflow/tf1_adam_ema")
    find(pane, "net/fc1/kernel")
    button(pane, "Use as output").click()
    assert "New outputs: net/fc1/MatMul" in ["".join(each.itertext()) for each in documents(pane)]
    assert details(pane)[0] == "MatMul"
    for name in ("net/fc1/kernel/read", "x"):
        find(pane, name)
        assert name in details(pane) and "Use as output" not in labels(pane)


def test_search_finds_a_weight_that_its_operator_holds_and_picks_its_row():
    pane, calls = opened(graph_of(data("x"), operator("first", 0, tensors=("fc.weight", "fc.bias"))))
    canvas = part(pane, anywidget.AnyWidget)
    find(pane, "first")
    assert canvas.selection["rows"] == []
    find(pane, "fc.")
    find(pane, "fc.")
    assert calls[1:] == [(1, "fc.weight"), (1, "fc.bias")]
    assert canvas.selection["rows"] == [[1, 1]]


def test_a_new_search_starts_at_the_layer_whatever_is_selected():
    pane, calls = opened(tied())
    pane.select(3)
    find(pane, "first")
    find(pane, "first")
    assert [node for node, _ in calls] == [3, 2]


def test_opening_resets_the_search_and_the_plumbing(explore):
    workspace, pane = explore("tensorflow/tf1_adam_ema")
    find(pane, "save/restore_all")
    assert part(pane, ipywidgets.Checkbox).value
    workspace.open(FIXTURES / "mxnet/control-flow")
    assert (part(pane, ipywidgets.Text).value, part(pane, ipywidgets.Checkbox).value) == ("", False)
    assert part(pane, ipywidgets.Dropdown).label.endswith("nodes")


def test_details_have_attributes_before_findings():
    pane, _ = opened(tied())
    pane.show_findings([Finding("a", "error", "a fault", ("first",))])
    pane.select(3)
    assert details(pane).index("units") < details(pane).index("a fault") < details(pane).index("Inputs")


def test_a_refused_cut_says_why(explore):
    workspace, pane = explore("tensorflow/savedmodel_tf2")
    find(pane, "StatefulPartitionedCall")
    button(pane, "Use as output").click()
    button(pane, "Preview the cut").click()
    workspace.wait()
    assert any("only a TensorFlow 1 graph" in text for each in documents(pane) for text in each.itertext())
    assert "Cut the graph" not in labels(pane)


def test_no_cut_is_offered_for_a_format_without_one(explore):
    _, pane = explore("tvm/graph-executor")
    find(pane, "softmax")
    assert "Trace inputs" in labels(pane) and "Use as output" not in labels(pane)


def test_namesakes_are_numbered():
    assert distinct_names(graph_of(data("a"), data("b"), data("a"))) == ["a#1", "b", "a#2"]


def test_a_click_reads_a_bounded_number_of_nodes():
    class Counting(tuple):
        reads = 0

        def __getitem__(self, index):
            self.reads += 1
            return super().__getitem__(index)

        def __iter__(self):
            self.reads += len(self)
            return super().__iter__()

    nodes = Counting(chain(3000).nodes)
    pane, _ = opened(Graph(nodes, ()))
    click(pane, 0)  # builds the index of consumers
    nodes.reads = 0
    click(pane, 0)
    click(pane, 2000)
    assert "step2000" in details(pane) and nodes.reads < 1000


@pytest.mark.parametrize(
    ("kind", "operators"),
    {
        "layer": "Convolution FullyConnected RNN Conv2D BatchMatMulV2 tvmgen_default_fused_nn_conv2d_add_nn_relu_1",
        "norm": "BatchNorm LRN FusedBatchNormV3 L2Normalization fused_nn_lrn",
        "activation": "LeakyReLU _contrib_quantized_act Relu6 fused_nn_softmax",
        "pool": "Pooling UpSampling _contrib_BilinearResize2D ResizeBilinear MaxPool fused_nn_max_pool2d",
        "math": "elemwise_add broadcast_mul _plus_scalar AddV2 BiasAdd RealDiv Rsqrt fused_add_1",
        "layout": "Flatten Concat SwapAxis ExpandDims StridedSlice Cast fused_layout_transform",
        "control": "_foreach _cond _while_loop StatelessIf Switch StatefulPartitionedCall",
        "other": "Dropout Identity RandomStandardNormal _sample_multinomial LinearRegressionOutput SparseToDense",
    }.items(),
)
def test_operators_are_coloured_by_kind(kind, operators):
    assert {op: family(op) for op in operators.split()} == dict.fromkeys(operators.split(), kind)


def test_the_legend_lists_the_kinds_that_are_drawn():
    checkpoint = ci.load(FIXTURES / "tvm/graph-executor")
    pane, _ = opened(checkpoint.graph)
    assert list(documents(pane)[0].find(".//*[@aria-label='Legend']").itertext()) == [
        "input, output",
        "layer",
        "activation",
    ]
