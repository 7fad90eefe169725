"""An ONNX model's shapes and its batch size, in real JupyterLab."""

import pytest

from tests.modern.onnx_models import normal, opened

pytestmark = pytest.mark.browser
MODEL = """g (float[1, 3, 8, 8] image) => (float[1, 5] logits) {
    conv = Conv(image, kernel) relu = Relu(conv) flat = Reshape(relu, size) logits = MatMul(flat, dense) }"""


def test_a_shape_that_the_model_refuses_is_set_from_the_form(notebook):
    from playwright.sync_api import expect

    opened(notebook.folder, MODEL, kernel=normal(4, 3, 3, 3), size=[1, -1], dense=normal(144, 5))
    out = notebook.inspect("m.onnx")
    expect(out.locator("[data-ckpt-graph=drawn]")).to_be_visible()
    shape = out.locator(".ckpt-inputs input").first
    shape.fill("4, 3, 8, 8")
    shape.press("Enter")
    expect(out.locator(".ckpt-fit")).to_contain_text("fails")
    out.get_by_role("button", name="Free those sizes").first.click()
    expect(out.locator(".ckpt-fit")).to_contain_text("Output 4\N{MULTIPLICATION SIGN}5")
