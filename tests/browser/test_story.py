"""A sparse model that SymbolBlock refuses is mended by clicking, and real MXNet accepts the result."""

import shutil

import pytest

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


def test_open_explain_fix_and_export(notebook):
    from playwright.sync_api import expect

    for file in (FIXTURES / CASE).glob("model-*"):
        shutil.copy(file, notebook.folder)
    out = notebook("%load_ext ckpt_inspector", "%ckpt model-symbol.json").output
    graph, table = out.locator("[data-ckpt-graph=drawn]"), out.get_by_role("grid")
    expect(table).to_contain_text("row_sparse")

    table.get_by_role("gridcell", name="weight", exact=True).first.click()
    expect(graph.locator(".row.picked")).to_contain_text("weight")
    expect(out.locator(".ckpt-tensor img")).to_have_count(2)
    graph.locator(".row", has_text="bias").click()
    expect(table.locator("[aria-selected=true]")).to_contain_text("bias")

    def export(folder):
        out.get_by_role("tab", name="Export").click()
        out.get_by_placeholder("Folder or file to export to").fill(folder)
        out.get_by_role("button", name="Export", exact=True).click()
        expect(out.get_by_text(f"{folder}/model-0001.params")).to_be_visible()
        out.get_by_role("tab", name="Findings").click()

    pasted = out.get_by_placeholder("Paste an error")
    pasted.fill(run_in("mx19", "-c", REAL_TRACEBACK, notebook.folder))
    cause = out.locator(".ckpt-finding", has_text="explains your error")
    expect(cause).to_contain_text("row_sparse")
    cause.get_by_role("button").first.click()
    expect(table).not_to_contain_text("row_sparse")
    export("dense")

    out.get_by_role("button", name="Undo").click()
    expect(table).to_contain_text("row_sparse")
    pasted.fill("")
    out.locator(".ckpt-release select").select_option(label="MXNet 1.9")
    out.get_by_label("npx.set_np()").check()
    out.get_by_role("button", name="Turn np-shape on").first.click()
    expect(out.get_by_label("np-shape", exact=True)).to_be_checked()
    expect(out.locator(".ckpt-summary")).to_contain_text("no errors")
    export("numpy")

    accept(notebook.folder / "dense", "densify")
    accept(notebook.folder / "numpy", "np-shape")
