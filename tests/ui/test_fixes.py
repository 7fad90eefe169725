"""The Fixes tab and the controls beside the tab bar."""

import threading

import ipywidgets as w
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import FixRefusedError
from ckpt_inspector.workspace import background_checks
from tests.support import ROOT, entry
from tests.ui.driving import choose_fix, click, failing, find, open_tab, pane, shown, walk

SAMPLES = ROOT / "notebooks" / "samples"


def propose(monkeypatch, fix):
    finding = ci.Finding("x", "error", "<b>", fixes=(fix,))
    monkeypatch.setattr(ci.Checkpoint, "diagnose", lambda *_, **__: [finding])


def steps(inspector):
    return [(step.fix, step.options) for step in inspector.checkpoint.recipe]


def test_the_fixes_for_this_file_come_first(inspect):
    lists = [box for box in walk(open_tab(inspect(), "Fixes")) if isinstance(box, w.Select)]
    assert (lists[0].tooltip, lists[0].options) == ("Fixes: For this file", ("Densify", "Turn np-shape on"))
    assert not any("Other" in box.tooltip for box in lists)


@pytest.mark.parametrize("path", [entry("mxnet/sparse-linear"), *(SAMPLES / s for s in ("tensorlayer-bn", "tvm-map"))])
def test_every_fix_has_a_form_that_speaks_of_its_own_fields(inspect, path):
    inspector = inspect(path)
    for remedy in inspector.checkpoint.remedies.values():
        form = choose_fix(inspector, remedy.title)
        click(form, "Preview")
        assert inspector.wait()
        assert "Unexpected" not in shown(form)
        assert not any(f"'{option.name}'" in form.status.error for option in remedy.options)
        assert f"apply {remedy.id}" not in form.status.error


@pytest.mark.parametrize(("safety", "options"), [("lossy", {"pattern": "bias", "to": "b"}), ("safe", {"to": "b"})])
def test_a_lossy_or_incomplete_fix_opens_the_form(inspect, monkeypatch, safety, options):
    propose(monkeypatch, ci.Fix("rename", options, safety, "Try"))
    inspector = inspect()
    assert "&lt;b&gt;" in shown(inspector)
    click(inspector, "Try…")
    form, tabs = pane(inspector, "form"), find(inspector, w.Tab)
    assert tabs.titles[tabs.selected_index] == "Fixes"
    find(form, w.Text).value = "bias"
    click(form, "Preview")
    assert "Would change" in shown(form)
    assert not inspector.checkpoint.history
    click(form, "Apply")
    assert "b" in inspector.checkpoint.tensors


def test_a_blank_form_takes_the_selected_rows(inspect):
    inspector = inspect()
    form = choose_fix(inspector, "Sparsify")
    inspector.workspace.select_tensors(["bias"])
    click(form, "Apply")
    assert steps(inspector) == [("sparsify", {"names": ["bias"]})]


@pytest.mark.parametrize("way", ["proposed", "typed", "selected"])
def test_a_filled_form_takes_them_only_when_asked(inspect, monkeypatch, way):
    propose(monkeypatch, ci.Fix("drop", {"names": ["bias"]}, "lossy", "Drop it"))
    inspector = inspect()
    if way == "proposed":
        click(inspector, "Drop it…")
    elif way == "typed":
        find(choose_fix(inspector, "Drop tensors"), w.Textarea).value = "bias"
    else:
        inspector.workspace.select_tensors(["bias"])
        click(inspector, "Fix selected…")
    form = pane(inspector, "form")
    inspector.workspace.select_tensors(["weight"])
    assert find(form, w.Textarea).value == "bias"
    click(form, "Use the 1 selected row")
    assert find(form, w.Textarea).value == "weight"


def test_an_applied_form_applies_again_only_after_a_change(inspect):
    inspector = inspect()
    form = choose_fix(inspector, "Rename by pattern")
    find(form, w.Text, tooltip="Find").value = "^"
    find(form, w.Text, tooltip="Replace with").value = "module."
    apply = find(form, w.Button, description="Apply")
    apply.click()
    apply.click()
    assert set(inspector.checkpoint.tensors) == {"module.weight", "module.bias"}
    find(form, w.Text, tooltip="Replace with").value = "net."
    apply.click()
    assert "net.module.bias" in inspector.checkpoint.tensors


def test_a_refused_toggle_goes_back(inspect, monkeypatch):
    inspector = inspect()
    monkeypatch.setattr(ci.Checkpoint, "apply", failing(FixRefusedError("not on this one")))
    toggle = find(inspector, w.Checkbox, description="np-shape")
    toggle.value = True
    assert not toggle.value
    assert "not on this one" in shown(pane(inspector, "edits"))


def test_a_shortcut_that_loses_nothing_takes_one_click(inspect):
    inspector = inspect(SAMPLES / "tensorlayer-bn")
    click(pane(inspector, "edits"), "Convert global variables")
    assert [fix for fix, _ in steps(inspector)] == ["move-collection"]
    assert "Fixed." in shown(pane(inspector, "strip"))


@pytest.fixture
def slow(inspect, monkeypatch):
    """An Inspector on a large checkpoint, whose fixes wait for the event."""
    monkeypatch.setattr(background_checks, "QUICK_BYTES", 0)
    inspector, may_end, apply = inspect(target="mxnet-1.9+gluon", static=True), threading.Event(), ci.Checkpoint.apply
    assert inspector.wait(30)
    monkeypatch.setattr(ci.Checkpoint, "apply", lambda *args, **more: may_end.wait(30) and apply(*args, **more))
    yield inspector, may_end
    may_end.set()


@pytest.mark.parametrize("meanwhile", ["nothing", "a second click", "Cancel", "another checkpoint"])
def test_a_slow_fix_leaves_the_kernel_free(slow, meanwhile):
    inspector, may_end = slow
    strip = pane(inspector, "strip")
    click(strip, "Densify")
    assert not inspector.checkpoint.history
    if meanwhile == "another checkpoint":
        inspector.workspace.open(entry("mxnet/gluon-export"))
    elif meanwhile != "nothing":
        click(strip, "Cancel" if meanwhile == "Cancel" else "Densify")
    may_end.set()
    assert inspector.wait(30)
    is_applied = meanwhile in ("nothing", "a second click")
    assert steps(inspector) == ([("densify", {})] if is_applied else [])
    assert ("Fixed." in shown(strip)) == is_applied
