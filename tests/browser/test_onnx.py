"""From .params to a verified ONNX file, in real JupyterLab."""

import shutil

import pytest

from tests.support import ROOT, interpreter

pytestmark = pytest.mark.browser


@pytest.mark.judge
def test_mxnet_verifies_an_export_to_onnx(notebook):
    from playwright.sync_api import expect

    shutil.copytree(ROOT / "notebooks" / "samples" / "face", notebook.folder / "face")
    out = notebook.inspect("face")
    expect(out.locator("[data-ckpt-graph=drawn]")).to_be_visible()
    shape = out.locator(".ckpt-inputs input").first
    shape.fill("?, 3, 48, 48")
    shape.press("Enter")
    out.get_by_role("tab", name="Export").click()
    out.locator(".ckpt-format select").select_option(label="As ONNX")
    out.get_by_placeholder("a Python that has the framework").fill(interpreter("mx19"))
    out.get_by_role("button", name="Export", exact=True).click()
    expect(out.get_by_text("agree with the original's")).to_be_visible(timeout=90_000)
    assert [file.name for file in notebook.folder.rglob("*.onnx")] == ["model.onnx"]
