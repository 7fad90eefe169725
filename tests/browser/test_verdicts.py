"""The chips, the strip and the fixes' forms, by a user's own steps."""

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.support import ROOT, copy_case

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser

SAMPLES = ROOT / "notebooks" / "samples"
STEPS = "[step.fix for step in inspector.checkpoint.recipe]"


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def sparse(notebook, options=""):
    copy_case("mxnet/sparse-linear", notebook.folder)
    return notebook.inspect(f"sparse-linear {options}")


def test_four_clicks_export_what_gluon_with_np_loads_and_nothing_moves(notebook):
    widget = sparse(notebook)
    strip, tab = widget.locator(".ckpt-strip"), widget.get_by_role("tab", name="Model")
    expect(button(strip, "Densify")).to_be_in_viewport()
    top = tab.bounding_box()["y"]
    button(widget, "✗ 1.9 Gluon + np").click()
    button(strip, "Repair both").click()
    expect(strip).to_contain_text("Fixed.")
    assert tab.bounding_box()["y"] == top
    button(strip, "Export…").click()
    button(widget.locator(".ckpt-export"), "Export").click()
    expect(widget).to_contain_text("Exported 2 files")
    [folder] = notebook.folder.rglob("*-fixed")
    assert ci.load(folder).verdicts().verdict["mxnet-1.9+gluon+np"] == "loads"


def test_more_and_paste_lead_to_their_controls(notebook):
    widget = sparse(notebook)
    button(widget, "Paste an error").click()
    expect(widget.get_by_placeholder("Paste an error or a traceback")).to_be_focused()
    widget.get_by_role("tab", name="Model").click()
    button(widget, "more…").click()
    expect(widget.locator(".ckpt-release select")).to_be_focused()


def test_the_toggle_explains_itself(notebook):
    widget = sparse(notebook)
    expect(widget.get_by_role("tooltip")).to_be_hidden()
    widget.get_by_label("np-shape", exact=True).hover()
    expect(widget.get_by_role("tooltip")).to_contain_text("shape semantics")


def test_a_row_that_is_looked_at_does_not_replace_the_proposed_tensors(notebook):
    folder = copy_case("mxnet/sparse-linear", notebook.folder)
    arrays = {"weight": np.eye(100, 8, dtype="float32"), "spare": np.arange(3, dtype="float32")}
    (folder / "model-0001.params").unlink()
    ci.load(arrays).export(folder / "model-0001.params")
    widget = notebook.inspect("sparse-linear/model-symbol.json --target mxnet-1.9+gluon")
    widget.get_by_role("tab", name="Findings").click()
    widget.locator(".ckpt-finding").get_by_role("button", name="Drop the unused arrays…").click()
    expect(widget.locator(".ckpt-form")).to_contain_text("Would lose")
    widget.get_by_role("tab", name="Model").click()
    widget.get_by_role("gridcell", name="weight").click()
    widget.get_by_role("tab", name="Fixes").click()
    expect(button(widget, "Use the 1 selected row")).to_be_visible()
    button(widget, "Apply").click()
    expect(button(widget, "Applied")).to_be_disabled()
    assert notebook.evaluate("sorted(inspector.checkpoint.tensors)") == ["weight"]


@pytest.mark.parametrize("options", ["", "--static"])
def test_a_double_click_on_apply_is_one_step(notebook, options):
    widget = sparse(notebook, options)
    widget.get_by_role("tab", name="Fixes").click()
    widget.locator(".ckpt-menu select", has_text="Rename by pattern").select_option(label="Rename by pattern")
    form = widget.locator(".ckpt-form")
    for label, text in {"Find": "^", "Replace with": "module."}.items():
        form.locator(f".ckpt-field:has(.ckpt-label :text('{label}')) input").fill(text)
    button(form, "Apply").dblclick()
    expect(button(form, "Applied")).to_be_disabled()
    assert notebook.evaluate("sorted(inspector.checkpoint.tensors)") == ["module.bias", "module.weight"]


def test_a_second_click_does_not_apply_the_fix_that_came_under_the_pointer(notebook):
    strip = notebook.inspect(f"{SAMPLES / 'face'} --target mxnet-1.9+gluon+np").locator(".ckpt-strip")
    button(strip, "Turn np-shape on").click()
    button(strip, "Strip the training head").hover()
    notebook.page.mouse.down(click_count=2)
    notebook.page.mouse.up(click_count=2)
    assert notebook.evaluate(STEPS) == ["np-shape"]


def test_the_shortcut_that_strips_the_optimizer_is_previewed(notebook):
    widget = notebook.inspect(SAMPLES / "trainer-adam")
    button(widget.locator(".ckpt-edits"), "Strip the optimizer state…").click()
    expect(widget.locator(".ckpt-form")).to_contain_text("Would lose")
    assert notebook.evaluate(STEPS) == []
    button(widget, "Apply").click()
    expect(widget.locator(".ckpt-edits")).to_contain_text("lossy")
    assert notebook.evaluate(STEPS) == ["strip-optimizer"]


def test_onnx_asks_for_the_input_shape(notebook):
    widget = sparse(notebook)
    strip = widget.locator(".ckpt-strip")
    button(widget, "? ONNX").click()
    expect(strip).to_contain_text("needs the shape of data")
    expect(widget).not_to_contain_text("no errors", ignore_case=True)
    strip.get_by_role("textbox").fill("1,100")
    strip.get_by_role("textbox").press("Enter")
    expect(button(widget, "✓ ONNX")).to_be_visible()
    expect(button(strip, "Export…")).to_be_visible()


def test_pytorch_is_a_target(notebook):
    widget = notebook.inspect(f"{SAMPLES / 'dataparallel'} --target pytorch")
    expect(widget.locator(".ckpt-chip.mod-active")).to_have_text("✓ PyTorch 2.6")


def test_a_count_of_nan_tensors_filters_the_table(notebook):
    bad = np.array([1, np.nan], "float32")
    np.savez(notebook.folder / "w.npz", first=bad, sound=np.arange(2, dtype="float32"), last=bad)
    widget = notebook.inspect("w.npz")
    expect(widget.locator(".ckpt-strip")).to_contain_text("first has 1 NaN")
    widget.get_by_role("tab", name="Findings").click()
    button(widget, "Show the 2 tensors").click()
    expect(widget.get_by_role("gridcell", name="last")).to_be_visible()
    expect(widget.get_by_role("gridcell", name="sound")).to_have_count(0)
