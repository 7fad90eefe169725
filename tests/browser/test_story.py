"""A sparse model that SymbolBlock refuses is mended by clicking, and real MXNet accepts the result."""

import shutil

import pytest

from tests.browser.lab import SET_CELLS
from tests.browser.stories import SAMPLES, click, export, load_in_gluon_with_np, mend_in_four_clicks
from tests.support import FIXTURES, expected, judge, run_in

pytestmark = [pytest.mark.browser, pytest.mark.judge]

CASE = "mxnet/sparse-linear"
REAL_TRACEBACK = """
import sys, traceback, mxnet
try:
    mxnet.gluon.SymbolBlock.imports(sys.argv[1] + "/model-symbol.json", ["data"], sys.argv[1] + "/model-0001.params")
except Exception:
    print(traceback.format_exc())
"""


def accept(folder, fix):
    for repair in expected(CASE)["repairs"]:
        if repair["fix"] == fix:
            judge(repair["env"], repair["judge"], CASE, folder, *repair["args"])


def test_four_clicks_to_an_export_that_mxnet_loads(notebook):
    folder = shutil.copytree(SAMPLES / "sparse-linear", notebook.folder / "sparse-linear")
    mend_in_four_clicks(notebook.inspect("sparse-linear"))
    load_in_gluon_with_np(folder / "model-fixed")


def test_the_last_error_is_explained_with_its_checkpoint(notebook):
    from playwright.sync_api import expect

    shutil.copytree(SAMPLES / "sparse-linear", notebook.folder / "run")
    notebook("def load(fname):\n    raise OSError('ndarray was not saved in np shape semantics')")
    notebook.page.evaluate(SET_CELLS, ["load('run/model-0001.params')"])
    notebook.command("notebook:run-all-cells")
    expect(notebook.output).to_contain_text("OSError")
    widget = notebook.inspect("--last  # what went wrong?")
    expect(widget.locator(".ckpt-introduction")).to_contain_text("Took run/model-0001.params")
    click(widget.locator(".ckpt-strip"), "Turn np-shape on")
    expect(widget.get_by_label("np-shape", exact=True)).to_be_checked()


def test_open_explain_fix_and_export(notebook):
    from playwright.sync_api import expect

    for file in (FIXTURES / CASE).glob("model-*"):
        shutil.copy(file, notebook.folder)
    out = notebook.inspect("model-symbol.json")
    graph, table = out.locator("[data-ckpt-graph=drawn]"), out.locator(".ckpt-table-side")
    expect(table).to_contain_text("row_sparse")

    table.get_by_role("gridcell", name="weight", exact=True).first.click()
    expect(graph.locator(".row.picked")).to_contain_text("weight")
    expect(out.locator(".ckpt-tensor img")).to_have_count(2)
    graph.locator(".row", has_text="bias").click()
    expect(table.locator("[aria-selected=true]")).to_contain_text("bias")

    def export_to(folder):
        out.get_by_role("tab", name="Export").click()
        export(out, folder)
        out.get_by_role("tab", name="Findings").click()

    click(out, "Paste an error")
    pasted = out.get_by_placeholder("Paste an error")
    pasted.fill(run_in("mx19", "-c", REAL_TRACEBACK, notebook.folder))
    cause = out.locator(".ckpt-finding", has_text="explains your error")
    expect(cause).to_contain_text("row_sparse")
    click(cause, "Densify")
    out.get_by_role("tab", name="Model").click()
    expect(table).not_to_contain_text("row_sparse")
    export_to("dense")

    out.get_by_role("button", name="Undo").click()
    expect(cause).to_contain_text("row_sparse")
    pasted.fill("")
    out.locator(".ckpt-release select").select_option(label="MXNet 1.9")
    out.get_by_label("npx.set_np()").check()
    out.get_by_role("button", name="Turn np-shape on").first.click()
    expect(out.get_by_label("np-shape", exact=True)).to_be_checked()
    expect(out.locator(".ckpt-strip")).to_contain_text("No errors")
    export_to("numpy")

    accept(notebook.folder / "dense", "densify")
    accept(notebook.folder / "numpy", "np-shape")
