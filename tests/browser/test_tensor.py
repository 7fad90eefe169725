"""The tensor pane's views, in real JupyterLab."""

import numpy as np
import pytest

from tests.mxnet.building import write_model, write_params

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect

ENDLESS_SPECTRUM = """
import time
from ckpt_inspector.core import progress
from ckpt_inspector.views.tensor import plot_kinds

def endless(matrix):
    while True:
        time.sleep(0.02)
        progress.advance(0)

spectrum, plot_kinds.spectrum = plot_kinds.spectrum, endless
"""


def test_each_view_is_drawn_and_the_choice_follows_the_selection(notebook):
    conv = np.random.default_rng(0).normal(size=(24, 3, 5, 5))
    conv[20, 2, 1, 4] = np.nan
    write_params(notebook.folder / "model.params", {"conv_weight": conv, "fc_weight": np.eye(30)})
    out = notebook.inspect("model.params")
    pane = out.locator(".ckpt-tensor")
    out.get_by_role("grid").get_by_text("conv_weight").click()
    image = pane.locator("img").first
    expect(image).to_be_visible()
    expect(pane.locator(".ckpt-legend")).to_contain_text("1 NaN")
    for view in ("Heat map", "Filters", "Norms", "Singular values", "Sparsity"):
        before = image.get_attribute("src")
        pane.get_by_role("button", name=view).press("Enter")
        expect(image).not_to_have_attribute("src", before)
        expect(pane.locator(".ckpt-legend")).to_contain_text("1 outside it" if view == "Filters" else "1 NaN")

    pane.get_by_role("button", name="Values", exact=True).click()
    pane.get_by_role("button", name="Next NaN or inf").click()
    expect(pane.locator(".ckpt-window td[aria-current]")).to_have_text("NaN")
    expect(pane.get_by_role("spinbutton", name="axis 0")).to_have_value("20")

    out.get_by_role("grid").get_by_text("fc_weight").click()
    expect(pane.locator(".ckpt-window td").first).to_have_text("1.0")
    expect(pane.get_by_role("button", name="Filters")).to_have_count(0)
    pane.get_by_role("spinbutton", name="row").first.press("ArrowUp")
    expect(pane.locator(".ckpt-window td").first).to_have_text("0.0")


def view(widget, name, label):
    widget.get_by_role("gridcell", name=name, exact=True).click()
    pane = widget.locator(".ckpt-tensor")
    pane.get_by_role("button", name=label, exact=True).click()
    return pane


def test_the_plot_is_in_sight_and_grows_with_its_room(notebook):
    write_params(notebook.folder / "model.params", {"w": np.eye(30)})
    widget = notebook.inspect("model.params")
    expect(widget.locator(".ckpt-tensor")).to_contain_text("Click a row of the table")
    image = view(widget, "w", "Heat map").locator("img")
    expect(image).to_be_in_viewport(ratio=0.95)
    notebook.resize(1900, 1050)
    notebook.page.wait_for_function("image => image.naturalWidth > 1400", arg=image.element_handle())
    assert image.bounding_box()["width"] > 700


def test_a_deconvolution_is_shown_by_its_own_output_channels(notebook):
    weight = np.ones((4, 6, 3, 3))
    weight[:, 2:4] = 0
    write_model(notebook.folder, [("Deconvolution", "up", ["x", "w"], {"kernel": (3, 3)})], {"arg:w": weight})
    expect(view(notebook.inspect("model-symbol.json"), "w", "Norms")).to_contain_text("2 channels are all zero.")


def test_a_depthwise_kernel_is_shown_by_its_channels(notebook):
    kernel = np.ones((3, 3, 64, 1), "float32")
    kernel[:, :, 5:8] = 0
    np.savez(notebook.folder / "w.npz", depthwise_kernel=kernel)
    expect(view(notebook.inspect("w.npz"), "depthwise_kernel", "Norms")).to_contain_text("3 channels are all zero.")


def test_an_unused_input_of_dot_is_no_dead_channel(notebook):
    weight = np.array([[1, 2], [0, 0], [3, 4]], "float32")
    write_model(notebook.folder, [("dot", "out", ["x", "w"], {})], {"arg:w": weight})
    widget = notebook.inspect("model-symbol.json")
    pane = view(widget, "w", "Norms")
    expect(pane.locator("img")).to_be_visible()
    expect(pane).not_to_contain_text("all zero")
    assert "dead-channels" not in notebook.evaluate(
        "inspector.wait() and [f.code for f in inspector.workspace.findings]"
    )


def test_a_nan_in_a_pointwise_convolution_is_centred_and_marked(notebook):
    weight = np.ones((64, 32, 1, 1))
    weight[40, 20] = np.nan
    write_params(notebook.folder / "model.params", {"w": weight})
    pane = view(notebook.inspect("model.params"), "w", "Values")
    pane.get_by_role("button", name="Next NaN or inf").click()
    expect(pane.locator("td[aria-current]")).to_be_in_viewport()
    rows = [row.split()[1:] for row in pane.locator("tbody tr").all_inner_texts()]
    assert len(rows) >= 5 and rows[len(rows) // 2][len(rows[0]) // 2] == "NaN"


def test_the_kernel_is_free_while_a_tensor_is_read_and_that_can_be_cancelled(notebook):
    write_params(notebook.folder / "model.params", {"w": np.eye(30)})
    widget = notebook.inspect("model.params")
    notebook.run(ENDLESS_SPECTRUM)
    try:
        pane = view(widget, "w", "Singular values")
        expect(pane.get_by_role("button", name="Cancel")).to_be_visible()
        assert notebook.evaluate("1 + 1") == 2
        pane.get_by_role("button", name="Cancel").click()
        expect(pane).to_contain_text("Cancelled.")
        expect(pane.locator("img")).to_be_hidden()
    finally:
        notebook.run("plot_kinds.spectrum = spectrum")
