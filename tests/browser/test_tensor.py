"""The tensor pane's views, in real JupyterLab."""

import numpy as np
import pytest

from tests.mxnet.building import write_params

pytestmark = pytest.mark.browser


def test_each_view_is_drawn_and_the_choice_follows_the_selection(notebook):
    from playwright.sync_api import expect

    conv = np.random.default_rng(0).normal(size=(24, 3, 5, 5))
    conv[20, 2, 1, 4] = np.nan
    write_params(notebook.folder / "model.params", {"conv_weight": conv, "fc_weight": np.eye(30)})
    out = notebook("%load_ext ckpt_inspector", "%ckpt model.params").output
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
    expect(pane.locator(".ckpt-window td").first).to_have_text("NaN")
    expect(pane.get_by_label("axis 0")).to_have_value("20")

    out.get_by_role("grid").get_by_text("fc_weight").click()
    expect(pane.locator(".ckpt-window td").first).to_have_text("1.0")
    expect(pane.get_by_role("button", name="Filters")).to_have_count(0)
    pane.get_by_role("spinbutton", name="row").press("ArrowUp")
    expect(pane.locator(".ckpt-window td").first).to_have_text("0.0")
