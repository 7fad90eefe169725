"""A checkpoint is all of its shards."""

import json
import pickle
import zipfile

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.mxnet.building import finding

INDEX = "model.safetensors.index.json"


def sharded(folder, pattern="model-{:05}-of-00003.safetensors", first=1, index=INDEX):
    homes = {name: pattern.format(number) for number, name in enumerate("abc", first)}
    for name, shard in homes.items():
        ci.load({name: np.ones(2, "f4")}).export(folder / shard)
    metadata = {"total_parameters": 6, "total_size": 24}
    if index:
        (folder / index).write_text(json.dumps({"metadata": metadata, "weight_map": homes}, indent=2))
    return [folder / shard for shard in homes.values()]


@pytest.mark.parametrize("kept", [0, 30, -30])
@pytest.mark.parametrize("opened", ["", INDEX, "model-00002-of-00003.safetensors"])
def test_a_damaged_index_is_an_error_and_salvage_writes_it_anew(opened, kept, tmp_path):
    sharded(folder := tmp_path / "in")
    (folder / INDEX).write_text((folder / INDEX).read_text()[:kept])
    ckpt = ci.load(folder / opened)
    assert finding(ckpt, "damaged-file").subjects == (INDEX,) and list(ckpt.tensors) == ["a", "b", "c"]
    ckpt.apply("salvage").export(tmp_path / "out")
    assert list(json.loads((tmp_path / "out" / INDEX).read_text())["weight_map"]) == ["a", "b", "c"]


def test_a_lone_shard_converts_only_after_salvage(tmp_path):
    first, second, third = sharded(tmp_path / "in", index=None)
    first.unlink(), third.unlink()
    ckpt = ci.load(second)
    assert first.name in (message := finding(ckpt, "damaged-file").message) and third.name in message
    with pytest.raises(ci.CheckpointError, match="salvage"):
        ckpt.export(tmp_path / "m.npz")
    assert list(ci.load(ckpt.apply("salvage").export(tmp_path / "out").files[0]).tensors) == ["b"]


@pytest.mark.parametrize(("count", "first"), [(3, 1), (3, 0), (2, 0)])
def test_shards_without_an_index_are_found_by_their_numbers(count, first, tmp_path):
    sharded(tmp_path, f"model-{{:05}}-of-0000{count}.safetensors", first, index=None)
    ckpt = ci.load(tmp_path)
    assert list(ckpt.tensors) == ["a", "b", "c"]
    assert [(f.code, f.severity) for f in ckpt.diagnose()] == [("absent-companion", "warning")]


def test_the_totals_of_an_index_follow_a_drop(tmp_path):
    sharded(tmp_path / "in")
    index = ci.load(tmp_path / "in").apply("drop", names=["b"]).export(tmp_path / "out").files[0]
    assert json.loads(index.read_text())["metadata"] == {"total_parameters": 4, "total_size": 16}


def test_an_index_that_names_the_wrong_shard_is_stale(tmp_path):
    first, second, _ = sharded(tmp_path)
    swapped = first.read_bytes(), second.read_bytes()
    second.write_bytes(swapped[0]), first.write_bytes(swapped[1])
    assert finding(ci.load(tmp_path), "stale-index").subjects == ("b", "a")


def test_an_index_may_list_entries_that_are_not_one_tensor(tmp_path):
    ones = np.ones(2, "f4")
    shards = [{"a": ones, "packed": (ones + 1, ones + 2)}, {"b": ones, "b_dtype": "qint8"}, {"extra_state": {"n": 1}}]
    homes = {}
    for number, entries in enumerate(shards, 1):
        name = f"pytorch_model-{number:05}-of-00003.bin"
        homes |= dict.fromkeys(entries, name)
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("archive/data.pkl", pickle.dumps(entries, 2))
    (tmp_path / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": homes}))
    ckpt = ci.load(tmp_path)
    assert list(ckpt.tensors) == ["a", "packed.0", "packed.1", "b"]
    assert not {f.code for f in ckpt.diagnose()} & {"damaged-file", "stale-index"}
    index, *written = ckpt.export(tmp_path / "out").files
    assert json.loads(index.read_text())["weight_map"] == homes and len(written) == 3


def test_a_backup_is_not_opened_in_place_of_its_original(tmp_path):
    original = ci.load({"a": np.ones(2, "f4")}).export(tmp_path / "model.safetensors").files[0]
    (tmp_path / "model.safetensors.bak").write_bytes(original.read_bytes())
    assert ci.load(tmp_path / "model").files[0] == original
    with pytest.raises(ci.CheckpointError, match="several checkpoints"):
        ci.load(tmp_path)


def edit_index(folder, edit):
    index = json.loads((folder / INDEX).read_text())
    edit(index)
    (folder / INDEX).write_text(json.dumps(index))


def from_an_older_save(index):
    index["weight_map"] = dict.fromkeys(index["weight_map"], "model-00001-of-00002.safetensors")


@pytest.mark.parametrize("opened", ["", INDEX, "model-00002-of-00003.safetensors"])
def test_an_index_of_another_save_is_rebuilt_for_the_shards_that_are_there(opened, tmp_path):
    sharded(folder := tmp_path / "in")
    true = json.loads((folder / INDEX).read_text())
    edit_index(folder, from_an_older_save)
    ckpt = ci.load(folder / opened)
    [stale] = ckpt.diagnose()
    assert (stale.code, stale.severity, stale.fixes[0].safety) == ("stale-index", "error", "safe")
    assert json.loads(ckpt.apply(stale.fixes[0]).export(tmp_path / "out").files[0].read_text()) == true


@pytest.mark.parametrize("is_stale", [False, True])
def test_no_index_is_rebuilt_over_a_missing_shard(is_stale, tmp_path):
    sharded(tmp_path)[1].unlink()
    if is_stale:
        edit_index(tmp_path, from_an_older_save)
    ckpt = ci.load(tmp_path)
    assert "rebuild-index" not in [fix.id for each in ckpt.diagnose() for fix in each.fixes]
    for fix in ("rebuild-index", "reshard"):
        with pytest.raises(ci.CheckpointError, match=r"model-00002-of-00003\.safetensors: this part is missing"):
            ckpt.apply(fix)


def test_a_shard_that_the_index_forgets_is_found_by_its_number(tmp_path):
    sharded(tmp_path)
    edit_index(tmp_path, lambda index: index["weight_map"].pop("b"))
    ckpt = ci.load(tmp_path)
    assert finding(ckpt, "stale-index").subjects == ("b",)
    assert ckpt.apply("rebuild-index").diagnose() == []


def test_an_index_that_loses_entries_leaves_the_checkpoint_marked_as_partial(tmp_path):
    sharded(folder := tmp_path / "in")
    edit_index(folder, lambda index: index["weight_map"].update(d=index["weight_map"]["a"]))
    report = ci.load(folder).apply("rebuild-index").export(tmp_path / "out")
    assert finding(ci.load(report.files[0]), "salvaged").subjects == ("d",)


@pytest.mark.parametrize(
    ("whole", "options", "files"),
    [
        ("m.v1.safetensors", {}, ["m.v1.safetensors"]),
        ("model.fp16.safetensors", {"keep_variant": False}, ["model.safetensors"]),
        (
            "model.fp16.safetensors",
            {"max_size": 16},
            ["model.safetensors.index.fp16.json", *(f"model.fp16-0000{n}-of-00003.safetensors" for n in (1, 2, 3))],
        ),
    ],
)
def test_bare_weights_are_resharded_and_joined_again(whole, options, files, tmp_path):
    arrays = {"a": np.ones(2, "f4"), "b": np.arange(2, dtype="f4"), "c": np.arange(9.0), "d": np.ones(1, "i1")}
    ckpt = ci.load(ci.load(arrays).export(tmp_path / whole).files[0]).apply("set-metadata", key="step", value=7)
    report = ckpt.apply("reshard", **options).export(tmp_path / "out")
    assert [file.name for file in report.files] == files and not report.losses
    [joined] = ci.load(tmp_path / "out").apply("reshard", max_size="1GB").export(tmp_path / "one").files
    back = ci.load(joined)
    assert dict(back.metadata) == {"step": "7"}
    assert all(np.array_equal(back.array(name), array) for name, array in arrays.items())
