"""A checkpoint on a web server is opened by its URL, and downloaded only when that is asked for."""

import pytest

from tests.remote.stores import write_weights

pytestmark = pytest.mark.browser


def test_a_url_with_a_password(notebook, web):
    from playwright.sync_api import expect

    write_weights(file := web.root / "model.safetensors", tensors=4, mebibytes=6)
    web.admits = lambda request: bool(request.headers["Authorization"])
    out = notebook.inspect()
    box = out.get_by_placeholder("or a URL")
    box.fill(f"{web.url.replace('//', '//me:made-up@')}/{file.name}")
    out.get_by_role("button", name="Open", exact=True).click()
    expect(out.get_by_role("grid")).to_contain_text("layer3.weight")
    expect(box).to_have_value(f"{web.url}/{file.name}")
    expect(out.locator(".ckpt-checking")).to_contain_text("Download and check")
    assert web.sent < file.stat().st_size / 100

    out.get_by_role("button", name="Download and check").click()
    expect(out.locator(".ckpt-checking")).to_be_hidden()
    out.get_by_role("tab", name="Export").click()
    out.get_by_role("button", name="Export", exact=True).click()
    expect(out.get_by_text("model-copy/model.safetensors")).to_be_visible()
    assert (notebook.folder / "model-copy" / file.name).read_bytes() == file.read_bytes()
