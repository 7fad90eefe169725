"""Each test runs on fsspec's memory and, with the marker `server`, on a real S3-compatible server."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from ckpt_inspector.core import progress
from ckpt_inspector.core.errors import TransferError
from ckpt_inspector.storage.buckets import FileSystemStore
from ckpt_inspector.storage.store import AbsentError, RefusedError
from ckpt_inspector.storage.uploading import Upload
from tests.remote.stores import download, upload, write_weights
from tests.scanning.trees import MIXED, TARGET, files_below, put
from tests.support import copy_case, entry


@pytest.fixture(params=["memory", pytest.param("s3", marks=pytest.mark.server)])
def store(request):
    """The URL of an empty folder, and its storage_options."""
    if request.param == "memory":
        return request.getfixturevalue("memory"), {}
    bucket = request.getfixturevalue("bucket")
    return f"{bucket.url}/top", bucket.options


@pytest.mark.parametrize("case", ["mxnet/sparse-linear", "tensorflow/savedmodel_tf2", "mxnet/module-sagemaker-tar"])
def test_an_export_is_the_same_as_on_a_disk(store, tmp_path, case):
    (url, options), checkpoint = store, ci.load(entry(case))
    report = checkpoint.export(url, storage_options=options)
    checkpoint.export(tmp_path / "local")
    assert download(url, **options) == files_below(tmp_path / "local")
    assert ci.load(report.files[0]).stats().equals(checkpoint.stats())


def test_the_source_lends_its_credentials_to_its_own_store(store, tmp_path):
    url, options = store
    source = ci.load(upload(copy_case("mxnet/sparse-linear", tmp_path), f"{url}/in", **options), options)
    source.apply("densify").export(f"{url}/model.safetensors")
    assert set(ci.diff(source, f"{url}/model.safetensors").status) == {"same"}


def test_nothing_is_replaced_unasked_and_the_source_never(store, tmp_path):
    url, options = store
    source = ci.load(upload(copy_case("mxnet/sparse-linear", tmp_path), f"{url}/in", **options), options)
    source.export(f"{url}/out")
    before = download(url, **options)
    for path, overwrite, cause in [
        ("out", False, "not empty"),
        ("in", True, "the source"),
        ("out/model-0001.params", False, "exists"),
    ]:
        with pytest.raises(ci.CheckpointError, match=cause):
            source.export(f"{url}/{path}", overwrite=overwrite)
    assert download(url, **options) == before
    source.apply("densify").export(f"{url}/out", overwrite=True)
    assert set(ci.load(f"{url}/out", options).table().stype) == {"default"}
    assert download(url, **options).keys() == before.keys()


@pytest.mark.parametrize("name", ["folder", "one.safetensors"])
def test_an_interrupted_upload_leaves_nothing(store, tmp_path, name):
    url, options = store
    write_weights(tmp_path / "model.safetensors", mebibytes=6)

    def interrupt(task):
        if task.label.startswith("Uploading") and task.done > 20 << 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.watch(interrupt):
        ci.load(tmp_path).export(f"{url}/{name}", storage_options=options)
    assert not any(download(url, **options).values())  # SeaweedFS keeps an empty folder


def test_a_failure_while_naming_puts_the_old_files_back(store, monkeypatch):
    url, options = store
    ci.load(entry("mxnet/sparse-embedding")).export(url, storage_options=options)
    before, copy, calls = download(url, **options), Upload._copy, iter(range(99))

    def failing(self, old, new):
        if next(calls) == 3:
            raise TransferError("the line went dead.")
        copy(self, old, new)

    monkeypatch.setattr(Upload, "_copy", failing)
    with pytest.raises(ci.CheckpointError, match="went dead"):
        ci.load(entry("mxnet/sparse-embedding")).apply("densify").export(url, storage_options=options, overwrite=True)
    assert download(url, **options) == before


@pytest.mark.parametrize("name", ["folder", "one.safetensors"])
def test_of_two_uploads_to_one_place_one_wins(store, name):
    (url, options), both_are_uploading = store, threading.Barrier(2)

    def export(source):
        waits = [both_are_uploading]
        with progress.watch(lambda task: task.label.startswith("Uploading") and waits and waits.pop().wait(10)):
            return source.export(f"{url}/{name}", storage_options=options)

    sources = [ci.load(entry(case)) for case in ("mxnet/sparse-linear", "safetensors/safetensors_sharded")]
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(export, source) for source in sources]
    (winner,) = (number for number, run in enumerate(runs) if not run.exception())
    assert isinstance(runs[1 - winner].exception(), ci.CheckpointError)
    assert {f"{url}/{key}" for key in download(url, **options)} == set(runs[winner].result().files)
    assert set(ci.diff(sources[winner], runs[winner].result().files[0]).status) == {"same"}


def test_an_export_needs_no_right_to_list(store, monkeypatch):
    (url, options), stat = store, FileSystemStore.stat

    def refusing(self, url):
        try:
            return stat(self, url)
        except AbsentError:
            raise RefusedError(url, "access is refused (Forbidden).") from None

    monkeypatch.setattr(FileSystemStore, "stat", refusing)
    monkeypatch.setattr(FileSystemStore, "listing", lambda self, url: None)
    sharded, ones = ci.load(entry("safetensors/safetensors_sharded")), ci.load({"w": np.ones(2, "f4")})
    files = (
        sharded.export(url, storage_options=options).files + ones.export(f"{url}/a.npz", storage_options=options).files
    )
    with pytest.raises(ci.CheckpointError, match="exists"):
        ones.export(f"{url}/a.npz", storage_options=options)
    with pytest.raises(ci.CheckpointError, match="no listing"):
        ones.export(f"{url}/model.safetensors", storage_options=options, overwrite=True)
    assert {f"{url}/{key}" for key in download(url, **options)} == set(files)


def test_the_hub_is_not_written_to(web, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", web.url)
    with pytest.raises(ci.CheckpointError, match="only read"):
        ci.load(entry("mxnet/sparse-linear")).export("hf://owner/model", storage_options={"endpoint": web.url})
    assert web.requests == []


def test_a_bucket_is_scanned_and_mended_like_a_folder(store, tmp_path):
    url, options = store
    for number, case in enumerate(MIXED):
        put(case, tmp_path / "in" / str(number))
    upload(tmp_path / "in", f"{url}/in", **options)
    settings = {"repair": True, "target": TARGET}
    local = ci.scan(tmp_path / "in", output=tmp_path / "out", workers=0, **settings)
    remote = ci.scan(f"{url}/in", output=f"{url}/out", table=f"{url}/rows.csv", storage_options=options, **settings)
    assert remote.drop(columns=["path", "output"]).equals(local.drop(columns=["path", "output"]))
    written = download(f"{url}/out", **options)
    assert {k: v for k, v in written.items() if not k.startswith(".ckpt-scan")} == files_below(tmp_path / "out")
    assert download(url, **options)["rows.csv"].count(b"\n") == len(MIXED) + 1
    assert ci.scan(f"{url}/in", output=f"{url}/out", storage_options=options, **settings).resumed.all()


def test_the_command_line_reads_and_writes_urls(store, capsys):
    url, options = store
    flags = [f"--storage-option={name}={value}" for name, value in options.items()]
    assert main(["fix", str(entry("mxnet/sparse-linear")), "--target", TARGET, "-o", f"{url}/fixed", *flags]) == 0
    assert main(["convert", f"{url}/fixed", f"{url}/model.npz", *flags]) == 0
    assert main(["diff", f"{url}/fixed", f"{url}/model.npz", *flags]) == 0
    assert f"Wrote {url}/model.npz" in capsys.readouterr().out


def test_a_web_server_is_not_written_to(web):
    with pytest.raises(ci.CheckpointError, match="only read"):
        ci.load(entry("mxnet/sparse-linear")).export(f"{web.url}/out")
    assert web.requests == []
