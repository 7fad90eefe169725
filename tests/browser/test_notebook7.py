"""The widget in Notebook 7."""

import shutil

import pytest

from tests.browser.stories import SAMPLES, load_in_gluon_with_np, mend_in_four_clicks

pytestmark = [pytest.mark.browser, pytest.mark.judge]


def test_select_and_four_clicks_to_an_export_that_mxnet_loads(own_notebook):
    from playwright.sync_api import expect

    notebook = own_notebook("notebook")
    assert notebook.page.evaluate("jupyterapp.name") == "Jupyter Notebook"
    folder = shutil.copytree(SAMPLES / "sparse-linear", notebook.folder / "sparse-linear")
    widget = notebook.inspect("sparse-linear")
    expect(widget.get_by_role("grid")).to_contain_text("row_sparse")
    expect(notebook.output.locator(".ckpt-static")).to_be_hidden()
    widget.get_by_role("gridcell", name="weight", exact=True).first.click()
    expect(widget.locator("[data-ckpt-graph=drawn] .row.picked")).to_contain_text("weight")

    mend_in_four_clicks(widget)
    load_in_gluon_with_np(folder / "model-fixed")
