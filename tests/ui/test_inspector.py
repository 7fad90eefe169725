"""The Inspector, driven through its controls with no browser."""

import itertools
import re
import subprocess
import sys
import threading

import ipywidgets as w
import pytest

from ckpt_inspector.core import progress
from ckpt_inspector.ui import explorer, status
from ckpt_inspector.ui.bridge import Bridge
from ckpt_inspector.ui.graph.canvas import Canvas
from ckpt_inspector.ui.graph.pane import GraphPane
from tests.support import entry
from tests.ui.driving import click, failing, find, pane, shown

CASE = "mxnet/sparse-linear"


def test_errors_are_shown_in_place_and_in_the_text_form(inspect, monkeypatch):
    inspector = inspect("<absent>.params", target="nonsense")
    assert "&lt;absent&gt;.params: there is no such file" in shown(inspector)
    assert re.search("no such file.*unknown framework", inspector._repr_mimebundle_()["text/plain"], re.S)
    monkeypatch.setattr(explorer.TablePane, "show", failing(ZeroDivisionError("oops")))
    inspector = inspect()
    assert "Unexpected ZeroDivisionError: oops" in shown(pane(inspector, "explorer"))
    assert "row_sparse" in inspector._repr_mimebundle_()["text/plain"]


def test_progress_is_throttled_and_goes_away(monkeypatch):
    place, labels = status.Status(), set()
    monkeypatch.setattr(status, "monotonic", itertools.count(step=0.01).__next__)
    with place.reporting(), progress.task("Writing", 100):
        for _ in range(100):
            progress.advance(1)
            labels.add(shown(place.widget))
    assert 3 <= len(labels) <= 7
    assert not shown(place.widget)


@pytest.mark.parametrize("answers", [True, False])
def test_a_large_graph_is_drawn_once(inspect, monkeypatch, answers):
    drawn, timers = [], []
    monkeypatch.setattr(explorer, "LARGE_GRAPH_NODES", 1)
    monkeypatch.setattr(threading.Timer, "start", lambda timer: timers.append(timer))
    monkeypatch.setattr(GraphPane, "show", lambda _, graph, *_rest: drawn.append(graph) if graph else None)
    monkeypatch.setattr(GraphPane, "select", lambda *_: None)
    inspector = inspect()
    assert not drawn
    if answers:
        find(inspector, Bridge, hidden=True)._handle_custom_msg({"kind": "ready"}, [])
    timers[0].function(*timers[0].args)
    assert len(drawn) == 1


def test_a_large_graph_comes_before_most_other_widgets(inspect, monkeypatch):
    monkeypatch.setattr(explorer, "LARGE_GRAPH_NODES", 1)
    inspector = inspect(target="mxnet-1.9+gluon")
    find(inspector, Bridge, hidden=True)._handle_custom_msg({"kind": "ready"}, [])
    assert find(inspector, Canvas).scene
    assert find(inspector, w.Tab).titles == ("Model",)
    inspector.wait()
    click(inspector, inspector.workspace.findings[0].fixes[0].label)
    assert "densify" in inspector.to_python()


def test_closing_leaves_no_widget_open(inspect):
    registry = sys.modules["ipywidgets.widgets.widget"]._instances
    before = set(registry)
    inspector = inspect(target="mxnet-1.9+gluon+np")
    find(inspector, Bridge, hidden=True)._handle_custom_msg({"kind": "ready"}, [])
    inspector.workspace.select_tensors(["weight"])
    click(inspector, "Repair both")
    inspector.close()
    assert [type(registry[key]) for key in set(registry) - before] == []


def test_it_works_without_anywidget():
    code = "import sys; sys.modules['anywidget'] = None; import ckpt_inspector as ci; print(ci.Inspector(sys.argv[1]))"
    done = subprocess.run([sys.executable, "-c", code, entry(CASE)], capture_output=True, text=True)
    assert "row_sparse" in done.stdout, done.stderr
