import gzip
import os
import shutil
import time
from email.utils import formatdate

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import SourceChangedError, TransferError, UnsupportedError
from ckpt_inspector.storage import store
from tests.remote.stores import upload, write_weights
from tests.support import copy_case


# For model.safetensors, one request asks whether it has a config.
@pytest.mark.parametrize(("suffix", "most_requests"), [("safetensors", 4), ("pt", 6), ("params", 10), ("npz", 14)])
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


def test_a_signed_redirect_is_followed_as_it_was_spelt(web):
    write_weights(file := web.root / "model.safetensors", mebibytes=1)
    signature = "Credential=a%2Fb%3Ac&disposition=x%3B%20name%2A%3D%27%7E"
    web.redirect = lambda request: None if request.query else f"{request.path}?{signature}"
    web.admits = lambda request: request.query in ("", signature)
    assert ci.load(f"{web.url}/{file.name}").stats().equals(ci.load(file).stats())


@pytest.mark.parametrize(
    ("location", "message"), [("/a.pt", "more than 10 times"), ("file:///a.pt", "other than HTTP")]
)
def test_a_redirect_that_leads_nowhere_is_an_error(web, location, message):
    web.redirect = lambda request: location
    with pytest.raises(TransferError, match=message):
        ci.load(f"{web.url}/a.pt")


@pytest.mark.parametrize("as_date", [False, True])
def test_the_pause_that_a_server_asks_for_is_kept(web, monkeypatch, as_date):
    write_weights(web.root / "model.safetensors", mebibytes=1)
    pauses = []
    monkeypatch.setattr(store.time, "sleep", pauses.append)
    web.faults = [429, 503]
    web.extra_headers = {"Retry-After": formatdate(time.time() + 40, usegmt=True) if as_date else 40}
    assert len(ci.load(f"{web.url}/model.safetensors").table()) == 4
    assert pauses == pytest.approx([40, 40], abs=10)
    web.faults, web.extra_headers = [429], {"Retry-After": 3600}
    with pytest.raises(TransferError, match="a pause of 3,600 s"):
        ci.load(f"{web.url}/model.safetensors")


@pytest.mark.parametrize("has_ranges", [False, True])
def test_an_object_that_is_stored_with_a_content_encoding_is_decoded(web, tmp_path, has_ranges):
    write_weights(file := tmp_path / "model.safetensors", tensors=1, mebibytes=1)
    (web.root / file.name).write_bytes(gzip.compress(file.read_bytes(), 1))
    web.has_ranges, web.extra_headers = has_ranges, {"Content-Encoding": "gzip"}
    with pytest.warns(ci.CheckpointWarning, match="sends it as gzip"):
        checkpoint = ci.load(f"{web.url}/{file.name}")
    assert checkpoint.stats().equals(ci.load(file).stats())
    assert checkpoint.diagnose() == ci.load(file).diagnose()
    web.extra_headers = {"Content-Encoding": "br"}
    with pytest.raises(UnsupportedError, match="Content-Encoding: br"):
        ci.load(f"{web.url}/{file.name}")


@pytest.mark.filterwarnings("ignore:.*opening it fetched")
@pytest.mark.parametrize(("name", "coding"), [("model.tar.gz", "gzip"), ("inner/model.params", "UTF-8")])
def test_a_content_encoding_that_codes_nothing_is_ignored(web, name, coding):
    write_weights(web.root / "inner" / "model.params", tensors=1, mebibytes=1)
    shutil.make_archive(web.root / "model", "gztar", web.root / "inner")
    web.extra_headers = {"Content-Encoding": coding}
    checkpoint = ci.load(f"{web.url}/{name}")
    assert checkpoint.stats().equals(ci.load(web.root / name).stats())
    assert "whole file" not in checkpoint.summary().get("Remote", "")


def test_a_version_is_asked_of_one_object_and_not_of_its_companions(web):
    copy_case("mxnet/sparse-linear", web.root)
    url = f"{web.url}/sparse-linear/model-0001.params?versionId=key7"
    with pytest.warns(ci.CheckpointWarning, match="model-symbol.json is read as it is now"):
        assert ci.load(url).path == url
    assert {request.path for request in web.requests if request.query} == {"/sparse-linear/model-0001.params"}
