from dataclasses import replace

import anywidget
import ipywidgets

from ckpt_inspector.core.graph import Graph
from ckpt_inspector.views.graph.scene import build_scene
from tests.graphs import layered, tied
from tests.ui.test_graph_pane import both_views, click, descendants, details, drawing, opened, part


def titles(pane):
    return [card.title for card in pane._scene.cards]


def button(pane, label):
    return next(w for w in descendants(pane) if isinstance(w, ipywidgets.Button) and w.description == label)


def labels(pane):
    return [w.description for w in descendants(pane) if isinstance(w, ipywidgets.Button) and w.description]


FOLDED = ["x", "+ net/a", "+ net/b", "net/b/relu"]


def test_clicks_unfold_and_fold_in_place():
    pane, calls = opened(layered())
    canvas = part(pane, anywidget.AnyWidget)
    viewport = canvas.scene["viewport"]
    assert titles(pane) == FOLDED
    click(pane, 2)
    assert titles(pane) == ["x", "+ net/a", "Dense", "Relu", "net/b/relu"]
    clicked, (_, before) = pane._scene.layout.rects[2], canvas.scene["origin"]
    click(pane, 2, row=1)
    assert titles(pane) == FOLDED
    assert pane._scene.layout.rects[2].y - canvas.scene["origin"][1] == clicked.y - before
    assert (calls, canvas.scene["viewport"]) == ([], viewport)


def test_a_folded_scope_lists_its_variables_to_click():
    pane, calls = opened(layered())
    click(pane, 2, row=0)
    assert (calls, titles(pane)) == ([(5, "net/b/w")], FOLDED)


@both_views
def test_buttons_fold_around_the_selection(static):
    pane, _ = opened(layered(), static)
    assert "Unfold" not in labels(pane)
    pane.select(1)
    button(pane, "Unfold").click()
    assert titles(pane) == ["x", "Dense", "Relu", "+ net/b", "net/b/relu"]
    button(pane, "Fold").click()
    button(pane, "Fold").click()
    assert titles(pane) == ["x", "+ net", "net/b/relu"]
    assert "Fold" not in labels(pane)


def test_the_picture_highlights_the_scope_of_hidden_plumbing():
    pane, _ = opened(layered(), static=True)
    pane.select(9)
    assert "+ net/a" in drawing(pane).find(".//g[@class='card scope layer selected']").itertext()
    assert "plumbing: initializer" in details(pane)


@both_views
def test_the_checkbox_shows_plumbing_and_leaves_other_graphs_alone(static):
    pane, _ = opened(layered(), static)
    part(pane, ipywidgets.Checkbox).value = True
    assert "NoOp" in titles(pane)
    pane.show(tied(), {})
    assert pane._scene == build_scene(tied(), {})
    assert part(pane, ipywidgets.Checkbox).layout.display == "none"


def test_what_is_unfolded_outlives_an_edit():
    pane, _ = opened(layered())
    click(pane, 1)
    pane.show(Graph(layered().nodes[:-2], layered().outputs), {})
    assert "Relu" in titles(pane)


def test_a_scope_from_a_file_stays_text():
    nodes = tuple(replace(node, scope=tuple(f"<i>\n{name}" for name in node.scope)) for node in layered().nodes)
    pane, _ = opened(Graph(nodes, ()), static=True)
    assert "+ <i>\\nnet/<i>\\na" in drawing(pane).itertext()
