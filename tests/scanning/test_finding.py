import cProfile
import hashlib
import os
import pstats
import shutil

import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from tests.scanning.trees import TARGET, by_path, put
from tests.support import FIXTURES, entry

FORMAT_FOLDERS = sorted({file.parent.parent for file in FIXTURES.glob("*/*/expected.json")})


def scan(paths, **options):
    return ci.scan(paths, workers=0, **options)


def test_each_row_says_what_load_and_diagnose_say():
    frame = scan(FORMAT_FOLDERS, target=TARGET)
    assert frame.path.is_unique
    for row in frame.itertuples():
        checkpoint = ci.load(row.path)
        findings = [f for f in checkpoint.diagnose(TARGET if row.format == "mxnet" else None) if f.severity != "info"]
        assert (row.format, row.tensors) == (checkpoint.format, checkpoint.table().stored.sum()), row.path
        assert (set(row.codes), row.errors + row.warnings) == ({f.code for f in findings}, len(findings)), row.path
        verdicts = {word: list(group.target) for word, group in checkpoint.verdicts().groupby("verdict")}
        assert verdicts == {w: list(getattr(row, w)) for w in ("loads", "fails", "unchecked") if getattr(row, w)}
        assert row.parameters == checkpoint.parameters, row.path
        assert sorted(row.files) == sorted(state_of(checkpoint).contents.members), row.path


def test_every_fixture_is_found():
    found = {frozenset(ci.load(path).files) for path in scan(FORMAT_FOLDERS).path}
    cases = [file.parent.relative_to(FIXTURES) for file in FIXTURES.glob("*/*/expected.json")]
    assert [case for case in cases if frozenset(ci.load(entry(case)).files) not in found] == []


def test_epochs_models_shards_and_saved_models_share_a_folder(tree):
    for case in ("mxnet/module-epochs", "safetensors/safetensors_sharded", "onnx/onnx_external_data"):
        put(case, tree)
    put("tensorflow/tf1_stale_state", tree)
    put("tensorflow/savedmodel_tf2", tree)
    (tree / "notes.txt").write_text("hello")
    (tree / "config.json").write_text("{}")
    assert list(by_path(scan(tree), tree)) == [
        "export/saved_model.pb",
        *("model-0001.params", "model-0002.params", "model-0003.params"),
        *("model.ckpt-80.index", "model.ckpt-100.index"),
        "model.onnx",
        "model.safetensors.index.json",
    ]


def test_files_and_prefixes_pick_checkpoints(tree):
    put("mxnet/module-epochs", tree)
    put("torch/torch_zip_sparse", tree / "torch")
    (tree / "notes.txt").write_text("hello")
    assert list(by_path(scan([tree / "model-0002.params", tree / "notes.txt"]), tree)) == ["model-0002.params"]
    assert len(scan(tree / "model")) == 3
    assert len(scan([tree, tree / "torch", *tree.iterdir()])) == 4
    assert "not a checkpoint" in scan(tree / "notes.txt").error[0]


def test_an_archive_gives_a_row_for_each_checkpoint_in_it(tree, tmp_path):
    put("mxnet/sparse-linear", tmp_path / "packed" / "a")
    put("tensorflow/savedmodel_tf2", tmp_path / "packed" / "b")
    shutil.make_archive(tree / "two", "gztar", tmp_path / "packed")
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "cat.jpg").write_bytes(b"\xff\xd8")
    shutil.make_archive(tree / "photos", "zip", tmp_path / "photos")
    rows = by_path(scan(tree), tree)
    assert list(rows) == ["two.tar.gz/a/model-0001.params", "two.tar.gz/b/export/saved_model.pb"]
    assert [ci.load(row.path).format for row in rows.values()] == ["mxnet", "tensorflow"]


def test_links_are_followed_once(tree, tmp_path):
    put("torch/torch_zip_sparse", tree / "real")
    (tree / "alias").symlink_to("real")
    (tree / "real" / "up").symlink_to(tree)
    (tree / "real" / "best.pt").symlink_to("model.pt")
    (tree / "knot").symlink_to("knot")
    (tree / "outside").symlink_to(put("torch/torch_zip_sparse", tmp_path / "elsewhere"))
    assert list(by_path(scan(tree), tree)) == ["outside/model.pt", "real/model.pt"]


@pytest.mark.parametrize("case", ["safetensors/safetensors_sharded", "tensorflow/tf1_resource", "mxnet/sparse-linear"])
def test_a_hugging_face_cache_gives_the_rows_of_its_snapshots(tree, case):
    snapshot, blobs = put(case, tree / "snapshots" / "abc"), tree / "blobs"
    before = scan(tree)
    blobs.mkdir()
    for file in list(snapshot.iterdir()):
        file.symlink_to(file.rename(blobs / hashlib.sha256(file.read_bytes()).hexdigest()))
    shutil.copy(FIXTURES / "torch/torch_zip_sparse/model.pt", orphan := blobs / ("0" * 64))
    rows = scan(tree)
    assert rows.path[0] == str(orphan)
    assert rows[1:].reset_index(drop=True).equals(before)


def test_files_that_are_only_named_like_checkpoints_are_rows(tree):
    put("torch/torch_zip_sparse", tree)
    (tree / "empty.safetensors").touch()
    (tree / "gone.onnx").symlink_to("nowhere")
    (tree / "lfs.bin").write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n")
    (tree / "firmware.bin").write_bytes(b"\x01\x02\x03")
    rows = by_path(scan(tree), tree)
    assert {name: row.errors for name, row in rows.items()} == {
        "empty.safetensors": 1,
        "gone.onnx": 1,
        "lfs.bin": 1,
        "model.pt": 0,
    }
    assert "LFS" in rows["lfs.bin"].error


def test_a_folder_that_cannot_be_listed_is_a_row(tree, monkeypatch):
    put("torch/torch_zip_sparse", tree / "open")
    put("torch/torch_zip_sparse", tree / "locked")
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    rows = by_path(scan(tree), tree)
    assert list(rows) == ["locked", "open/model.pt"]
    assert "Permission denied" in rows["locked"].error


@pytest.mark.parametrize(
    "files",
    [
        {"model-{:04}.params": "mxnet/module-epochs/model-0001.params"},
        {"{}.params": "tvm/graph-executor/model.params", "{}.json": "tvm/graph-executor/model.json"},
        {"{}.onnx": "onnx/onnx_external_data/model.onnx"},
        {"{}.safetensors": "safetensors/safetensors_bf16/model.safetensors"},
        {f"run-{{}}.{end}": f"tensorflow/tf1_resource/model.ckpt.{end}" for end in ("index", "data-00000-of-00001")},
    ],
    ids=["mxnet", "tvm", "onnx", "safetensors", "tensorflow"],
)
def test_the_work_for_a_checkpoint_does_not_grow_with_its_folder(tmp_path, files):
    def calls_for_each(count):
        (folder := tmp_path / str(count)).mkdir()
        for number in range(count):
            for name, source in files.items():
                shutil.copyfile(FIXTURES / source, folder / name.format(number))
        (folder / "checkpoint").write_text("".join(f'all_model_checkpoint_paths: "run-{n}"\n' for n in range(count)))
        with cProfile.Profile() as profile:
            assert len(scan(folder)) == count
        return pstats.Stats(profile).total_calls / count

    calls_for_each(1)  # imports
    assert calls_for_each(120) < 1.01 * calls_for_each(40)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"paths": "absent"}, "no such file"),
        ({"paths": []}, "nothing to scan"),
        ({"paths": None}, "not a path"),
        ({"target": "mxnot"}, "mxnot"),
        ({"workers": -1}, "0 or more"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "only one"),
        ({"repair": True}, "needs a folder"),
        ({"output": "out"}, "nothing to write"),
        ({"output": ".", "repair": True}, "lies in the output"),
        ({"table": "rows.xlsx"}, "no table format"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tree, monkeypatch, options, message):
    monkeypatch.chdir(tree.parent)
    with pytest.raises(ci.CheckpointError, match=message):
        ci.scan(**{"paths": tree, "workers": 0} | options)
    assert list(tree.parent.rglob("*")) == [tree]
