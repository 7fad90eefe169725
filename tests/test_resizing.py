import shutil
import tracemalloc

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.analysis import resizing
from ckpt_inspector.core.computed import as_bytes, repeated
from ckpt_inspector.core.dtypes import numpy_dtype
from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.core.tensor import Tensor
from tests.support import entry


def wanted(array, axis, size, fill):
    array = np.moveaxis(array, axis, 0)
    row = array.astype("float64").mean(axis=0) if fill == "mean" else np.zeros(array.shape[1:])
    rows = [*array, *[row.astype(array.dtype)] * size][:size]
    return np.moveaxis(np.stack(rows), 0, axis)


def exported(checkpoint, tmp_path):
    return checkpoint.export(tmp_path / "out"), ci.load(tmp_path / "out")


@pytest.mark.parametrize("block", [4, 64, 1 << 19])
@pytest.mark.parametrize("fill", ["mean", "zeros"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_any_run_of_bytes_is_as_numpy_makes_it(monkeypatch, block, fill, dtype):
    monkeypatch.setattr(resizing, "BLOCK_ELEMENTS", block)
    array = np.random.default_rng(0).integers(-9, 9, (3, 4, 5)).astype(numpy_dtype(dtype))
    tensor = Tensor(name="w", shape=array.shape, dtype=dtype, data=MemorySource("w", bytes(as_bytes(array))))
    for axis in (0, 1, -1):
        for size in (1, 2, 9):
            result = resizing.resized(tensor, axis, size, with_mean=fill == "mean")
            expected = wanted(array, axis, size, fill)
            assert result.shape == expected.shape
            assert result.data.read() == expected.tobytes()
            assert result.data.read(7, 11) == expected.tobytes()[7:18]


@pytest.mark.parametrize(("axis", "size"), [(0, 16_400), (1, 1), (1, 1030)])
def test_it_streams(axis, size):
    ones = Tensor(name="w", shape=(16_384, 1024), dtype="float32", data=repeated("w", np.ones(1, "float32"), 1 << 24))
    tracemalloc.start()
    chunks = resizing.resized(ones, axis, size, with_mean=True).data.chunks()
    assert all(np.frombuffer(chunk, "float32").min() == 1 for chunk in chunks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < ones.nbytes / 4


def test_a_tied_copy_follows_and_stays_tied(tmp_path):
    source = ci.load(entry("torch/torch_zip_tied_views"))
    for at, names in enumerate((["embed.weight"], ["embed.weight", "head.weight"])):
        report, result = exported(source.apply("resize", names=names, size=9), tmp_path / str(at))
        assert np.allclose(result.array("head.weight"), wanted(source.array("embed.weight"), 0, 9, "mean"))
        assert ["embed.weight", "head.weight"] in result._state.contents.ties
        assert np.array_equal(result.array("window"), source.array("window"))
        assert "window" in str(report.losses)  # a view of a part cannot follow


def without_graph(case, tmp_path):
    shutil.copytree(entry(case).parent, tmp_path / "in", ignore=shutil.ignore_patterns("*.json", "*.meta", "*.npz"))
    return ci.load(tmp_path / "in")


@pytest.mark.parametrize(
    ("case", "name"),
    [
        ("torch/torch_zip_training_adam", "model.4.weight"),
        ("tensorflow/tf2_object_slots", "model/blocks/0/w/.ATTRIBUTES/VARIABLE_VALUE"),
        ("mxnet/states-trainer-adam", "net_conv0_weight"),
    ],
)
def test_optimizer_state_follows_with_zeros(tmp_path, case, name):
    source = without_graph(case, tmp_path) if "mxnet" in case else ci.load(entry(case))
    _, result = exported(source.apply("resize", names=[name], size=7), tmp_path)
    assert np.allclose(result.array(name), wanted(source.array(name), 0, 7, "mean"))
    slots = [row.name for row in source.states().itertuples() if row.parameter_name == name and len(row.shape) > 1]
    assert len(slots) == 2
    for slot in slots:
        assert np.array_equal(result.array(slot), wanted(source.array(slot), 0, 7, "zeros"))


@pytest.mark.parametrize(
    ("case", "name"), [("mxnet/states-trainer-adam", "net_conv0_bias"), ("tensorflow/tf1_adam_ema", "net/bn/beta")]
)
def test_a_graph_that_would_disagree_refuses(case, name):
    with pytest.raises(ci.CheckpointError, match="the graph does not ask for 9"):
        ci.load(entry(case)).apply("resize", names=[name], size=9)


def test_cutting_is_a_loss_and_the_same_size_no_change(tmp_path):
    source = ci.load({"w": np.ones((4, 2), "float32")})
    assert not list(source.apply("resize", names=["w"], size=4).recipe)
    report = source.apply("resize", names=["w"], size=3).export(tmp_path / "w.safetensors")
    assert "past the first 3" in str(report.losses)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"names": ["ids"], "size": 9}, "Fill it with zeros"),
        ({"names": ["w"], "size": 9, "axis": 2}, "no axis 2"),
        ({"names": ["w"], "size": 0}, "1 or more"),
        ({"names": ["v"], "size": 9}, "no tensor 'v'"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(ci.CheckpointError, match=words):
        ci.load({"w": np.ones((4, 2), "float32"), "ids": np.arange(3)}).apply("resize", **options)
