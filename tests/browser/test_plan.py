"""Weights are fitted to a model through the table of the plan."""

import shutil

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.browser.stories import SAMPLES, click, export

pytestmark = pytest.mark.browser


def test_from_a_pasted_error_to_the_export(notebook):
    from playwright.sync_api import expect

    source = shutil.copytree(SAMPLES / "classifier", notebook.folder / "classifier")
    out = notebook.inspect("classifier/trained.pt")
    click(out, "Paste an error")
    out.get_by_role("textbox", name="Error to explain").fill((source / "error.txt").read_text())
    click(out.locator(".ckpt-finding").first, "Fit to the model…")
    rows = out.get_by_role("grid", name="Plan").locator("tbody tr")
    expect(rows.first).to_contain_text("guess")
    expect(rows.filter(has_text="attn.in_proj_weight")).to_contain_text("concatenate along axis 0")
    expect(rows.filter(has_text="dropped")).to_have_count(2)
    assert out.locator(".ckpt-fixes").evaluate("page => page.scrollHeight <= page.clientHeight")
    click(out, "Apply the plan")
    expect(out.locator(".ckpt-history")).to_contain_text("apply('concatenate'")
    out.get_by_role("tab", name="Export").click()
    export(out)
    [file] = (path for path in notebook.folder.rglob("*.pt") if "fixed" in str(path.relative_to(notebook.folder)))
    assert ci.load(file).tensors["attn.in_proj_weight"].shape == (24, 8)
    click(out, "Undo")
    expect(out.get_by_role("button", name="Undo")).to_be_disabled()


def test_a_plan_is_edited_with_the_keyboard(notebook):
    from playwright.sync_api import expect

    square, wide = np.arange(4, dtype="f4").reshape(2, 2), np.ones((2, 3), "f4")
    stored = {"left.weight": square, "right.weight": square + 10, "wide.weight": wide}
    ci.load(stored).export(notebook.folder / "old.safetensors")
    ci.load({"first.weight": square, "second.weight": square, "wide.weight": wide}).export(
        notebook.folder / "new.safetensors"
    )
    out, keys = notebook.inspect("old.safetensors"), notebook.page.keyboard
    out.get_by_role("tab", name="Findings").click()
    out.get_by_role("textbox", name="Model to load into").fill("new.safetensors")
    keys.press("Enter")
    out.locator(".ckpt-strip").get_by_role("button", name="See the plan…").press("Enter")
    plan, other = out.locator(".ckpt-plan"), out.get_by_role("combobox", name="Another tensor")
    rows = plan.locator("tbody tr")
    expect(rows).to_have_count(3)
    expect(out.get_by_role("textbox", name="Search the plan")).to_be_focused()
    for key in ("Tab", "Tab", "ArrowDown", "Enter"):
        keys.press(key)
    expect(other).to_be_focused()
    keys.type("wide.weight\n")
    expect(plan.get_by_role("alert")).to_contain_text("second.weight is (2, 2), which cannot be made of wide.weight")
    keys.press("Control+a")
    keys.type("left.weight\n")
    expect(rows.filter(has_text="second.weight")).to_contain_text("chosen")
    keys.press("Tab")
    keys.press("ArrowDown")
    expect(rows.filter(has_text="second.weight")).to_contain_text("transpose [1, 0]")
    plan.get_by_role("button", name="Apply the plan").press("Enter")
    expect(out.locator(".ckpt-history")).to_contain_text("Fit to the model")
    assert notebook.evaluate("inspector.checkpoint.array('second.weight').tolist()") == square.T.tolist()
