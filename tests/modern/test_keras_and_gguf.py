"""Keras and GGUF in several files, and their variants."""

import json
import struct
import zipfile

import gguf
import h5py
import ml_dtypes
import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.editing.repairing import verdict_on
from tests.mxnet.building import finding
from tests.support import FIXTURES

WEIGHTS = {f"blk.{n}.w": np.random.default_rng(n).standard_normal((2, 32), "f4") for n in range(3)}


def write_gguf(path, tensors=WEIGHTS, raw_dtype=None, tokens=("a", "b"), **options):
    path.parent.mkdir(exist_ok=True)
    out = gguf.GGUFWriter(path, "llama", **options)
    out.add_token_list(list(tokens))
    for name, array in tensors.items():
        out.add_tensor(name, array.copy(), raw_dtype=raw_dtype)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    return sorted(path.parent.iterdir())


@pytest.mark.parametrize("options", [{"split_max_tensors": 1}, {"endianess": gguf.GGUFEndian.BIG}])
def test_gguf_variants_give_all_values_and_keys(options, tmp_path):
    files = write_gguf(tmp_path / "in/m.gguf", **options)
    for path in (files[-1], tmp_path / "in"):
        ckpt = ci.load(path)
        assert ckpt.files == files and not ckpt.diagnose()
        assert all(np.array_equal(ckpt.array(name), array) for name, array in WEIGHTS.items())
    assert dict(ckpt.metadata) == {"general.architecture": "llama", "tokenizer.ggml.tokens": ["a", "b"]}
    assert "tokenizer.ggml.tokens" in " ".join(ckpt.export(tmp_path / "m.npz").losses)
    assert "lacks llama.context_length" in ckpt.verdicts()["reason"].item()


def test_a_gguf_part_is_never_the_whole_model(tmp_path):
    first, second, third = write_gguf(tmp_path / "in/m.gguf", split_max_tensors=1)
    renamed = second.rename(tmp_path / "model.gguf")
    assert second.name in finding(ci.load(first), "damaged-file").message
    assert "part 2 of 3" in finding(ci.load(renamed), "damaged-file").message
    third.rename(second)
    assert any("part 3 of 3" in f.message for f in ci.load(first).diagnose())


def test_blocks_that_are_not_decoded_are_measured_and_unchecked(tmp_path):
    (file,) = write_gguf(tmp_path / "m.gguf", {"w": np.ones((2, 292), "u1")}, gguf.GGMLQuantizationType.Q8_K)
    assert any("q8_k are not decoded" in f.message for f in ci.load(file).diagnose("gguf"))
    assert any(f.unchecked for f in ci.load(file).diagnose(values=True))
    file.write_bytes(file.read_bytes()[:-100])
    assert "cut short" in finding(ci.load(file), "damaged-file").message


def test_a_gguf_of_the_future_is_not_damaged(tmp_path):
    (file,) = write_gguf(tmp_path / "m.gguf", {"w": np.ones(8, "f4")})
    data = file.read_bytes()
    file.write_bytes(data.replace(b"w" + struct.pack("<IQI", 1, 8, 0), b"w" + struct.pack("<IQI", 1, 8, 99)))
    assert [(f.code, f.unchecked) for f in ci.load(file).diagnose()] == [("unread-file", True)]
    file.write_bytes(data[:4] + b"\4" + data[5:])
    with pytest.raises(ci.CheckpointError, match="does not read GGUF version 4"):
        ci.load(file)


@pytest.mark.parametrize(("tokens", "width"), [(1, 64), (1, 224), (200, 128), (40_000, 64)])
@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_a_recoded_gguf_is_named(tokens, width, encoding, tmp_path):
    tensors = {name: np.resize(array, (16, width)) for name, array in WEIGHTS.items()}
    (file,) = write_gguf(tmp_path / "m.gguf", tensors, tokens=map(str, range(tokens)))
    file.write_bytes(file.read_bytes().decode(encoding, "replace").encode())
    with pytest.raises(ci.CheckpointError, match="recoded as UTF-8"):
        ci.load(file)


def test_a_gguf_in_which_one_byte_was_recoded_is_not_read(tmp_path):
    (file,) = write_gguf(tmp_path / "m.gguf", {"w": np.float32([1, 0, 0, 0])})
    file.write_bytes(file.read_bytes().decode("latin-1").encode())
    with pytest.raises(ci.CheckpointError, match="recoded as UTF-8"):
        ci.load(file)


def keras_shards(folder):
    homes = {f"/layers/dense_{n}/vars": [f"model_{n:05}.weights.h5"] for n in range(2)}
    for number, (group, (shard,)) in enumerate(homes.items()):
        with h5py.File(folder / shard, "w") as file:
            file[f"{group}/0"] = np.full(2, number, "f4")
            if not number:
                file.create_group("vars")
    (folder / "model.weights.json").write_text(json.dumps({"metadata": {"total_size": 16.0}, "weight_map": homes}))
    return sorted(folder.iterdir())


def test_keras_shards_open_as_one_from_any_file(tmp_path):
    files = keras_shards(tmp_path)
    for path in (tmp_path, *files):
        ckpt = ci.load(path)
        assert list(ckpt.tensors) == ["layers/dense_0/vars/0", "layers/dense_1/vars/0"] and not ckpt.diagnose()
    files[2].unlink()
    assert files[2].name in finding(ci.load(files[1]), "damaged-file").message


def test_a_keras_shard_without_its_index_is_told_from_an_epoch(tmp_path):
    index, first, second = keras_shards(tmp_path)
    index.unlink()
    assert index.name in finding(ci.load(second), "damaged-file").message
    assert index.name in finding(ci.load(first), "unread-file").message
    assert not ci.load(first.rename(tmp_path / "model_00007.weights.h5")).diagnose()


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}])
def test_keras_bfloat16_is_read_and_text_is_no_damage(storage, tmp_path):
    values = np.float32([1.5, -2]).astype(ml_dtypes.bfloat16)
    with h5py.File(tmp_path / "m.weights.h5", "w") as file:
        file.create_dataset("vars/0", data=values.view("V2"), **storage).attrs["dtype"] = "bfloat16"
        file["vars/1"] = ["a", "word"]
    ckpt = ci.load(tmp_path / "m.weights.h5")
    assert ckpt.array("vars/0").dtype == values.dtype and ckpt.array("vars/0").tolist() == [1.5, -2]
    assert [(f.code, f.severity) for f in ckpt.diagnose()] == [("unread-file", "warning")]


@pytest.mark.parametrize("target", ["keras-3", "tensorflow-2"])
def test_a_keras_file_loads_and_its_conversion_names_the_rest(target, tmp_path):
    (file := tmp_path / "m.keras").write_bytes((FIXTURES / "keras/functional/model.keras").read_bytes())
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("assets/vocabulary.txt", "cat")
    assert verdict_on(state_of(ci.load(file)), target)[1:3] == ("loads", 0)
    losses = " ".join(ci.load(file).export(tmp_path / "m.npz").losses)
    assert all(name in losses for name in ("assets/vocabulary.txt", "keras_version", "The graph in m.keras"))
