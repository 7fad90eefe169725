"""Running models from the Compare tab, driven through its controls with no browser."""

import math
import shutil

import ipywidgets as w
import numpy as np
import onnx
import pytest
from ipywidgets.widgets.widget import _instances
from onnx import helper, numpy_helper

import ckpt_inspector as ci
from ckpt_inspector.views.depth.drawing import MOST_BARS, plot_html, table_html, verdict_html
from ckpt_inspector.views.depth.profile import Limit, Point, Profile
from tests.support import ROOT
from tests.ui.driving import click, find, open_tab, pane, shown

SAMPLES = ROOT / "notebooks" / "samples"


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("face", "port"):
        shutil.copytree(SAMPLES / name, name)
    before, made = set(_instances), []

    def open_compare(path):
        made.append(ci.Inspector(path, static=True))
        return made[-1], open_tab(made[-1], "Compare")

    yield open_compare
    for inspector in made:
        inspector.close()
    assert set(_instances) <= before


def press(tab, label, other=None, data=None):
    for box, text in ((find(tab, w.Text), other), (find(pane(tab, "trial"), w.Text), data)):
        if text is not None:
            box.value = text
    click(tab, label)
    tab.workspace.wait()


def selected(inspector):
    return inspector.checkpoint.graph.nodes[inspector.workspace.selection.node].name


def write_scaling(path, factors):
    """Each layer multiplies by its factor."""
    names = ["x", *(f"layer{at}" for at in range(len(factors)))]
    weights = [numpy_helper.from_array(np.eye(2, dtype="f4") * by, f"w{at}") for at, by in enumerate(factors)]
    nodes = [helper.make_node("MatMul", [names[at], f"w{at}"], [name], name) for at, name in enumerate(names[1:])]
    ends = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 2])] for name in (names[0], names[-1])]
    graph = helper.make_graph(nodes, "scaling", *ends, weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    np.savez("x.npz", x=np.float32([[100, 200]]))


def test_a_wrong_port_is_found_mended_and_repeated_by_the_script(opened):
    inspector, tab = opened("port/port.onnx")
    assert inspector.workspace.tinting is None
    press(tab, "Run both", "face", "port/batch.npz")
    assert selected(inspector) == "conv4"
    nodes = inspector.checkpoint.graph.nodes
    tints = {nodes[at].name: tint for at, tint in inspector.workspace.tinting.nodes.items()}
    assert [tints[name] for name in ("conv3", "conv4", "conv5")] == ["sound", "origin", "faulty"]
    assert "tint-origin" in shown(open_tab(inspector, "Model"))

    press(open_tab(inspector, "Compare"), "Transpose conv4.w1")
    assert "tint-" not in shown(pane(inspector, "sides"))
    assert "Run it again" in shown(tab)
    press(tab, "Run both")
    assert set(inspector.workspace.tinting.nodes.values()) == {"sound"}
    exec(inspector.to_python(), scope := {})
    assert "differs" not in set(scope["values"].status)


def test_an_overflow_leads_to_a_cast_with_the_same_data(opened):
    write_scaling("net.onnx", [1, 1000, 0.001, 0.5])
    inspector, tab = opened("net.onnx")
    press(tab, "Activations", data="x.npz")
    assert selected(inspector) == "layer1"
    press(tab, "Cast to float16…")
    inspector.wait()
    click(open_tab(inspector, "Fixes"), "Apply")
    inspector.wait()
    assert inspector.checkpoint.recipe.steps[0].options["data"] == "x.npz"
    press(open_tab(inspector, "Compare"), "Run both")  # against itself before the cast
    assert set(inspector.workspace.tinting.nodes.values()) == {"sound"}


def test_recorded_values_stand_for_a_model_and_a_failure_clears_the_result(opened):
    write_scaling("net.onnx", [1, 2, 3])
    np.savez("recorded.npz", layer0=np.float32([[100, 200]]), layer1=np.float32([[1, 2]]))
    np.savez("misnamed.npz", image=np.float32([[1, 2]]))
    inspector, tab = opened("net.onnx")
    press(tab, "Run both", "recorded.npz", "x.npz")
    assert selected(inspector) == "layer1"
    press(tab, "Run both", data="misnamed.npz")
    assert "image" in tab.status.error and "(1, 2)" in tab.status.error
    assert inspector.workspace.tinting is None
    assert "layer1" not in shown(tab)
    find(tab, w.Text, description="Tolerance").value = "nan"
    press(tab, "Run both")
    assert "The tolerance is a number" in tab.status.error


def test_a_graph_that_cannot_run_is_not_offered_a_run(opened):
    inspector, tab = opened(str(next((ROOT / "tests" / "fixtures").rglob("*.keras"))))
    assert inspector.checkpoint.graph and "Run both" not in shown(tab)
    assert "Run both" in shown(opened("port/port.onnx")[1])


def test_a_deep_plot_keeps_the_origin_and_names_stay_text():
    heights = [0, math.nan, math.inf, 1e-45, 3.0] * 1000
    points = [Point(f"<v{at}>", at, "faulty", height, ("<b>",)) for at, height in enumerate(heights)]
    points[4003] = points[4003]._replace(tint="origin")
    meanings = {"origin": "first", "faulty": "differs"}
    profile = Profile("<v>", "error", ("<v>",), ("<v>",), tuple(points), ("<v>",), "Error", Limit(0, "limit"), meanings)
    plot, table = plot_html(profile, 4003), table_html(profile, 4003, is_live=True)
    assert plot.count("data-line") <= MOST_BARS
    assert 'data-line="4003" role="option" aria-selected="true"' in plot
    assert '<tr data-line="4003" class="tint-origin ckpt-lit">' in table
    assert "<v" not in plot + table + verdict_html(profile)
