import io
import shutil
import tarfile

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.support import copy_case, entry


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(50), "not a checkpoint"),
        (b'{"learning_rate": 0.1}', "not a checkpoint"),
        (b"<!DOCTYPE html><title>404</title>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 5\n", "Git LFS"),
        (b"\x1f\x8b\x08" + bytes(20), "gzip stream is damaged"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(content, message, tmp_path):
    if content is not None:
        (tmp_path / "model.bin").write_bytes(content)
    with pytest.raises(ci.CheckpointError, match=rf"model\.bin: .*{message}"):
        ci.load(tmp_path / "model.bin")


@pytest.mark.parametrize("path", ["", None, 7, "a\0b", "x" * 5000])
def test_what_is_no_path(path):
    with pytest.raises(ci.CheckpointError):
        ci.load(path)


def test_several_checkpoints_are_listed_and_each_choice_opens(tmp_path):
    folders = [copy_case(case, tmp_path / "runs") for case in ("mxnet/sparse-linear", "mxnet/v2-dtypes")]
    archive = shutil.make_archive(tmp_path / "all", "gztar", tmp_path / "runs")
    for path in (tmp_path / "runs", archive):
        with pytest.raises(ci.CheckpointError, match="several checkpoints") as caught:
            ci.load(path)
        assert [len(ci.load(choice).table()) for choice in caught.value.choices] == [
            len(ci.load(f).table()) for f in folders
        ]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_is_exported_as_an_archive_with_its_other_members(kind, tmp_path):
    (copy_case("mxnet/sparse-linear", tmp_path / "in") / "notes.txt").write_text("keep me")
    archive = shutil.make_archive(tmp_path / "model", kind, tmp_path / "in")
    (exported,) = ci.load(archive).apply("densify").export(tmp_path / "out").files
    shutil.unpack_archive(exported, tmp_path / "unpacked", kind, **({} if kind == "zip" else {"filter": "data"}))
    assert (tmp_path / "unpacked/sparse-linear/notes.txt").read_text() == "keep me"
    assert ci.load(tmp_path / "unpacked").tensors["weight"].stype == "default"
    assert list((tmp_path / "out").iterdir()) == [exported]


def test_sample_data_beside_a_model_is_no_second_checkpoint(tmp_path):
    folder = copy_case("mxnet/sparse-linear", tmp_path)
    np.savez(folder / "inputs.npz", data=np.ones(3))
    assert ci.load(folder).name == "model-0001.params"


def test_members_that_lead_outside_are_left_out_and_reported(tmp_path):
    with tarfile.open(tmp_path / "model.tar", "w") as tar:
        tar.add(entry("mxnet/v2-dtypes"), "arrays.params")
        tar.addfile(tarfile.TarInfo("../escape"), io.BytesIO())
    report = ci.load(tmp_path / "model.tar").export(tmp_path / "out")
    with tarfile.open(report.files[0]) as tar:
        assert tar.getnames() == ["arrays.params"]
    assert "../escape" in report.losses[0]


@pytest.mark.parametrize("change", [lambda path: path.write_bytes(b"x"), lambda path: path.unlink()])
def test_a_source_that_changes_while_open_is_noticed(change, tmp_path):
    path = copy_case("mxnet/sparse-linear", tmp_path) / "model-0001.params"
    ckpt = ci.load(path)
    change(path)
    with pytest.raises(ci.CheckpointError, match="changed or removed"):
        ckpt.array("bias")
