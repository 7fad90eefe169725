"""Upload, download and the fallback, in real JupyterLab."""

import zipfile

import pytest

from tests.support import FIXTURES, copy_case

pytestmark = pytest.mark.browser

CASE = "mxnet/sparse-linear"
FILES = sorted((FIXTURES / CASE).glob("model-*"))


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    with zipfile.ZipFile(download.value.path()) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_an_upload_comes_back_as_a_download_in_many_chunks(notebook):
    from playwright.sync_api import expect

    out, page = notebook("%load_ext ckpt_inspector", "%ckpt").output, notebook.page
    notebook.run("from ckpt_inspector.ui import bridge; bridge.CHUNK_BYTES = 500")
    expect(out.locator(".ckpt-files")).to_contain_text("Empty folder")
    with page.expect_file_chooser() as chooser:
        out.get_by_role("button", name="Upload").click()
    chooser.value.set_files(FILES)
    expect(out.locator("[data-ckpt-graph=drawn]")).to_be_visible()
    expect(out.get_by_role("grid")).to_contain_text("row_sparse")
    out.get_by_role("tab", name="Export").click()
    files = downloaded(page, out.get_by_role("button", name="Download"))
    assert sorted(files) == [file.name for file in FILES]
    assert files[FILES[0].name] == FILES[0].read_bytes()
    expect(out.get_by_text("Exported 2 files as model-copy.zip.")).to_be_visible()


def test_stock_controls_take_over_where_anywidget_cannot_load(own_notebook):
    from playwright.sync_api import expect

    notebook = own_notebook()
    notebook.page.route("**/lab/extensions/anywidget/**", lambda route: route.abort())
    notebook.page.reload()  # the extension loads with the page
    notebook.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
    notebook.command("docmanager:open", path="/".join(notebook.path.parts[-2:]))
    notebook.wait_for_kernel()
    copy_case(CASE, notebook.start().folder)
    out = notebook("%load_ext ckpt_inspector", "%ckpt").output
    out.get_by_placeholder("Path of a checkpoint's").fill("sparse-linear")
    out.get_by_placeholder("Path of a checkpoint's").press("Enter")
    expect(out.get_by_role("img", name="Model graph")).to_be_visible()
    expect(out.get_by_role("grid")).to_have_count(0)
    expect(out.get_by_text("Click to show javascript error").locator("visible=true")).to_have_count(0)
    expect(out.locator(".ckpt-table-side")).to_contain_text("row_sparse")
    out.get_by_label("np-shape", exact=True).check()
    expect(out.locator(".ckpt-table-side")).not_to_contain_text("row_sparse")
    out.get_by_role("tab", name="Export").click()
    out.get_by_role("button", name="Download").click()
    files = downloaded(notebook.page, out.get_by_role("link", name="Save"))
    assert b"is_np_shape" in files["model-symbol.json"]
