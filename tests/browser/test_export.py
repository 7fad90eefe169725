"""The Export tab, in real JupyterLab."""

import os
import shutil
import sys
import zipfile

import pytest

import ckpt_inspector as ci
from tests.stalling import stalling_python, started
from tests.support import ROOT, copy_case

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect


class Tab:
    def __init__(self, notebook, case, options=""):
        source = copy_case(case, notebook.folder)
        self.widget = notebook.inspect(f"{source.name} {options}")
        self.page = self.widget.locator(".ckpt-export")
        self.format = self.page.locator(".ckpt-format select")
        self.path = self.page.get_by_placeholder("Folder or file to export to")
        self.python = self.page.get_by_placeholder("a Python that has the framework")
        self.show()

    def show(self):
        self.widget.get_by_role("tab", name="Export").click()
        expect(self.page.locator(".ckpt-losses")).not_to_be_empty()

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def says(self, words):
        expect(self.page).to_contain_text(words)


@pytest.mark.parametrize(
    ("case", "name"), [("torch/torch_zip_training_adam", "x.pt"), ("mxnet/legacy-module", "x.params")]
)
def test_its_own_format_stays_so_under_a_file_name(notebook, case, name):
    tab = Tab(notebook, case)
    expect(tab.format.locator("option:checked")).to_have_text("In its own format")
    tab.path.fill(name)
    tab.says("The file")
    tab.press("Export")
    tab.says(f"to {name}.")
    source, written = ci.load(notebook.folder / case.partition("/")[2]), ci.load(notebook.folder / name)
    in_name = {"epoch"} if name.endswith(".params") else set()  # MXNet keeps it nowhere else
    stored = {key: value for key, value in source.metadata.items() if key not in in_name}
    assert (list(written.tensors), written.metadata) == (list(source.tensors), stored)
    assert (written.graph is None, len(written.files)) == (source.graph is None, len(source.files))


def test_overwrite_and_the_path_stay_with_their_model(notebook):
    copy_case("mxnet/sparse-linear", notebook.folder)
    tab = Tab(notebook, "mxnet/legacy-module")
    tab.path.fill("out")
    tab.page.get_by_label("Overwrite").check()
    tab.press("Export")
    tab.says("Exported 3 files to out.")
    notebook.run("inspector.workspace.open('sparse-linear')")
    tab.show()
    expect(tab.path).to_have_value("sparse-linear/model-copy")
    expect(tab.page.get_by_label("Overwrite")).not_to_be_checked()
    expect(tab.page).not_to_contain_text("Exported")

    tab.path.fill("out")
    tab.press("Export")
    tab.says("or tick Overwrite.")
    tab.page.get_by_label("Overwrite").check()
    expect(tab.page.get_by_role("alert")).to_have_count(0)
    tab.press("Export")
    tab.says("Removed model-0001.states")
    assert sorted(file.name for file in (notebook.folder / "out").iterdir()) == [
        "model-0001.params",
        "model-symbol.json",
    ]


def test_the_suffix_follows_the_format(notebook):
    tab = Tab(notebook, "mxnet/sparse-linear")
    tab.format.select_option(label="As safetensors")
    expect(tab.path).to_have_value("sparse-linear/model.safetensors")
    tab.path.fill("a.safetensors")
    tab.format.select_option(label="As NumPy npz")
    expect(tab.path).to_have_value("a.npz")
    tab.press("Export")
    tab.says("Exported 1 file to a.npz.")
    assert zipfile.is_zipfile(notebook.folder / "a.npz")


def test_onnx_asks_for_the_shape_that_it_lacks(notebook):
    tab = Tab(notebook, "mxnet/sparse-linear", "--target onnx")
    expect(tab.format.locator("option:checked")).to_have_text("As ONNX")
    tab.says("needs the shape of the input")
    tab.press("Export")
    expect(tab.page.get_by_role("alert")).to_contain_text("under Input shape")
    tab.page.locator(".ckpt-inputs input").first.fill("1,100")
    tab.page.get_by_role("button", name="Export", exact=True).click(delay=300)  # leaving the field enters the shape
    tab.says("Exported 1 file to sparse-linear/model.onnx.")


def test_a_failed_download_says_what_is_missing_and_clears_the_last(notebook):
    tab = Tab(notebook, "mxnet/sparse-linear")
    with notebook.page.expect_download() as download:
        tab.press("Download")
    assert download.value.suggested_filename == "model-copy.zip"
    tab.says("Sent model-copy.zip")
    tab.python.fill(sys.executable)
    tab.press("Download")
    tab.says("mxnet is missing there")
    for old in ("Sent", "Wrote", "refused", "verify_with"):
        expect(tab.page).not_to_contain_text(old)


def test_cancel_kills_the_verification_and_leaves_nothing(notebook):
    tab = Tab(notebook, "mxnet/sparse-linear")
    tab.python.fill(str(python := stalling_python(notebook.folder)))
    before = set((notebook.folder / "sparse-linear").iterdir())
    tab.press("Export")
    tab.says("Verifying")
    pid = started(python)
    assert notebook.evaluate("1 + 1") == 2  # the kernel is free meanwhile
    tab.press("Cancel")
    tab.says("Cancelled. Nothing was written.")
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert set((notebook.folder / "sparse-linear").iterdir()) == before


def test_a_tensorflow_model_becomes_pytorch_source(notebook):
    shutil.copytree(ROOT / "notebooks" / "samples" / "strokes", notebook.folder / "strokes")
    widget = notebook.inspect("strokes --target torch-module")
    widget.get_by_role("tab", name="Export").click()
    page = widget.locator(".ckpt-export")
    expect(page.get_by_label("Constants")).to_have_value("is_training=false")
    expect(page).to_contain_text("A folder with model.py and model.safetensors.")
    page.get_by_placeholder("probabilities").fill("logits")
    page.get_by_role("button", name="Export", exact=True).click(delay=300)  # leaving the field enters it
    expect(page).to_contain_text("Exported 2 files")
    assert "softmax" not in (notebook.folder / "strokes" / "model-module" / "model.py").read_text(encoding="utf-8")
