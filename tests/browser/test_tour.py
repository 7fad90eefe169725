"""A newcomer runs all of the tour, and follows its steps."""

import json
import re
import shutil

import pytest

from tests.browser.stories import SAMPLES, click, export

pytestmark = pytest.mark.browser

# JupyterLab may scroll back to the cell that was clicked last, and lays out no cell that is out of sight.
SCROLL_UNTIL_LIVE = """([steps, widget]) => {
    const hasStayed = Math.abs(steps.getBoundingClientRect().top - steps.lastTop) < 2;
    steps.scrollIntoView();
    steps.lastTop = steps.getBoundingClientRect().top;
    return hasStayed && widget.dataset.ckptFrame === "live";
}"""
SET_CELLS = """cells => {
    const {sharedModel} = jupyterapp.shell.currentWidget.content.model, before = sharedModel.cells.length;
    sharedModel.insertCells(before, cells);
    sharedModel.deleteCellRange(0, before);
}"""


def sparse(widget, expect):
    click(widget, "1.9 Gluon + np")
    expect(widget.get_by_role("grid")).to_contain_text("row_sparse")
    widget.get_by_role("gridcell", name="weight", exact=True).first.click()
    expect(widget.locator(".ckpt-tensor img").first).to_be_visible()
    click(widget, "Repair both")
    expect(widget.get_by_label("np-shape", exact=True)).to_be_checked()
    expect(widget.get_by_role("button", name="✓ 1.9 Gluon + np")).to_be_visible()
    click(widget, "Export…")
    export(widget)


def global_variables(widget, expect):
    click(widget, "TensorLayer 1.6.2")
    expect(widget.get_by_role("grid")).to_contain_text("global")
    expect(widget.locator(".ckpt-strip")).to_contain_text("review")
    click(widget, "Convert global variables")
    widget.get_by_role("tab", name="History").click()
    expect(widget.locator(".ckpt-history")).to_contain_text("Made 8 variables trainable")
    expect(widget.locator(".ckpt-history")).to_contain_text("ckpt.apply(")


def optimizer_state(widget, expect):
    name = widget.locator(".ckpt-headline summary")
    name.click()
    expect(widget.get_by_text("beta1=0.9")).to_be_visible()
    name.click()
    widget.get_by_role("gridcell").filter(has_text="/mean").first.click()
    click(widget, "Strip the optimizer state…")
    expect(widget.locator(".ckpt-form")).to_contain_text("Would lose")
    click(widget, "Apply")
    expect(name).to_contain_text("14 tensors")
    widget.get_by_role("button", name="Undo").click()
    expect(name).to_contain_text("34 tensors")


def lost_payload(widget, expect):
    widget.get_by_role("gridcell").filter(has_text="lut").first.click()
    expect(widget.locator(".ckpt-tensor")).to_contain_text("not stored")
    click(widget, "Fill in from another checkpoint…")
    widget.get_by_role("textbox", name="Copy from").fill("samples/tvm-lost/donor.params")
    click(widget, "Apply")
    expect(widget.get_by_role("button", name="Applied")).to_be_visible()
    widget.get_by_role("tab", name="Model").click()
    expect(widget.locator(".ckpt-tensor img").first).to_be_visible()


def shapes(widget, expect):
    inputs = widget.locator(".ckpt-inputs", has_text="Input shape")
    inputs.get_by_role("textbox").fill("1,3,61,75")
    inputs.get_by_role("textbox").press("Enter")
    expect(widget.locator(".card.failed")).to_contain_text("psp_concat0")
    expect(widget.get_by_role("button", name="Full screen")).to_be_visible()
    click(widget, "Set the sizes for this input")
    expect(inputs).to_contain_text("fits")
    widget.get_by_role("tab", name="Layers").click()
    expect(widget.locator(".ckpt-layers")).to_contain_text(re.compile("61.{1,3}75|31.{1,3}38"))


def test_the_steps_stand_beside_their_widgets_and_work(own_notebook):
    from playwright.sync_api import expect

    notebook = own_notebook()
    shutil.copytree(SAMPLES, notebook.folder / "samples")
    cells = json.loads((SAMPLES.parent / "tour.ipynb").read_text(encoding="utf-8"))["cells"]
    notebook.page.evaluate(SET_CELLS, [cell | {"source": "".join(cell["source"])} for cell in cells])
    notebook.command("notebook:run-all-cells")
    widgets, steps = notebook.output.locator(".ckpt-inspector"), notebook.page.locator(".jp-MarkdownOutput ol")
    expect(widgets).to_have_count(5, timeout=120_000)

    for index, story in enumerate([sparse, global_variables, optimizer_state, lost_payload, shapes]):
        widget = widgets.nth(index)
        if index == 0:  # Run All itself ends at the first steps
            expect(steps.first).to_be_in_viewport(ratio=0.95)
            notebook.page.keyboard.press("Shift")  # the reader takes over, and the tour stops scrolling
        handles = [steps.nth(index).element_handle(), widget.element_handle()]
        notebook.page.wait_for_function(SCROLL_UNTIL_LIVE, arg=handles, polling=200)
        expect(widget).to_have_attribute("data-ckpt-frame", "live")
        expect(steps.nth(index)).to_be_in_viewport(ratio=0.95)
        expect(widget).to_be_in_viewport(ratio=0.9)
        story(widget, expect)
