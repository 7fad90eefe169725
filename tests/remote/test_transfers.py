import os
import shutil

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import SourceChangedError, TransferError
from tests.remote.stores import upload, write_weights


@pytest.mark.parametrize(("suffix", "most_requests"), [("safetensors", 3), ("pt", 6), ("params", 10), ("npz", 14)])
def test_opening_fetches_under_a_hundredth(web, suffix, most_requests):
    write_weights(file := web.root / f"model.{suffix}", tensors=4, mebibytes=12)
    assert len(ci.load(f"{web.url}/{file.name}").table()) == 4
    assert web.sent < file.stat().st_size / 100
    assert len(web.requests) <= most_requests


def test_values_are_fetched_once_in_large_blocks(web):
    write_weights(file := web.root / "model.safetensors", tensors=6, mebibytes=5)
    assert ci.load(f"{web.url}/{file.name}").stats().equals(ci.load(file).stats())
    assert web.sent < file.stat().st_size * 1.02
    assert len(web.requests) < 10


def test_a_server_without_ranges_is_named_and_read_once(web):
    arrays, web.has_ranges = write_weights(web.root / "model.params"), False
    with pytest.warns(ci.CheckpointWarning, match="does not serve ranges"):
        checkpoint = ci.load(f"{web.url}/model.params")
    asked = len(web.requests)
    np.testing.assert_array_equal(checkpoint.array("layer3.weight"), arrays["layer3.weight"])
    assert len(web.requests) == asked


def test_a_format_that_needs_a_full_read_is_named(web, tmp_path):
    write_weights(tmp_path / "inner" / "model.params")
    shutil.make_archive(web.root / "model", "gztar", tmp_path / "inner")
    with pytest.warns(ci.CheckpointWarning, match=r"model\.tar\.gz: .* opening it fetched"):
        assert len(ci.load(f"{web.url}/model.tar.gz").table()) == 4


@pytest.mark.parametrize("fault", ["drop", "cut", 503, 429])
def test_a_failing_connection_is_tried_again(web, fault):
    arrays, web.faults = write_weights(web.root / "model.safetensors"), [fault] * 3
    checkpoint = ci.load(f"{web.url}/model.safetensors")
    web.faults = [fault] * 3
    np.testing.assert_array_equal(checkpoint.array("layer2.weight"), arrays["layer2.weight"])
    assert web.faults == []


def test_a_lost_server_is_not_taken_for_a_damaged_file(web, tmp_path):
    write_weights(web.root / "model.params")
    for good in (0, 3, 4):
        web.faults = [None] * good + [503] * 99
        with pytest.raises(TransferError, match="failed 5 times"):
            ci.load(f"{web.url}/model.params").export(tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("change", ["replaced", "shrunk", "removed"])
def test_a_file_that_changes_while_open_is_noticed(web, change):
    write_weights(file := web.root / "model.safetensors")
    checkpoint = ci.load(f"{web.url}/model.safetensors")
    {"replaced": lambda: write_weights(file, seed=1), "shrunk": lambda: os.truncate(file, 9), "removed": file.unlink}[
        change
    ]()
    with pytest.raises(SourceChangedError):
        checkpoint.stats()


def test_an_object_that_is_replaced_while_open_is_noticed(tmp_path, memory):
    write_weights(tmp_path / "model.safetensors")
    checkpoint = ci.load(upload(tmp_path, memory))
    write_weights(tmp_path / "model.safetensors", seed=1)
    upload(tmp_path, memory)
    with pytest.raises(SourceChangedError):
        checkpoint.stats()
