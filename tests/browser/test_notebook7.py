"""The widget in Notebook 7."""

import json

import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from tests.support import copy_case

pytestmark = pytest.mark.browser


def test_open_select_fix_export_and_save(notebook):
    from playwright.sync_api import expect

    copy_case("mxnet/sparse-linear", notebook.folder)
    out = notebook("%load_ext ckpt_inspector", "%ckpt sparse-linear", front_end="notebook").output
    assert notebook.page.evaluate("jupyterapp.name") == "Jupyter Notebook"
    graph, table = out.locator(".ckpt-graph-canvas[data-ckpt-graph=drawn]"), out.get_by_role("grid")
    expect(table).to_contain_text("row_sparse")
    expect(out.locator(".ckpt-static")).to_have_count(0)

    table.get_by_role("gridcell", name="weight", exact=True).first.click()
    expect(graph.locator(".row.picked")).to_contain_text("weight")
    out.get_by_label("np-shape", exact=True).check()
    expect(table).not_to_contain_text("row_sparse")

    out.get_by_role("tab", name="Export").click()
    out.get_by_placeholder("Folder or file to export to").fill("fixed")
    out.get_by_role("button", name="Export", exact=True).click()
    expect(out.get_by_text("fixed/model-0001.params")).to_be_visible()
    assert state_of(ci.load(notebook.folder / "fixed")).toggles["np-shape"]

    notebook.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    saved = json.loads((notebook.folder / "test.ipynb").read_text(encoding="utf-8"))
    assert "(100, 8)" in "".join(saved["cells"][1]["outputs"][0]["data"]["text/html"])
