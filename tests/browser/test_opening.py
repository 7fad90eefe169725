"""Opening, going back, the picker and Upload, in real JupyterLab."""

import re
import shutil

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.support import FIXTURES, copy_case, entry

pytestmark = pytest.mark.browser

CASE = "mxnet/sparse-linear"
FILES = sorted((FIXTURES / CASE).glob("model-*"))


def open_typed(widget, path):
    widget.get_by_role("button", name="Open…").click()
    box = widget.get_by_placeholder("Path of a checkpoint's")
    box.fill(path)
    box.press("Enter")


def upload(widget, files):
    with widget.page.expect_file_chooser() as chooser:
        widget.locator(".ckpt-upload").get_by_role("button", name="Upload").click()
    chooser.value.set_files(files)


def test_fixes_outlive_other_opens_and_a_failed_one(notebook, expect):
    copy_case(CASE, notebook.folder)
    shutil.copy(entry("torch/torch_zip_training_adam"), notebook.folder / "my model.pth")
    widget = notebook.inspect("sparse-linear --target mxnet-1.9+gluon")
    widget.get_by_label("np-shape", exact=True).check()
    expect(widget.get_by_role("grid")).not_to_contain_text("row_sparse")

    open_typed(widget, '"my model.pth"')
    expect(widget.locator(".ckpt-headline")).to_contain_text("my model.pth")
    expect(widget.get_by_placeholder("Path of a checkpoint's")).to_be_hidden()
    assert notebook.evaluate("inspector.workspace.target") is None

    open_typed(widget, "absent.pt")
    expect(widget.get_by_role("alert")).to_contain_text("no such file")
    expect(widget.locator(".ckpt-headline")).not_to_contain_text("my model.pth")
    expect(widget.get_by_role("grid")).to_be_hidden()

    widget.get_by_role("button", name=re.compile("Back to model.*, 1 fix")).click()
    expect(widget.get_by_label("np-shape", exact=True)).to_be_checked()
    expect(widget.get_by_text("no such file")).to_be_hidden()
    assert notebook.evaluate("str(inspector.workspace.target)") == "mxnet-1.9+gluon"
    widget.get_by_role("button", name="Undo").click()
    expect(widget.get_by_role("grid")).to_contain_text("row_sparse")


def test_the_picker_takes_double_clicks_and_keys_and_opens_nothing_by_accident(notebook, expect):
    run = notebook.folder / ".cache"
    run.mkdir()
    (notebook.folder / "notes.ipynb").touch()
    for step in range(1, 13):
        shutil.copy(entry("torch/torch_zip_training_adam"), run / f"model-{step}.pt")
    widget, keys = notebook.inspect(), notebook.page.keyboard
    files = widget.locator(".ckpt-files")
    expect(files.get_by_role("group", name="Other files")).to_contain_text("notes.ipynb")

    files.get_by_role("option", name=".cache/").dblclick(delay=150)
    names = files.get_by_role("group", name="Checkpoint files").locator(".ckpt-file-name")
    expect(names).to_have_text([f"model-{step}.pt" for step in range(1, 13)])
    assert files.evaluate("list => list.scrollHeight <= list.clientHeight")
    keys.press("Backspace")
    expect(files.get_by_role("option", selected=True)).to_contain_text(".cache/")
    keys.press("Enter")
    expect(names).to_have_count(12)
    keys.press("m")
    keys.press("ArrowDown")
    expect(files.get_by_role("option", selected=True)).to_contain_text("model-3.pt")
    assert notebook.evaluate("inspector.wait() and inspector.workspace.latest is None")
    keys.press("Enter")
    expect(widget.locator(".ckpt-headline")).to_contain_text("model-3.pt")
    expect(notebook.page.locator(".jp-MarkdownCell")).to_have_count(0)


def test_24_megabytes_upload_on_a_default_server(notebook, expect, tmp_path):
    values = np.arange(6 << 20, dtype="float32")
    ci.load({"big": values}).export(tmp_path / "big.safetensors")
    widget = notebook.inspect()
    upload(widget, tmp_path / "big.safetensors")
    expect(widget.locator(".ckpt-headline")).to_contain_text("big.safetensors")
    assert notebook.evaluate("bool((inspector.checkpoint.array('big') == range(6 << 20)).all())")


def test_upload_outlives_a_cancel_and_a_failure_and_pairs_a_symbol_with_its_params(notebook, expect):
    widget = notebook.inspect()
    notebook.run("from ckpt_inspector.ui.opening import upload; whole, upload.PIECE_BYTES = upload.PIECE_BYTES, 1")
    try:
        upload(widget, {"name": FILES[0].name, "mimeType": "", "buffer": bytes(1 << 20)})
        expect(widget.get_by_text("Uploading: 0%")).to_be_visible()
        widget.get_by_role("button", name="Cancel").click()
    finally:
        notebook.run("upload.PIECE_BYTES = whole")
    expect(widget.get_by_text("The upload was cancelled.")).to_be_visible()
    upload(widget, {"name": "x" * 300, "mimeType": "", "buffer": b"x"})
    expect(widget.get_by_role("alert")).to_contain_text("the upload cannot be stored")

    upload(widget, FILES[1])
    expect(widget.locator(".ckpt-headline")).to_contain_text(FILES[1].name)
    widget.get_by_role("button", name="Open…").click()
    upload(widget, FILES[0])
    expect(widget.locator(".ckpt-headline")).to_contain_text(FILES[0].name)
    assert notebook.evaluate("len(inspector.checkpoint.files)") == 2
