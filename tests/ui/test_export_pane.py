"""The Export tab, driven through its controls with no browser."""

import base64
import io
import os
import re
import sys
import threading
import zipfile
from pathlib import Path

import ipywidgets as w
import numpy as np
import onnx
import pytest

import ckpt_inspector as ci
from ckpt_inspector.exporting import export as exporting
from ckpt_inspector.storage.local import LocalPlace
from ckpt_inspector.ui.export import download
from tests.stalling import stalling_python, started
from tests.support import ROOT, entry
from tests.ui.driving import click, find, pane, shown

FACE = ROOT / "notebooks" / "samples" / "face"


def export_tab(inspector):
    tabs, export = find(inspector, w.Tab), pane(inspector, "export")
    tabs.selected_index = tabs.children.index(export)
    inspector.wait()
    return export


def press(inspector, label):
    click(export := pane(inspector, "export"), label)
    inspector.wait()
    return shown(export)


def linked(html):
    return base64.b64decode(re.search('base64,([^"]+)', html)[1])


def test_export_shows_its_report_or_its_error(inspect):
    export_tab(inspector := inspect(target="mxnet-1.9+gluon"))
    assert "Exported 2 files to model-copy. Findings still has 1 error." in press(inspector, "Export")
    assert len(ci.load("model-copy").files) == 2
    again = press(inspector, "Export")
    assert "not empty. Export to a new or empty one, or tick Overwrite." in again
    assert "Wrote" not in again


def test_an_mxnet_model_downloads_as_onnx_for_the_entered_shapes(inspect):
    export_tab(inspector := inspect(FACE, target="onnx"))
    inspector.workspace.set_input("data", (None, 3, 48, 48))
    said = press(inspector, "Download")
    model = onnx.load_from_string(linked(said))
    assert [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim] == [0, 3, 48, 48]
    assert "No framework has checked the export; name a Python under Verify with" in said


def test_a_translation_to_onnx_takes_an_opset(inspect):
    export = export_tab(inspector := inspect(FACE, target="onnx"))
    inspector.workspace.set_input("data", (1, 3, 48, 48))
    opset = find(export, w.Text, tooltip="Opset")
    opset.value = "new"
    inspector.wait()
    assert "must be a whole number" in shown(export)
    opset.value, path_box(inspector).value = "17", "face.onnx"
    press(inspector, "Export")
    assert onnx.load("face.onnx").opset_import[0].version == 17
    assert "opset=17" in inspector.workspace.script()
    choose(inspector, "As PyTorch source")
    path_box(inspector).value = "module"
    assert "Exported 2 files to module." in press(inspector, "Export")


def test_without_custom_views_a_download_is_a_link_of_limited_size(inspect, monkeypatch):
    export_tab(inspector := inspect())
    content = linked(press(inspector, "Download"))
    assert zipfile.ZipFile(io.BytesIO(content)).read("model-0001.params") == Path("model-0001.params").read_bytes()
    monkeypatch.setattr(download, "MAX_LINKED_BYTES", 100)
    said = press(inspector, "Download")
    assert "can take 100 B. Click Export" in said
    assert "base64" not in said
    assert "Wrote" not in said


def path_box(inspector):
    return find(pane(inspector, "export"), w.Text, placeholder="Folder or file to export to")


def choose(inspector, label):
    find(pane(inspector, "export"), w.Dropdown).label = label
    inspector.wait()


@pytest.mark.parametrize(
    ("case", "target", "label", "name"),
    [
        ("mxnet/sparse-linear", "mxnet-1.9+gluon", "In its own format", "model-copy"),
        ("mxnet/sparse-linear", "onnx", "As ONNX", "model.onnx"),
        ("mxnet/sparse-linear", "torch", "As PyTorch", "model.pt"),
        ("torch/torch_zip_training_adam", "safetensors", "As safetensors", "last.safetensors"),
        ("tensorflow/tf1_wrong_scope", None, "In its own format", "model-copy"),
    ],
)
def test_it_starts_from_the_target_and_the_name_of_the_model(inspect, case, target, label, name):
    export = export_tab(inspector := inspect(entry(case), target=target))
    assert (find(export, w.Dropdown).label, Path(path_box(inspector).value).name) == (label, name)


def test_the_name_and_the_format_never_disagree(inspect):
    export_tab(inspector := inspect())
    choose(inspector, "As NumPy npz")
    path_box(inspector).value = "a.safetensors"
    assert "end in .npz, not .safetensors" in press(inspector, "Export")
    path_box(inspector).value = "a"
    assert not pane(inspector, "export").status.error
    assert "Exported 1 file to a.npz." in press(inspector, "Export")
    assert [file.name for file in Path().glob("a*")] == ["a.npz"]


def test_the_losses_show_before_the_export(inspect):
    export = export_tab(inspector := inspect())
    choose(inspector, "As safetensors")
    assert "The graph in model-symbol.json" in shown(export)
    assert not list(Path().glob("*.safetensors"))


def test_a_damaged_file_names_the_fix_as_the_screen_does(inspect):
    (params := Path("model-0001.params")).write_bytes(params.read_bytes()[:-40])
    export = export_tab(inspector := inspect())
    assert f"apply the fix “{inspector.checkpoint.remedies['salvage'].title}” first" in shown(export)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda workspace: workspace.apply("densify"), "as it was when you clicked"),
        (lambda workspace: workspace.open(FACE), "That is model-0001.params, which was open before."),
    ],
)
def test_a_result_does_not_pass_for_that_of_a_later_state(inspect, change, said):
    export = export_tab(inspector := inspect())
    inspector.workspace.errands.hold(60)
    click(export, "Export")
    change(inspector.workspace)
    inspector.wait()
    assert said in shown(export)
    assert ci.load("model-copy").tensors["weight"].stype == "row_sparse"


@pytest.mark.parametrize(
    ("owner", "moment", "is_written"), [(exporting, "read_back", False), (LocalPlace, "publish", True)]
)
def test_cancel_tells_the_truth(inspect, monkeypatch, owner, moment, is_written):
    export = export_tab(inspector := inspect())
    before, reached, go_on, real = set(Path().iterdir()), threading.Event(), threading.Event(), getattr(owner, moment)

    def held(*arguments, **options):
        reached.set()
        go_on.wait(30)
        return real(*arguments, **options)

    monkeypatch.setattr(owner, moment, held)
    click(export, "Export")
    assert reached.wait(30)
    click(export, "Cancel")
    assert "Stopping" in shown(export)
    go_on.set()
    inspector.wait()
    assert ("Exported 2 files" in shown(export), "Cancelled" in shown(export)) == (is_written, not is_written)
    assert set(Path().iterdir()) - before == ({Path("model-copy")} if is_written else set())


def test_closing_kills_the_verification(inspect, tmp_path):
    export = export_tab(inspector := inspect())
    find(export, w.Text, tooltip="Verify with").value = str(python := stalling_python(tmp_path))
    click(export, "Export")
    pid = started(python)
    inspector.close()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert not Path("model-copy").exists()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (f'exec "{sys.executable}" "$@"', "mxnet is missing there"),
        ("exit 0", "it exited with 0"),
        (f'PYTHONPATH="$(dirname "$0")" exec "{sys.executable}" "$@"', "AttributeError: no np.bool"),
    ],
)
def test_a_python_that_cannot_verify_has_not_refused(inspect, tmp_path, script, cause):
    (tmp_path / "mxnet.py").write_text("raise AttributeError('no np.bool')")
    (python := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    export = export_tab(inspector := inspect())
    find(export, w.Text, tooltip="Verify with").value = str(python)
    said = press(inspector, "Export")
    assert f"cannot verify it: {cause}" in said
    assert "refused" not in said
    assert "verify_with" not in said


def test_a_translation_is_run_on_real_data_and_the_script_says_so(inspect):
    np.savez("batch.npz", data=np.ones((5, 3, 48, 48)))
    export = export_tab(inspector := inspect(FACE, target="onnx"))
    find(export, w.Text, tooltip="Run it on").value, path_box(inspector).value = "batch.npz", "face.onnx"
    assert "on the given data (5, 3, 48, 48)" in press(inspector, "Export")
    assert "data='batch.npz'" in inspector.workspace.script()


def test_a_translation_proposes_its_ends_and_takes_others(inspect):
    export = export_tab(inspector := inspect(FACE.with_name("strokes"), target="torch-module"))
    outputs, constants = (find(export, w.Text, tooltip=name) for name in ("Outputs", "Constants"))
    assert (outputs.placeholder, constants.value) == ("probabilities", "is_training=false")
    assert find(export, w.Text, tooltip="Inputs").placeholder.startswith("images=?, 12, 12, 1")
    outputs.value = "logit"
    inspector.wait()
    assert "no node" in shown(export)
    outputs.value, path_box(inspector).value = "logits", "module"
    assert "Exported 2 files to module." in press(inspector, "Export")
    assert "softmax" not in Path("module/model.py").read_text(encoding="utf-8")
    assert "outputs=['logits'], constants={'is_training': False}" in inspector.workspace.script()
