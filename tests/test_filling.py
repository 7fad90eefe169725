"""`fill-missing` and `cast`, which change values."""

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.source import FileSource
from tests.mxnet.building import write_model
from tests.support import entry

ARRAYS = {name: np.full(2, n, "f4") for n, name in enumerate("abc")}


@pytest.mark.parametrize("options", [{}, {"names": ["b"]}, {"match": "b"}])
@pytest.mark.parametrize("file", ["m.safetensors", "m.pt", "m.npz", "m.params"])
def test_what_was_dropped_is_restored(file, options, tmp_path):
    ci.load(ARRAYS).export(tmp_path / file)
    ckpt = ci.load(tmp_path / file)
    restored = ckpt.apply("drop", names=["b"]).apply("fill-missing", source=ckpt, **options)
    assert restored.history[-1].changes == (f"Copied 1 tensor from {file}: b.",)
    assert set(ci.diff(restored.export(tmp_path / "out").files[0], ckpt)["status"]) == {"same"}


def test_another_model_is_not_poured_in():
    with pytest.raises(ci.CheckpointError, match="no name in common"):
        ci.load(ARRAYS).apply("fill-missing", source={"module.a": ARRAYS["a"]})


def test_what_the_graph_does_not_need_is_copied_only_by_name(tmp_path):
    layers = [("FullyConnected", "fc", ["data", "a"], {"num_hidden": 2, "no_bias": True})]
    ckpt = ci.load(write_model(tmp_path, layers, {"arg:a": (2, 2)}))
    with pytest.raises(ci.CheckpointError, match="To copy b and c anyway"):
        ckpt.apply("fill-missing", source=ARRAYS)
    assert list(ckpt.apply("fill-missing", source=ARRAYS, names=["c"]).tensors) == ["a", "c"]


@pytest.mark.parametrize(("dtype", "least"), [("float16", 2.0**-24), ("bfloat16", 2.0**-133)])
def test_cast_counts_what_it_flushes_to_zero(dtype, least):
    small = np.float32([0, least / 2, -least / 4, least * 0.75, np.inf, np.nan])
    cast = ci.load({"small": small, "fine": np.ones(2, "f4")}).apply("cast", dtype=dtype)
    assert np.count_nonzero(cast.array("small") == 0) == 1 + 2
    assert cast.history[-1].losses[1] == f"2 values too small for {dtype}, flushed to zero in small."


@pytest.mark.parametrize(("dtype", "bytes_read", "safety"), [("float16", 20 * 8, "lossy"), ("float64", 0, "review")])
def test_cast_reads_once_at_most_and_names_every_tensor(dtype, bytes_read, safety, tmp_path, monkeypatch):
    ci.load({f"w{n:02}": np.ones(2, "f4") for n in range(20)}).export(tmp_path / "m.safetensors")
    ckpt, reads, fill = ci.load(tmp_path / "m.safetensors"), [], FileSource.fill
    monkeypatch.setattr(FileSource, "fill", lambda self, at, out: (reads.append(len(out)), fill(self, at, out)))
    applied = ckpt.apply("cast", dtype=dtype).history[-1]
    assert (sum(reads), applied.safety) == (bytes_read, safety)
    assert all(name in " ".join(applied.changes + applied.losses) for name in ckpt.tensors)


def test_a_dropped_parameter_that_looks_like_an_input_is_restored():
    ckpt = ci.load(entry("mxnet/sparse-linear"))
    restored = ckpt.apply("drop", names=["weight"]).apply("fill-missing", source=ckpt)
    assert (restored.tensors["weight"].collection, ci.diff(restored, ckpt)["status"]["weight"]) == ("arg", "same")


def test_arrays_with_no_names_are_not_restored_by_position():
    ckpt = ci.load(entry("tensorflow/tl_npz_py3"))
    with pytest.raises(ci.CheckpointError, match="have no names"):
        ckpt.apply("drop", names=["0"]).apply("fill-missing", source=ckpt)


def test_optimizer_state_that_outlives_its_weights_is_named():
    ckpt = ci.load(entry("mxnet/states-trainer-adam"))
    applied = ckpt.apply("fill-missing", source=ckpt, names=["net_conv0_weight"]).history[-1]
    assert [loss.names for loss in applied.lost] == [
        ("net_conv0_weight",),
        ("net_conv0_weight/mean", "net_conv0_weight/variance"),
    ]
