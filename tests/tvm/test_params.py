import json
import struct

import ml_dtypes
import numpy as np
import pytest

import ckpt_inspector as ci
from tests.mxnet.building import finding
from tests.support import copy_case, entry, run_in


def write_blobs(path, blobs):
    """Vectors, as name: (code, bits, bytes)."""
    data = struct.pack("<QQQ", 0xF7E58D4F05049CB7, 0, len(blobs))
    data += b"".join(struct.pack("<Q", len(name)) + name.encode() for name in blobs) + struct.pack("<Q", len(blobs))
    for code, bits, body in blobs.values():
        count = len(body) // -(-bits // 8)
        data += struct.pack("<QQiiiBBHqq", 0xDD5E40F096B4A13F, 0, 1, 0, 1, code, bits, 1, count, len(body)) + body
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("blobs", "dtype", "is_guess"),
    [
        ({"x": (6, 8, b"\0\x38")}, "float8_e4m3fn", False),
        ({"x": (6, 8, b"\0\1")}, "bool", False),
        ({"x": (6, 8, b"\0\0")}, "bool", True),
        ({"x": (7, 8, b"\1")}, "float8_e5m2", True),
        ({"x": (7, 8, b"\1"), "y": (12, 8, b"\1")}, "float8_e3m4", False),
        ({"x": (6, 8, b"\0"), "y": (1, 1, b"\1")}, "float8_e4m3fn", False),
    ],
)
def test_the_era_of_the_codes(blobs, dtype, is_guess, tmp_path):
    ckpt = ci.load(write_blobs(tmp_path / "m.params", blobs))
    assert (ckpt.tensors["x"].dtype, finding(ckpt, "ambiguous-type-codes") is not None) == (dtype, is_guess)


def test_the_user_settles_an_ambiguous_code(tmp_path):
    path = write_blobs(tmp_path / "m.params", {"x": (7, 8, b"\1")})
    chosen = ci.load(path, type_codes="new")
    assert chosen.tensors["x"].dtype == "float8_e3m4" and chosen.diagnose() == []
    assert "type_codes='new'" in chosen.recipe.to_python()
    assert chosen.export(tmp_path / "out").files[0].read_bytes() == path.read_bytes()
    settled = [ci.load(path).apply(fix) for fix in finding(ci.load(path), "ambiguous-type-codes").fixes]
    assert [ckpt.tensors["x"].dtype for ckpt in settled] == ["float8_e5m2", "float8_e3m4"]
    assert [finding(ckpt, "ambiguous-type-codes") for ckpt in settled] == [None, None]
    with pytest.raises(ci.CheckpointError, match="no option 'type_codes'"):
        ci.load(entry("mxnet/v2-dtypes"), type_codes="old")


def test_codes_change_in_one_pass_and_back(tmp_path):
    source = entry("tvm/params-old-type-codes")
    new = ci.load(source).apply(finding(ci.load(source), "type-codes", "tvm-0.27").fixes[0])
    assert [tensor.blob.code for tensor in new.tensors.values() if tensor.name != "bf16"] == [
        {"e4m3": (10, 8), "e5m2": (12, 8), "flags": (6, 8)}[name] for name in new.tensors if name != "bf16"
    ]
    assert new.diagnose("tvm-0.27") == [] and finding(new, "type-codes", "tvm-0.9").fixes == ()
    old = new.apply(finding(new, "type-codes", "tvm-0.16").fixes[0])
    assert old.export(tmp_path).files[0].read_bytes() == source.read_bytes()


def test_lanes_are_reported_and_still_exported_unchanged(tmp_path):
    source = entry("tvm/params-int4-lanes")
    assert "lanes has 12 of 48 bytes" in finding(ci.load(source), "short-payload").message
    assert ci.load(source).export(tmp_path / "same").files[0].read_bytes() == source.read_bytes()
    report = ci.load(source).export(tmp_path / "whole.params", format="tvm-params")
    assert "lanes" in report.losses[0]
    np.testing.assert_array_equal(ci.load(report.files[0]).array("int4"), ci.load(source).array("int4"))


def test_four_bit_floats_have_the_high_nibble_first(tmp_path):
    ckpt = ci.load(write_blobs(tmp_path / "m.params", {"x": (17, 4, b"\x24\x50\xff")}))
    np.testing.assert_array_equal(ckpt.array("x"), np.array([1, 2, 3], ml_dtypes.float4_e2m1fn))


def test_a_blob_that_disagrees_with_its_graph(tmp_path):
    folder = copy_case("tvm/graph-executor", tmp_path)
    write_blobs(folder / "model.params", {"p0": (2, 32, bytes(4)), "p1": (2, 32, bytes(32)), "spare": (2, 32, b"")})
    found = [(f.severity, f.subjects) for f in ci.load(folder).diagnose()]
    assert found == [("error", ("p0",)), ("error", ("p2",)), ("warning", ("spare",))]


def test_the_graph_has_its_stored_shapes_and_follows_a_rename(tmp_path):
    ckpt = ci.load(entry("tvm/graph-executor"))
    assert ckpt.graph.inputs == ("data",) and ckpt.shapes()["tvmgen_default_fused_nn_softmax"] == (1, 3)
    assert finding(ckpt, "input-shape", inputs={"data": (2, 6)}).severity == "error"
    ckpt.apply("rename", pattern="^p", to="w").export(tmp_path)
    assert json.loads((tmp_path / "model.json").read_text())["nodes"][1]["name"] == "w0"
    assert ci.load(tmp_path).diagnose() == []


def test_a_cache_with_an_altered_missing_or_outside_shard(tmp_path):
    folder = copy_case("tvm/tensor-cache", tmp_path)
    (folder / "params_shard_0.bin").write_bytes(bytes(1280))
    assert finding(ci.load(folder), "altered-shard", values=True).subjects == ("embed",)
    (folder / "params_shard_0.bin").unlink()
    assert "params_shard_0.bin" in finding(ci.load(folder), "damaged-file").message
    ci.load(folder).apply("salvage").export(tmp_path / "out")
    assert list(ci.load(tmp_path / "out").tensors) == ["norm", "q_weight", "q_scale", "head"]
    index = folder / "tensor-cache.json"
    index.write_text(index.read_text().replace("params_shard_0", "../params_shard_0"))
    with pytest.raises(ci.CheckpointError, match="outside its folder"):
        ci.load(index)


def test_conversion_says_what_is_lost_and_replaces_nothing(tmp_path):
    report = ci.load(entry("tensorflow/tf1_dtypes")).export(tmp_path / "m.params", format="tvm-params")
    assert "types that TVM .params lacks" in report.losses[0]
    sparse = ci.load(entry("mxnet/sparse-linear"))
    with pytest.raises(ci.CheckpointError, match="exists"):
        sparse.export(tmp_path / "m.params", format="tvm-params")
    assert "now dense" in sparse.export(tmp_path / "m.params", format="tvm-params", overwrite=True).losses[0]
    with pytest.raises(ci.CheckpointError, match="Did you mean 'tvm-params'"):
        sparse.export(tmp_path / "x", format="tvm-param")
    assert [path.name for path in tmp_path.iterdir()] == ["m.params"]


@pytest.mark.judge
def test_tvm_loads_converted_weights_and_a_renamed_cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # TVM leaves a cache folder where it runs
    ckpt = ci.load(entry("mxnet/v2-dtypes"))
    ckpt.export("m.params", format="tvm-params")
    ci.load(entry("tvm/tensor-cache")).apply("rename", pattern="^head$", to="out").export("cache")
    script = (
        "import json, tvm\n"
        "from tvm.contrib import tvmjs\n"
        "loaded = tvm.runtime.load_param_dict(open('m.params', 'rb').read())\n"
        "cache, _ = tvmjs.load_tensor_cache('cache', tvm.cpu())\n"
        "found = {str(k): [str(v.dtype), v.numpy().tobytes().hex()] for k, v in loaded.items()}\n"
        "print(json.dumps([found, list(cache)]))"
    )
    tensors, cached = json.loads(run_in("tvm", "-c", script))
    assert tensors == {name: [t.dtype, ckpt.array(name).tobytes().hex()] for name, t in ckpt.tensors.items()}
    assert "out" in cached
