"""What an export does to the files that are already there, on a disk and in a store."""

import json
import re
import tarfile
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import fsspec
import numpy as np
import onnx
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from ckpt_inspector.core import progress
from tests.scanning.trees import files_below
from tests.support import copy_case, entry


class Destination:
    def __init__(self, url):
        self.url = url
        self.files = fsspec.get_mapper(url)

    def put(self, files):
        self.files.update(files)

    def refuses(self, checkpoint, cause, name="", overwrite=True):
        before = dict(self.files)
        with pytest.raises(ci.CheckpointError, match=cause):
            checkpoint.export(f"{self.url}/{name}", overwrite=overwrite)
        assert dict(self.files) == before


@pytest.fixture(params=["disk", "store"])
def out(request, tmp_path):
    (tmp_path / "out").mkdir()
    yield (place := Destination(str(tmp_path / "out") if request.param == "disk" else f"memory://{uuid.uuid4().hex}"))
    place.files.clear()


def weights(folder, count, stem="model"):
    """One file, or `count` shards with their index."""
    folder.mkdir()
    index = {f"w{n}": f"{stem}-{n:05}-of-{count:05}.safetensors" for n in range(1, count + 1)}
    for tensor, name in index.items():
        (file,) = ci.load({tensor: np.ones(2, "f4")}).export(folder / "one.safetensors").files
        file.rename(folder / (name if count > 1 else f"{stem}.safetensors"))
    if count > 1:
        (folder / f"{stem}.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": index}))
    return folder


def run(folder, *epochs, states=False):
    """An MXNet graph with these epochs."""
    files = files_below(entry("mxnet/sparse-linear").parent)
    folder.mkdir()
    (folder / "model-symbol.json").write_bytes(files["model-symbol.json"])
    for epoch in epochs:
        (folder / f"model-{epoch:04}.params").write_bytes(files["model-0001.params"])
        if states:
            (folder / f"model-{epoch:04}.states").write_bytes(b"\x80\x02}q\x00.")
    return folder


def onnx_model(path, data):
    weight = onnx.numpy_helper.from_array(np.ones(4, "f4"), "w")
    output = onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [4])
    graph = onnx.helper.make_graph([onnx.helper.make_node("Relu", ["w"], ["y"])], "g", [], [output], [weight])
    path.parent.mkdir(exist_ok=True)
    onnx.save(onnx.helper.make_model(graph), path, save_as_external_data=bool(data), location=data, size_threshold=0)
    return path


@pytest.mark.parametrize(("old", "new"), [(1, 2), (2, 1), (3, 2)])
def test_weights_that_were_cut_otherwise_go_and_all_else_stays(out, tmp_path, old, new):
    others = {"README.md": b"mine", "config.json": b"{}", **files_below(weights(tmp_path / "other", 2, "model.fp16"))}
    stale, fresh = files_below(weights(tmp_path / "old", old)), files_below(weights(tmp_path / "new", new))
    out.put(others | stale)
    report = ci.load(tmp_path / "new").export(f"{out.url}/", overwrite=True)
    assert set(out.files) == {*others, *fresh}
    assert all(name in " ".join(report.changes) for name in stale)


def test_weights_that_transformers_would_prefer_are_in_the_way(out, tmp_path):
    out.put(files_below(weights(tmp_path / "old", 1)))
    (file,) = ci.load({"w": np.ones(2, "f4")}).export(tmp_path / "new/pytorch_model.bin", "torch").files
    out.refuses(ci.load(file), "model.safetensors: Hugging Face's libraries would load it")


def test_a_conversion_takes_the_place_of_shards_only_when_asked(out, tmp_path):
    out.put(files_below(weights(tmp_path / "old", 2)))
    new = ci.load({"new": np.ones(2, "f4")})
    out.refuses(new, "takes the place of model.safetensors.index.json", "model.safetensors", overwrite=False)
    out.refuses(ci.load(out.url), "belongs to the source", "model.safetensors")
    new.export(f"{out.url}/model.safetensors", overwrite=True)
    assert list(out.files) == ["model.safetensors"]


def test_old_states_go_and_other_epochs_stay(out, tmp_path):
    out.put(old := files_below(run(tmp_path / "old", 1, 2, 3, states=True)))
    ci.load(run(tmp_path / "new", 2)).export(out.url, overwrite=True)
    assert set(out.files) == old.keys() - {"model-0002.states"}


@pytest.mark.parametrize("old_epochs", [[1], [1, 2]])
def test_a_graph_that_another_epoch_needs_is_neither_changed_nor_removed(out, tmp_path, old_epochs):
    out.put(files_below(run(tmp_path / "old", *old_epochs)))
    out.refuses(ci.load(run(tmp_path / "new", 2)).apply("densify"), "model-0001.params cannot do without it")
    (tmp_path / "new/model-symbol.json").unlink()
    out.refuses(ci.load(tmp_path / "new"), "model-symbol.json: it would be loaded with the export")


def test_a_graph_alone_does_not_take_the_weights_away(out, tmp_path):
    out.put(files_below(run(tmp_path / "old", 1)))
    out.refuses(ci.load(run(tmp_path / "new")), "model-0001.params: it would be loaded with the export")


def test_a_conversion_keeps_the_graph_beside_it(out, tmp_path):
    out.put(files_below(run(tmp_path / "old", 1, states=True)))
    ci.load(run(tmp_path / "new", 1)).export(f"{out.url}/model-0001.params", overwrite=True)
    assert set(out.files) == {"model-0001.params", "model-symbol.json"}


def test_external_data_goes_unless_another_model_reads_it(out, tmp_path):
    old = files_below(onnx_model(tmp_path / "old/model.onnx", "values").parent) | {"model.onnx.bak": b"mine"}
    new = ci.load(onnx_model(tmp_path / "new/model.onnx", None))
    out.put(old)
    new.export(out.url, overwrite=True)
    assert set(out.files) == {"model.onnx", "model.onnx.bak"}
    out.put(old | {"other.onnx": old["model.onnx"]})
    new.export(out.url, overwrite=True)
    assert set(out.files) == {*old, "other.onnx"}


def test_an_old_list_of_checkpoints_and_an_old_graph_go(out, tmp_path):
    folder = copy_case("tensorflow/tf1_adam_ema", tmp_path)
    (folder / "checkpoint").write_text(f'model_checkpoint_path: "{next(folder.glob("*.index")).stem}"')
    source = ci.load(folder)
    source.export(out.url)
    assert "checkpoint" in out.files
    kept = [file for file in source.files if ".index" in file.name or ".data-" in file.name]
    for file in set(source.files) - set(kept):
        file.unlink()
    ci.load(kept[0]).export(out.url, overwrite=True)
    assert set(out.files) == {file.name for file in kept}


def test_a_saved_model_loses_its_old_assets_and_keeps_the_users_files(out):
    source = ci.load(entry("tensorflow/savedmodel_tf2"))
    source.export(out.url)
    fresh = set(out.files)
    home = min(fresh).partition("/")[0]
    mine = {f"{home}/README.md": b"mine", f"{home}/results.csv": b"mine"}
    out.put(mine | {f"{home}/assets/old.txt": b"old", f"{home}/keras_metadata.pb": b""})
    source.export(out.url, overwrite=True)
    assert set(out.files) == fresh | mine.keys()


def test_a_model_of_the_same_stem_in_another_file_stays(out, tmp_path):
    ones = ci.load({"w": np.ones(2, "f4")})
    for name in ("model.pt", "model.pth", "model.npz", "model.safetensors", "model.pt"):
        ones.export(f"{out.url}/{name}", overwrite=True)
    assert len(out.files) == 4


@pytest.mark.parametrize("name", ["model-0001.params", "model-symbol.json", "values"])
def test_a_report_replaces_no_file_of_any_checkpoint(out, tmp_path, name, capsys):
    out.put(old := files_below(run(tmp_path / "old", 1)) | {"values": np.ones(9, "f4").tobytes()})
    assert main(["report", str(run(tmp_path / "new", 2)), "-o", f"{out.url}/{name}", "--overwrite"]) == 2
    assert "a checkpoint's file" in capsys.readouterr().err
    assert dict(out.files) == old


@pytest.mark.parametrize(("fix", "kept"), [(None, [1, 2, 3]), ("densify", [2])])
def test_an_archive_holds_no_epoch_whose_graph_was_rewritten(tmp_path, fix, kept):
    (run(tmp_path / "run", 1, 2, 3) / "notes.txt").write_text("mine")
    with tarfile.open(tmp_path / "model.tar", "w") as tar:
        tar.add(tmp_path / "run", "run")
    checkpoint = ci.load(tmp_path / "model.tar/run/model-0002.params")
    report = (checkpoint.apply(fix) if fix else checkpoint).export(tmp_path / "out")
    with tarfile.open(report.files[0]) as tar:
        epochs = {f"run/model-{epoch:04}.params" for epoch in kept}
        assert set(tar.getnames()) == {"run/model-symbol.json", "run/notes.txt", *epochs}
    lost = [name for loss in report.lost if loss.kind == "file" for name in loss.names]
    assert lost == [f"run/model-{epoch:04}.params" for epoch in (1, 2, 3) if epoch not in kept]


def test_an_old_mark_of_salvage_goes(out, tmp_path):
    out.put(files_below(weights(tmp_path / "old", 1)) | {"model.safetensors.salvaged": b"{}"})
    ci.load(tmp_path / "old").export(out.url, overwrite=True)
    assert list(out.files) == ["model.safetensors"]


@pytest.mark.parametrize("names", [("a.npz", "a.npz"), ("new/a.npz", "new/a.npz"), ("", ""), ("new", "new")])
def test_of_two_exports_to_one_place_one_wins(out, tmp_path, names):
    sources = [ci.load(weights(tmp_path / stem, count, stem)) for stem, count in (("a", 1), ("b", 2))]
    both_are_writing = threading.Barrier(2)

    def export(source, name):
        waits = [both_are_writing]
        with progress.watch(lambda task: waits and waits.pop().wait(10)):
            return source.export(f"{out.url}/{name}")

    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(export, *pair) for pair in zip(sources, names, strict=True)]
    (winner,) = (number for number, each in enumerate(runs) if not each.exception())
    assert re.search("exists|not empty", str(runs[1 - winner].exception()))
    assert {f"{out.url}/{name}" for name in out.files} == set(map(str, runs[winner].result().files))
    assert list(ci.load(f"{out.url}/{names[0]}").tensors) == list(sources[winner].tensors)


def test_an_export_leaves_alone_what_a_running_one_holds(out):
    ones, pending = ci.load({"w": np.ones(2, "f4")}), ["inner.npz"]

    def export_meanwhile(task):
        if pending and task.done and task.label.startswith("Uploading" if "://" in out.url else "Writing"):
            ones.export(f"{out.url}/{pending.pop()}")

    with progress.watch(export_meanwhile):
        ones.export(f"{out.url}/outer.npz")
    assert set(out.files) == {"inner.npz", "outer.npz"}


def test_what_a_killed_export_left_is_cleared(out):
    dead = ".ckpt-partial-0123456789ab"
    out.put({f"{dead}/lease": b"1000", f"{dead}/new-0": b"half", ".ckpt-partial-naming.lock": dead.encode()})
    ci.load(entry("mxnet/sparse-linear")).export(out.url)
    assert set(out.files) == {"model-0001.params", "model-symbol.json"}
