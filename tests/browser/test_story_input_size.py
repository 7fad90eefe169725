"""A PSPNet with baked sizes fails at a typed input shape, is mended by a click, and runs in real MXNet."""

import shutil

import pytest

from ckpt_inspector.views.dimensions import compact
from tests.browser.stories import click, export
from tests.support import FIXTURES, expected, judge

pytestmark = [pytest.mark.browser, pytest.mark.judge]

CASE = "mxnet/psp-fixed-size"


def test_type_a_shape_see_it_fail_fix_and_export(notebook):
    from playwright.sync_api import expect

    for file in (FIXTURES / CASE).glob("model-*"):
        shutil.copy(file, notebook.folder)
    out = notebook.inspect("model-symbol.json")
    graph, field = out.locator(".ckpt-graph-canvas[data-ckpt-graph=drawn]"), out.locator(".ckpt-input input")
    expect(graph).to_be_visible()

    field.fill("1,3,61,75")
    field.press("Enter")
    expect(graph.locator(".card.failed")).to_contain_text("psp_concat0")
    click(out.locator(".ckpt-strip"), "Set the sizes")
    expect(out.locator(".ckpt-inputs")).to_contain_text("fits")
    expect(graph.locator(".card.failed")).to_have_count(0)
    joined = notebook.evaluate("_.checkpoint.shapes({'data': (1, 3, 61, 75)})['psp_concat0_output']")
    assert joined[2:] == (8, 10)
    expect(graph.locator(".card", has_text="psp_concat0").locator(".edge-shape")).to_have_text(compact(joined))

    out.get_by_role("tab", name="Export").click()
    export(out, "resized")
    for repair in expected(CASE)["repairs"]:
        if not repair["options"].get("dynamic"):
            judge(repair["env"], repair["judge"], CASE, notebook.folder / "resized", *repair["args"])
