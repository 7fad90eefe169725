"""The Inspector, driven through its controls with no browser."""

import itertools
import re
import subprocess
import sys
import threading

import ipywidgets as w
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core import progress
from ckpt_inspector.core.errors import FixRefusedError
from ckpt_inspector.ui import explorer, status
from ckpt_inspector.ui.bridge import Bridge
from ckpt_inspector.ui.graph.canvas import Canvas
from ckpt_inspector.ui.graph.pane import GraphPane
from tests.support import entry
from tests.ui.driving import click, failing, find, pane, shown, walk

CASE = "mxnet/sparse-linear"


def test_the_chooser_makes_a_target(inspect):
    inspector = inspect()
    assert "the findings that hold for any" in shown(inspector)
    find(inspector, w.Dropdown, tooltip="Release").label = "MXNet 1.9"
    find(inspector, w.Checkbox, description="npx.set_np()").value = True
    assert str(inspector.workspace.target) == "mxnet-1.9+gluon+np"
    click(inspector, "Repair")
    assert "no errors" in shown(pane(inspector, "summary"))
    assert find(inspector, w.Checkbox, description="np-shape").value


def test_a_release_that_is_not_listed_is_shown(inspect):
    assert find(inspect(target="mxnet-1.7+module"), w.Dropdown, tooltip="Release").label == "mxnet-1.7"


def test_a_fix_shows_its_note_beforehand(inspect):
    inspector = inspect(target="mxnet-1.9+gluon")
    fix = inspector.workspace.findings[0].fixes[0]
    assert fix.note
    assert fix.note in shown(inspector)
    click(inspector, fix.label)
    assert "ckpt.apply('densify')" in inspector.to_python()
    click(inspector, "Undo")
    assert not inspector.checkpoint.history


def test_a_refused_toggle_goes_back(inspect, monkeypatch):
    inspector = inspect()
    monkeypatch.setattr(ci.Checkpoint, "apply", failing(FixRefusedError("not on this one")))
    toggle = find(inspector, w.Checkbox, description="np-shape")
    toggle.value = True
    assert not toggle.value
    assert "not on this one" in shown(pane(inspector, "edits"))


@pytest.mark.parametrize(("safety", "options"), [("lossy", {"pattern": "bias", "to": "b"}), ("safe", {"to": "b"})])
def test_a_lossy_or_incomplete_fix_opens_the_form(inspect, monkeypatch, safety, options):
    finding = ci.Finding("x", "error", "<b>", fixes=(ci.Fix("rename", options, safety, "Try"),))
    monkeypatch.setattr(ci.Checkpoint, "diagnose", lambda *_, **__: [finding])
    inspector = inspect()
    assert "&lt;b&gt;" in shown(inspector)
    click(inspector, "Try…")
    form = pane(inspector, "form")
    tabs = find(inspector, w.Tab)
    assert tabs.children[tabs.selected_index] is form
    find(form, w.Text).value = "bias"
    click(form, "Preview")
    assert "Would change" in shown(form)
    assert not inspector.checkpoint.history
    click(form, "Apply")
    assert "b" in inspector.checkpoint.tensors


def test_every_fix_has_a_form_and_selected_rows_fill_it(inspect):
    inspector = inspect()
    form = pane(inspector, "form")
    for fix in inspector.checkpoint.remedies:
        find(form, w.Dropdown).value = fix
        click(form, "Preview")
        assert "Unexpected" not in shown(form)
    find(form, w.Dropdown).value = "sparsify"
    inspector.workspace.select_tensors(["bias"])
    click(form, "Apply")
    assert inspector.checkpoint.recipe.steps[0].options == {"names": ["bias"]}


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
    assert not any(isinstance(widget, w.Tab) for widget in walk(inspector, hidden=True))
    inspector.wait()
    click(inspector, inspector.workspace.findings[0].fixes[0].label)
    assert "densify" in inspector.to_python()


def test_closing_leaves_no_widget_open(inspect):
    registry = sys.modules["ipywidgets.widgets.widget"]._instances
    before = set(registry)
    inspector = inspect(target="mxnet-1.9+gluon+np")
    find(inspector, Bridge, hidden=True)._handle_custom_msg({"kind": "ready"}, [])
    inspector.workspace.select_tensors(["weight"])
    click(inspector, "Repair")
    inspector.close()
    assert [type(registry[key]) for key in set(registry) - before] == []


def test_it_works_without_anywidget():
    code = "import sys; sys.modules['anywidget'] = None; import ckpt_inspector as ci; print(ci.Inspector(sys.argv[1]))"
    done = subprocess.run([sys.executable, "-c", code, entry(CASE)], capture_output=True, text=True)
    assert "row_sparse" in done.stdout, done.stderr
