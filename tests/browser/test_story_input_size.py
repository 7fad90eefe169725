"""A PSPNet with baked sizes fails at a typed input shape, is mended by a click, and runs in real MXNet."""

import shutil

import pytest

from ckpt_inspector.views.dimensions import compact
from tests.support import FIXTURES, expected, judge

pytestmark = [pytest.mark.browser, pytest.mark.judge]

CASE = "mxnet/psp-fixed-size"


def test_type_a_shape_see_it_fail_fix_and_export(notebook):
    from playwright.sync_api import expect

    for file in (FIXTURES / CASE).glob("model-*"):
        shutil.copy(file, notebook.folder)
    out = notebook("%load_ext ckpt_inspector", "%ckpt model-symbol.json").output
    graph, field = out.locator(".ckpt-graph-canvas[data-ckpt-graph=drawn]"), out.locator(".ckpt-input input")
    expect(graph).to_be_visible()

    field.fill("1,3,61,75")
    field.press("Enter")
    expect(graph.locator(".card.failed")).to_contain_text("psp_concat0")
    out.locator(".ckpt-finding", has_text="first fails").get_by_role("button", name="Set the sizes").click()
    expect(out.locator(".ckpt-inputs")).to_contain_text("fits")
    expect(graph.locator(".card.failed")).to_have_count(0)
    joined = notebook.evaluate("_.checkpoint.shapes({'data': (1, 3, 61, 75)})['psp_concat0_output']")
    assert joined[2:] == (8, 10)
    expect(graph.locator(".card", has_text="psp_concat0").locator(".edge-shape")).to_have_text(compact(joined))

    out.get_by_role("tab", name="Export").click()
    out.get_by_placeholder("Folder or file to export to").fill("resized")
    out.get_by_role("button", name="Export", exact=True).click()
    expect(out.get_by_text("resized/model-symbol.json")).to_be_visible()
    for repair in expected(CASE)["repairs"]:
        if not repair["options"].get("dynamic"):
            judge(repair["env"], repair["judge"], CASE, notebook.folder / "resized", *repair["args"])
