"""Opening with stock controls, driven with no browser."""

import threading
from datetime import UTC, datetime

import ipywidgets as w

from ckpt_inspector.ui.opening import pane as opening
from tests.support import FIXTURES, copy_case, entry
from tests.ui.driving import click, find, pane, shown, walk


def type_and_open(inspector, path):
    find(pane(inspector, "opener"), w.Text).value = str(path)
    click(pane(inspector, "opener"), "Open")


def test_the_picker_browses_and_several_checkpoints_become_buttons(inspect, tmp_path):
    copy_case("mxnet/gluon-export", tmp_path)
    inspector = inspect(None)
    click(inspector, "Up")
    click(inspector, "Open this folder")
    inspector.wait()
    next(x for x in walk(inspector) if isinstance(x, w.Button) and x.description.startswith("gluon-export")).click()
    inspector.wait()
    assert inspector.checkpoint.files[0].parent.name == "gluon-export"
    click(inspector, "Open…")
    click(inspector, "Up")
    for start in ("sparse-linear/", "model-symbol.json  (checkpoint"):
        entries = find(pane(inspector, "picker"), w.Select)
        entries.label = next(label for label, _ in entries.options if label.startswith(start))
        click(inspector, "Choose")
    inspector.wait()
    assert inspector.checkpoint.files[0].parent.name == "sparse-linear"


def test_an_upload_opens_and_its_bytes_are_let_go(inspect):
    inspector = inspect(None)
    assert "10 MiB at most" in shown(inspector)
    upload, files = find(inspector, w.FileUpload), (FIXTURES / "mxnet/sparse-linear").glob("model-*")
    stamp = {"type": "", "size": 0, "last_modified": datetime.now(UTC)}
    upload.value = [stamp | {"name": path.name, "content": path.read_bytes()} for path in files]
    inspector.wait()
    assert len(inspector.checkpoint.files) == 2
    assert upload.value == ()


def test_an_open_that_hangs_blocks_nothing_and_the_next_takes_its_place(inspect, monkeypatch):
    inspector, release, opened = inspect("absent.params"), threading.Event(), opening.opened
    assert "no such file" in shown(inspector)
    monkeypatch.setattr(opening, "opened", lambda path, beside: release.wait(30) and opened(path))
    type_and_open(inspector, "model-symbol.json")
    assert "no such file" not in shown(inspector)
    assert "Opening…" in shown(inspector)
    monkeypatch.setattr(opening, "opened", opened)
    type_and_open(inspector, entry("torch/torch_zip_training_adam"))
    inspector.workspace._loaders[-1].wait()
    assert inspector.checkpoint.name == "last.ckpt"
    release.set()
    inspector.wait()
    assert inspector.checkpoint.name == "last.ckpt"


def test_the_drawer_has_a_way_back_to_each_edited_checkpoint(inspect):
    inspector = inspect()
    first = inspector.checkpoint.name
    inspector.workspace.apply("densify")
    for case in ("mxnet/module-epochs", "mxnet/gluon-export"):
        inspector.workspace.open(entry(case))
        inspector.workspace.apply("np-shape", on=True)
    click(inspector, "Open…")
    buttons = [x for x in walk(inspector) if "ckpt-back" in x._dom_classes]
    assert len({button.description for button in buttons}) == 2
    buttons[-1].click()
    assert (inspector.checkpoint.name, inspector.checkpoint.recipe.steps[0].fix) == (first, "densify")
