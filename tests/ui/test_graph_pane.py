from dataclasses import replace
from xml.etree import ElementTree

import anywidget
import ipywidgets
import pytest

from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.ui.graph.pane import GraphPane
from ckpt_inspector.views.graph.labels import columns, local_name, shortened
from ckpt_inspector.views.graph.scene import build_scene
from ckpt_inspector.views.graph.svg import MAX_CARDS, picture_html
from tests.graphs import chain, data, graph_of, operator, parameter, tied

TENSORS = {"shared_weight": Tensor(name="shared_weight", shape=(4, 7), dtype="float32")}
SHAPE = "4\N{MULTIPLICATION SIGN}7"


def descendants(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from descendants(child)


def part(pane, kind):
    return next(widget for widget in descendants(pane) if isinstance(widget, kind))


def documents(pane):
    """The pane's HTML, parsed strictly, without its style sheet."""
    values = [widget.value for widget in descendants(pane) if isinstance(widget, ipywidgets.HTML)]
    return [ElementTree.fromstring(value) for value in values if value and not value.startswith("<style>")]


def details(pane):
    return list(documents(pane.details)[0].itertext())


def drawing(pane):
    return next(document for document in documents(pane) if document.get("data-ckpt-graph"))


def alerts(pane):
    return [part.text for document in documents(pane) for part in document.iter() if part.get("role") == "alert"]


def opened(graph, static=False):
    pane, calls = GraphPane(static), []
    pane.on_select(lambda *call: calls.append(call))
    pane.show(graph, TENSORS)
    return pane, calls


def click(pane, card, row=None, scene=None):
    canvas = part(pane, anywidget.AnyWidget)
    serial = canvas.scene["serial"] if scene is None else scene
    canvas._handle_custom_msg({"scene": serial, "card": card, "row": row}, [])


def pick(pane, label):
    part(pane, ipywidgets.Dropdown).label = label


both_views = pytest.mark.parametrize("static", [False, True])


@both_views
def test_shows_nothing_when_there_is_no_graph(static):
    pane, _ = opened(tied(), static)
    pane.select(3)
    pane.show(None, {})
    pane.select(3)
    assert {box.layout.display for box in (pane._top, pane._stage, pane.details)} == {"none"}


@both_views
def test_select_shows_details_and_does_not_call_back(static):
    pane, calls = opened(tied(), static)
    pane.select(3)
    assert {"Dense", "first", "units", "4", "x", "shared_weight", f"{SHAPE} no values, float32"} <= set(details(pane))
    pane.select(1)
    assert {"Used by", "first", "second"} <= set(details(pane))
    pane.select(4)
    assert "no operator" in details(pane)
    pane.select(None)
    assert "Click a box" in details(pane)[0]
    assert calls == []


def test_subgraphs_are_named_and_sized():
    pane, _ = opened(graph_of(operator("loop", subgraphs={"body": chain(7)})))
    pane.select(0)
    assert details(pane)[-3:] == ["Subgraphs", "body", "7 nodes"]


@both_views
def test_finding_and_picking_a_node_calls_back(static):
    pane, calls = opened(tied(), static)
    part(pane, ipywidgets.Text).value = "SPA"
    assert [label for label, _ in part(pane, ipywidgets.Dropdown).options] == ["1 match", "spare (parameter)"]
    pick(pane, "spare (parameter)")
    assert calls == [(4, "spare")]


def test_clicks_name_the_node_and_its_tensor():
    pane, calls = opened(tied())
    click(pane, 0)
    click(pane, 1)
    click(pane, 1, row=1)
    assert calls == [(0, None), (3, "shared_weight"), (2, "first_bias")]


def test_a_click_on_a_replaced_drawing_is_dropped():
    pane, calls = opened(tied())
    old = part(pane, anywidget.AnyWidget).scene["serial"]
    pane.show(chain(2), {})
    click(pane, 4, scene=old)
    assert calls == []


def test_echoing_a_click_does_not_move_the_view():
    pane, _ = opened(tied())
    pane.on_select(lambda node, _: pane.select(node))
    click(pane, 3, row=0)
    selection = part(pane, anywidget.AnyWidget).selection
    assert (selection["cards"], selection["reveal"]) == ([1, 3], False)


def test_a_stub_names_its_far_end_and_leads_there():
    graph = graph_of(*chain(70).nodes, operator("join", 69, 0))
    stubs = {card.title: i for i, card in enumerate(build_scene(graph, {}).cards) if card.style == "stub"}
    assert list(stubs) == ["to join", "from x"]
    pane, calls = opened(graph)
    click(pane, stubs["to join"])
    assert calls == [(70, None)]
    assert part(pane, anywidget.AnyWidget).selection["reveal"]


def test_viewport_and_selection_outlive_a_rename_but_not_another_graph():
    pane, _ = opened(tied())
    canvas = part(pane, anywidget.AnyWidget)
    viewport = canvas.scene["viewport"]
    pane.select(3)
    pane.show(graph_of(*(replace(node, name=f"net_{node.name}") for node in tied().nodes)), TENSORS)
    assert canvas.scene["viewport"] == viewport
    assert "net_first" in details(pane) and "net_first" in canvas.scene["texts"]
    pane.show(chain(9), {})
    assert canvas.scene["viewport"] != viewport
    assert canvas.selection["cards"] == []


@both_views
def test_a_failing_callback_is_shown_until_the_next_pick(static):
    pane, _ = opened(tied(), static)
    pane.on_select(lambda node, _: 1 / node)
    pick(pane, "x (input)")
    assert alerts(pane) == ["ZeroDivisionError: division by zero"]
    pick(pane, "first (Dense)")
    assert alerts(pane) == []


@both_views
def test_text_from_a_file_stays_text(static):
    odd = '<i>&"\n\udc80'
    graph = graph_of(data(odd), parameter(odd), operator(odd, 0, 1, op=odd, attrs={odd: odd}))
    pane, _ = opened(graph, static)
    pane.select(2)
    assert details(pane).count('<i>&"\\n\\udc80') == 6
    assert not any(document.findall(".//i") for document in documents(pane) + documents(pane.details))
    for widget in descendants(pane):
        for value in widget.get_state().values():
            assert not isinstance(value, str) or "\udc80" not in value


def test_the_static_pane_is_made_of_stock_widgets():
    pane, _ = opened(tied(), static=True)
    assert {widget._model_module for widget in descendants(pane)} == {"@jupyter-widgets/controls"}
    pane.select(1)
    assert len(drawing(pane).findall(".//g[@class='card layer selected']")) == 2


def test_a_huge_picture_is_cut_to_the_selection_and_says_so():
    scene = build_scene(chain(2000), {})
    picture = ElementTree.fromstring(picture_html(scene, selected=[1500]))
    texts = list(picture.itertext())
    assert len(picture.findall(".//rect[@class='body']")) == MAX_CARDS
    assert "step1500" in texts and "step1" not in texts
    assert texts[-1].startswith("Showing 500 of 2,001 boxes")


def test_absent_values_are_marked_only_beside_stored_ones():
    def rows(tensors):
        return [(row.note, row.absent) for row in build_scene(tied(), tensors).cards[1].rows]

    stored = replace(TENSORS["shared_weight"], data=object())
    assert rows({"shared_weight": stored}) == [(SHAPE, False), ("no values", True)]
    assert rows(TENSORS) == [(SHAPE, False), ("", False)]


def test_a_box_lists_only_its_first_parameters():
    graph = graph_of(*(parameter(f"w{i}") for i in range(30)), operator("fused", *range(30)))
    assert [row.label for row in build_scene(graph, {}).cards[0].rows] == ["w0", "w1", "w2", "w3", "w4", "and 25 more"]


@both_views
def test_close_leaves_no_widget_open(static):
    registry = ipywidgets.widgets.widget._instances
    before = set(registry)
    pane, _ = opened(tied(), static)
    pane.close()
    pane.close()
    assert set(registry) <= before


@pytest.mark.parametrize(
    ("name", "owner", "label"),
    [
        ("net_conv0_weight", "net_conv0_fwd", "weight"),
        ("bn_moving_mean", "bn", "moving_mean"),
        ("layers.1.bias", "layers.10", "1.bias"),
        ("w", "dense", "w"),
        ("fc_", "fc", "fc_"),
    ],
)
def test_a_parameter_drops_what_its_operator_already_says(name, owner, label):
    assert local_name(name, owner) == label


def test_long_labels_keep_their_end():
    assert shortened("abcdef", 6) == "abcdef"
    assert shortened("abcdefg", 6) == "…cdefg"
    assert columns(shortened("重" * 20, 10)) <= 10


def test_the_picker_shows_its_heading_again_when_the_selection_goes():
    pane, calls = opened(tied())
    pane.select(3)
    pane.select(None)
    assert (part(pane, ipywidgets.Dropdown).label, calls) == ("6 nodes", [])
