import errno
import os
import shutil
from pathlib import Path

import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core import progress
from tests.support import copy_case, entry


@pytest.fixture
def ckpt(tmp_path):
    return ci.load(copy_case("mxnet/sparse-linear", tmp_path)).apply("densify")


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("overwrite", [False, True])
def test_the_source_is_never_written(ckpt, overwrite, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "sparse-linear")
    before = tree(tmp_path)
    for destination in (tmp_path / "sparse-linear", tmp_path / "link", ckpt.files[0]):
        with pytest.raises(ci.CheckpointError, match="this is the source"):
            ckpt.export(destination, overwrite=overwrite)
    assert tree(tmp_path) == before


def test_too_little_room_is_found_before_anything_is_written(ckpt, tmp_path, monkeypatch):
    usage, before = shutil.disk_usage(tmp_path), tree(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=100))
    with pytest.raises(ci.CheckpointError, match=r"the export takes .* has 100 B.* free"):
        ckpt.export(tmp_path / "out")
    assert tree(tmp_path) == before


def test_files_are_replaced_only_when_asked(ckpt, tmp_path):
    ckpt.export(tmp_path / "out")
    (tmp_path / "out/notes.txt").write_text("mine")
    with pytest.raises(ci.CheckpointError, match="not empty"):
        ckpt.export(tmp_path / "out")
    ckpt.apply("np-shape", on=True).export(tmp_path / "out", overwrite=True)
    assert state_of(ci.load(tmp_path / "out")).toggles == {"np-shape": True}
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "model-0001.params",
        "model-symbol.json",
        "notes.txt",
    ]


@pytest.mark.parametrize("destination", ["new/deep/out", "existing"])
def test_a_full_disk_leaves_nothing(ckpt, destination, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "existing").mkdir()
    before = tree(tmp_path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ci.CheckpointError, match="No space left"):
        ckpt.export(tmp_path / destination)
    assert tree(tmp_path) == before


def test_an_interrupt_leaves_nothing(ckpt, tmp_path):
    def interrupt(task):
        if task.done:
            raise KeyboardInterrupt

    before = tree(tmp_path)
    with pytest.raises(KeyboardInterrupt), progress.watch(interrupt):
        ckpt.export(tmp_path / "out")
    assert tree(tmp_path) == before


@pytest.mark.parametrize("failing_move", range(4))
def test_a_failed_overwrite_puts_the_old_files_back(ckpt, failing_move, tmp_path, monkeypatch):
    ci.load(entry("mxnet/sparse-linear")).export(tmp_path / "out")
    before, rename, moves = tree(tmp_path), Path.rename, iter(range(100))

    def flaky(old, new):
        if next(moves) == failing_move:
            raise OSError(errno.EIO, "Input/output error")
        return rename(old, new)

    monkeypatch.setattr(Path, "rename", flaky)
    with pytest.raises(ci.CheckpointError, match="Input/output error"):
        ckpt.export(tmp_path / "out", overwrite=True)
    assert tree(tmp_path) == before


def test_an_export_that_does_not_read_back_is_discarded(ckpt, tmp_path, monkeypatch):
    monkeypatch.setattr("ckpt_inspector.formats.mxnet.contents.symbol_bytes", lambda symbol: b"{")
    with pytest.raises(ci.CheckpointError, match="did not read back"):
        ckpt.export(tmp_path / "out")
    assert not (tmp_path / "out").exists()
