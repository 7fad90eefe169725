"""TensorLayer's HDF5 weights."""

import hashlib
import sys

import h5py
import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.folder import LocalFolder
from ckpt_inspector.formats.tensorflow.arrays import hdf5
from ckpt_inspector.wire import hdf5 as wire
from tests.support import copy_case, entry, expected

CASE = "tensorflow/tl2_hdf5"


@pytest.fixture
def path(tmp_path):
    return copy_case(CASE, tmp_path) / "model.h5"


def read(path):
    return hdf5.read(LocalFolder(path.parent), path.name)


def as_loaded(path):
    """The layers and their weights in the order that TensorLayer's loader meets them."""

    def layers(group):
        for name in group.attrs["layer_names"]:
            layer = group[name.decode()]
            if "layer_names" in layer.attrs:
                yield name.decode(), list(layers(layer))
            else:
                yield name.decode(), [layer[weight.decode()][()].tolist() for weight in layer.attrs["weight_names"]]

    with h5py.File(path) as file:
        return list(layers(file))


def test_the_values_are_those_that_tensorlayer_saved():
    stored = read(entry(CASE))
    found = {t.name: hashlib.sha256(t.array().tobytes()).hexdigest() for t in stored.tensors}
    assert found == {t["name"]: t["sha256"] for t in expected(CASE)["tensors"]}
    assert list(found)[:2] == ["a_fc/a_fc/weights:0", "a_fc/a_fc/biases:0"]


def test_an_export_keeps_nested_layers_and_attributes(path, tmp_path):
    with h5py.File(path, "a") as file:
        file.move("a_out", "model/a_out")
        file["model"].attrs["layer_names"] = np.array([b"a_out"])
        file.attrs["layer_names"] = np.array([b"a_in", b"a_fc", b"a_bn", b"model"])
        file.attrs["model_config"] = "{'é': 1}"
    report = ci.load(path).export(tmp_path / "out")
    assert (as_loaded(report.files[0]), report.losses) == (as_loaded(path), [])
    with h5py.File(report.files[0]) as file:
        assert file.attrs["model_config"] == "{'é': 1}"


def test_a_layer_is_renamed_with_its_weights(path, tmp_path):
    (exported,) = ci.load(path).apply("rename", pattern="a_fc", to="dense").export(tmp_path / "out").files
    assert as_loaded(exported) == [(name.replace("a_fc", "dense"), weights) for name, weights in as_loaded(path)]


@pytest.mark.parametrize(
    ("pattern", "to", "cause"), [("^a_fc(?=.*biases)", "b", "has left"), ("^a_fc", "a_in", "one name")]
)
def test_a_rename_that_splits_or_merges_layers_is_not_exported(path, tmp_path, pattern, to, cause):
    with pytest.raises(ci.CheckpointError, match=cause):
        ci.load(path).apply("rename", pattern=pattern, to=to).export(tmp_path / "out")


def test_only_the_last_weights_of_a_layer_can_be_dropped(path, tmp_path):
    with pytest.raises(ci.CheckpointError, match=r"by position, so a_bn/a_bn/gamma:0"):
        ci.load(path).apply("drop", names=["a_bn/a_bn/beta:0"])
    report = ci.load(path).apply("drop", match="moving_").export(tmp_path / "out")
    assert any("last weights of a_bn" in loss for loss in report.losses)
    assert dict(as_loaded(report.files[0]))["a_bn"] == dict(as_loaded(path))["a_bn"][:2]


def test_a_salvage_that_would_move_weights_up_is_only_converted(path, tmp_path):
    with h5py.File(path, "r+") as file:
        del file["a_bn/a_bn/gamma:0"]
    salvaged = ci.load(path).apply("salvage")
    with pytest.raises(ci.CheckpointError, match="by position"):
        salvaged.export(tmp_path / "out")
    assert "a_bn/a_bn/moving_var:0" in ci.load(salvaged.export(tmp_path / "out.npz").files[0]).tensors


def test_a_conversion_names_the_attributes_that_it_loses(path, tmp_path):
    with h5py.File(path, "r+") as file:
        file["a_fc"].attrs["epoch"] = 7
    assert ci.load(path).metadata["a_fc/epoch"] == 7
    assert any("a_fc/epoch" in loss for loss in ci.load(path).export(tmp_path / "out.npz").losses)


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (np.arange(60, dtype=">f4").reshape(3, 4, 5), {}),
        (np.arange(60, dtype=">i2").reshape(2, 30), {"compression": "gzip", "chunks": (1, 7)}),
        (np.array(2.5), {}),
        (np.array([True, False]), {}),
        (np.zeros((0, 3), "f2"), {}),
    ],
)
def test_any_storage_is_read_and_written_in_pieces(path, tmp_path, monkeypatch, array, options):
    monkeypatch.setattr(wire.child, "_BLOCK_BYTES", 32)
    with h5py.File(path, "a") as file:
        file.create_dataset("extra", data=array, **options)
    ckpt = ci.load(path)
    with h5py.File(ckpt.export(tmp_path / "out").files[0]) as file:
        assert ckpt.array("extra").tolist() == file["extra"][()].tolist() == array.tolist()


@pytest.mark.parametrize("kind", ["link", "soft link", "storage", "virtual", "unwritten", "absent"])
def test_values_that_are_not_in_the_file_are_not_read(path, tmp_path, kind):
    name, other = "a_fc/a_fc/biases:0", str(tmp_path / "other.h5")
    with h5py.File(other, "w") as file:
        file["x"] = np.ones(6, "f4")
    with h5py.File(path, "a") as file:
        del file[name]
        if kind == "link":
            file[name] = h5py.ExternalLink(other, "x")
        elif kind == "soft link":
            file["door"] = h5py.ExternalLink(other, "/")
            file[name] = h5py.SoftLink("/door/x")
        elif kind == "storage":
            file.create_dataset(name, (6,), "f4", external=[(other, 0, 24)])
        elif kind == "virtual":
            layout = h5py.VirtualLayout((6,), "f4")
            layout[:] = h5py.VirtualSource(other, "x", (6,))
            file.create_virtual_dataset(name, layout)
        elif kind == "unwritten":
            file.create_dataset(name, (1 << 40,), "f4", chunks=(8,))
    stored = read(path)
    assert [t.name for t in stored.tensors if not t.stored] == [name]
    assert any(name in error.cause for error in stored.damage)


def test_a_group_inside_itself_is_read_once(path):
    with h5py.File(path, "a") as file:
        file["a_fc/loop"] = file["a_fc"]
    stored = read(path)
    assert len(stored.tensors) == len(expected(CASE)["tensors"])
    assert "a_fc/loop" in stored.damage[0].cause


def test_a_file_that_is_cut_before_any_weight_is_refused(path):
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ci.CheckpointError, match="cut short: it ends at byte 500, and at least"):
        ci.load(path)


def test_keras_files_are_left_alone(path):
    assert ci.load(path).format == "tensorflow"
    with h5py.File(path, "a") as file:
        file.attrs["keras_version"] = "2.2.4"
    assert ci.load(path).format == "keras"


def test_without_h5py_the_error_gives_the_command(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ci.CheckpointError, match=r'model\.h5: this needs h5py.*pip install "\.\[hdf5\]"'):
        ci.load(path)
