"""The verdicts that the real releases bore out, kept without them."""

import json
import struct

import ml_dtypes
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.editing.repairing import verdict_on
from tests.support import copy_case, entry
from tests.tvm.test_params import write_blobs

FLOATS = {"w": (2, 32, bytes(8))}


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("params-dtypes", "fails fails fails loads"),
        ("graph-executor", "loads loads"),
        ("map-repr-str", "fails loads loads fails"),
        ("relay-b64ndarrays", "loads unchecked unchecked fails"),
        ("ffi-relax-module", "fails fails fails loads"),
        ("tensor-cache", "loads"),
    ],
)
def test_the_usual_targets(case, words):
    assert list(ci.load(entry(f"tvm/{case}")).verdicts()["verdict"]) == words.split()


@pytest.mark.parametrize("target", ["tvm-0.12", "tvm-0.27"])
def test_a_graph_on_a_release_that_is_unknown_or_has_no_executor(target):
    assert verdict_on(state_of(ci.load(entry("tvm/graph-executor"))), target).verdict == "unchecked"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (struct.pack("<iiiB", 1, 0, 1, 2), struct.pack("<iiiB", 2, 0, 1, 2), "not on the CPU"),
        (struct.pack("<qq", 2, 8), struct.pack("<qq", 1, 8), "declares 8 bytes"),
    ],
)
def test_a_header_that_tvm_refuses(old, new, cause, tmp_path):
    path = write_blobs(tmp_path / "m.params", FLOATS)
    path.write_bytes(path.read_bytes().replace(old, new))
    assert cause in verdict_on(state_of(ci.load(path)), "tvm-0.27").reason
    converted = ci.load(path).export(tmp_path / "new.params").files[0]
    assert verdict_on(state_of(ci.load(converted)), "tvm-0.27").verdict == "loads"


def test_a_cache_that_tvm_refuses(tmp_path):
    folder = copy_case("tvm/tensor-cache", tmp_path)
    old = folder / "ndarray-cache.json"
    old.write_bytes((folder / "tensor-cache.json").read_bytes())
    assert verdict_on(state_of(ci.load(old)), "tvm-0.27").verdict == "loads"
    (folder / "tensor-cache.json").unlink()
    assert "copy the index" in verdict_on(state_of(ci.load(old)), "tvm-0.27").reason
    with (folder / "params_shard_0.bin").open("ab") as shard:
        shard.write(bytes(4))
    assert "longer than the index says" in verdict_on(state_of(ci.load(old)), "tvm-0.27").reason


def test_a_cache_has_a_byte_for_each_float4_and_its_metadata(tmp_path):
    record = {"name": "w", "shape": [4], "dtype": "float4_e2m1fn", "format": "raw", "nbytes": 4, "byteOffset": 0}
    shard = {"dataPath": "shard.bin", "format": "raw-shard", "nbytes": 4, "records": [record]}
    (tmp_path / "tensor-cache.json").write_text(json.dumps({"metadata": {"ParamSize": 1}, "records": [shard]}))
    (tmp_path / "shard.bin").write_bytes(bytes.fromhex("02040500"))
    ckpt = ci.load(tmp_path)
    assert (ckpt.array("w").dtype, ckpt.array("w").tolist()) == (ml_dtypes.float4_e2m1fn, [1, 2, 3, 0])
    assert (ckpt.metadata, verdict_on(state_of(ckpt), "tvm-0.27").verdict) == ({"ParamSize": 1}, "loads")
    assert ckpt.export(tmp_path / "m.params").losses == ["The metadata ParamSize."]


def test_an_escape_that_old_tvm_refuses(tmp_path):
    path = tmp_path / "weights.json"
    path.write_text(json.dumps(json.loads(entry("tvm/map-repr-str").read_bytes(), strict=False)))
    assert "escape" in verdict_on(state_of(ci.load(path)), "tvm-0.9").reason
    assert verdict_on(state_of(ci.load(ci.load(path).export(tmp_path / "out").files[0])), "tvm-0.9").verdict == "loads"


def test_a_guessed_type_is_neither_converted_nor_cast(tmp_path):
    path = write_blobs(tmp_path / "m.params", {"x": (7, 8, b"\x3e"), **FLOATS})
    ckpt = ci.load(path)
    assert verdict_on(state_of(ckpt), "tvm-0.27").verdict == "unchecked"
    with pytest.raises(ci.CheckpointError, match="type_codes="):
        ckpt.export(tmp_path / "m.safetensors")
    with pytest.raises(ci.CheckpointError, match="type_codes="):
        ckpt.apply("cast", dtype="float16")
    assert ckpt.apply("cast", dtype="float16", names=["w"]).tensors["w"].dtype == "float16"
    assert ci.load(path, type_codes="old").apply("cast", dtype="float32").array("x").tolist() == [1.5]


def test_an_nnvm_graph_opens_with_its_parameters(tmp_path):
    nodes = [{"op": "null", "name": name, "inputs": []} for name in ("data", "w", "b")]
    nodes.append({"op": "dense", "name": "fc", "inputs": [[0, 0, 0], [1, 0, 0], [2, 0, 0]]})
    (tmp_path / "graph.json").write_text(json.dumps({"nodes": nodes, "arg_nodes": [0, 1, 2], "heads": [[3, 0, 0]]}))
    write_blobs(tmp_path / "weights.params", FLOATS)
    ckpt = ci.load(tmp_path / "graph.json")
    assert (ckpt.format, {name: row.stored for name, row in ckpt.tensors.items()}) == ("tvm", {"w": True, "b": False})
    assert ckpt.diagnose()[0].subjects == ("b",)
