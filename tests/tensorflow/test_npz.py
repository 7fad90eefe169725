"""Plain npz files, and TensorLayer's layouts."""

import hashlib
import io
import os
import zipfile
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import ExportError, UnreadableError
from ckpt_inspector.core.folder import LocalFolder
from ckpt_inspector.formats.tensorflow.arrays import npz
from ckpt_inspector.wire.npy import npy_header
from tests.support import entry, expected, run_in

pytestmark = pytest.mark.filterwarnings("ignore:numpy.core:DeprecationWarning")

LAYOUTS = {
    "npz_byte_orders": "named",
    "npz_compressed": "named",
    "tl2_npz_dict": "named",
    "tl_npz_dict_bn_py2": "named",
    "tl_npz_dict_numbered_py2": "numbered",
    "tl_npz_failed_save_py2": "empty",
    "tl_npz_py2": "pickled",
    "tl_npz_py3": "pickled",
    "tl_npz_stacked": "stacked",
}
NAMELESS = [case for case, layout in LAYOUTS.items() if layout in ("numbered", "pickled", "stacked")]


def read(path):
    return npz.read(LocalFolder(path.parent), path.name)


def fixture(case):
    return read(entry(f"tensorflow/{case}"))


def write(stored, tensors, folder):
    (output,) = stored.store.outputs(tensors)
    with (folder / "out.npz").open("wb") as out:
        output.write(out)
    return folder / "out.npz"


def objects(*items):
    array = np.empty(len(items), object)
    for index, item in enumerate(items):
        array[index] = item
    return array


def saved(folder, save=np.savez, **arrays):
    save(folder / "model.npz", **arrays)
    return folder / "model.npz"


def outline(tensors):
    return {
        t.name: (
            list(t.shape),
            t.dtype,
            None if t.dtype == "string" else hashlib.sha256(t.array().tobytes()).hexdigest(),
        )
        for t in tensors
    }


@pytest.mark.parametrize("case", LAYOUTS)
def test_each_layout_is_read_and_kept(case, tmp_path):
    wanted = {t["name"]: (t["shape"], t["dtype"], t["sha256"]) for t in expected(f"tensorflow/{case}")["tensors"]}
    stored = fixture(case)
    for found in (stored, read(write(stored, stored.tensors, tmp_path))):
        assert (found.store.layout, outline(found.tensors), found.damage) == (LAYOUTS[case], wanted, ())
        assert found.store.compressed == (case == "npz_compressed")


@pytest.mark.parametrize("case", NAMELESS)
def test_named_arrays_are_written_without_a_pickle(case, tmp_path):
    stored = fixture(case)
    assert [t.name for t in stored.tensors] == [str(i) for i in range(len(stored.tensors))]
    named = [replace(t, name=f"fc{t.name}/W:0") for t in stored.tensors]
    with np.load(write(stored, named, tmp_path), allow_pickle=False) as loaded:
        assert loaded.files == [t.name for t in named]
        for tensor in named:
            np.testing.assert_array_equal(loaded[tensor.name], tensor.array(), strict=True)


@pytest.mark.parametrize("case", ["tl_npz_py2", "tl_npz_stacked"])
def test_an_edited_list_stays_a_list(case, tmp_path):
    stored = fixture(case)
    path = write(stored, stored.tensors[:-1], tmp_path)
    assert read(path).store.layout == stored.store.layout
    with np.load(path, allow_pickle=True) as loaded:
        for array, tensor in zip(loaded["params"], stored.tensors[:-1], strict=True):
            np.testing.assert_array_equal(array, tensor.array(), strict=True)


@pytest.mark.judge
def test_tensorlayer_loads_an_edited_list(tmp_path):
    stored = fixture("tl_npz_py2")
    path = write(stored, stored.tensors[:-1], tmp_path)
    script = (
        "import functools, sys, numpy as np, tensorlayer as tl\n"
        "np.load = functools.partial(np.load, allow_pickle=True)\n"  # the default when TensorLayer 1 was written
        "print([a.tolist() for a in tl.files.load_npz(name=sys.argv[1])])"
    )
    assert str([t.array().tolist() for t in stored.tensors[:-1]]) in run_in("tf1", "-c", script, path)


def test_a_list_with_a_gap_becomes_numbered_members(tmp_path):
    stored = fixture("tl_npz_py2")
    assert outline(read(write(stored, stored.tensors[1:], tmp_path)).tensors) == outline(stored.tensors[1:])
    assert "gaps" in str(stored.store.export_losses(stored.tensors[1:])[0])


@pytest.mark.parametrize("arrays", [{"params": np.ones((2, 3)), "step": np.array(1)}, {"params": np.ones(50)}])
def test_an_ordinary_array_may_be_called_params(arrays, tmp_path):
    stored = read(saved(tmp_path, **arrays))
    assert (stored.store.layout, [t.name for t in stored.tensors]) == ("named", list(arrays))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_any_dtype_survives_a_rename(save, tmp_path):
    arrays = {
        "text": np.array([["é", "abc"]], ">U3"),
        "raw": np.array(b"xy"),
        "when": np.array(["2020-01-02"], "M8[D]"),
        "record": np.array([(1.5, 2)], ">f4,<i2"),
        "large": np.arange(400_000, dtype=">f4"),
        "words": objects("a", "é" * 2000),
    }
    ckpt = ci.load(saved(tmp_path, save, **arrays))
    assert ckpt.table().set_index("name").dtype[["text", "raw", "words"]].tolist() == ["string"] * 3
    (path,) = ckpt.apply("rename", pattern="^", to="new/").export(tmp_path / "out").files
    with np.load(path, allow_pickle=False) as loaded:
        for name, array in arrays.items():
            assert ckpt.array(name).tolist() == loaded[f"new/{name}"].tolist() == array.tolist()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_todays_numpy_pickles_are_read(save, tmp_path):
    items = [np.arange(400_000, dtype="f4"), np.asfortranarray(np.arange(6).reshape(2, 3)), np.float32(2), 0.5]
    for tensor, item in zip(read(saved(tmp_path, save, params=objects(*items))).tensors, items, strict=True):
        np.testing.assert_array_equal(tensor.array(), np.asarray(item), strict=True)


class Command:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return os.system, (f"touch {self.marker}",)


def test_a_pickle_that_would_run_a_command_is_refused(tmp_path):
    path = saved(tmp_path, params=objects(np.ones(2), Command(tmp_path / "marker")))
    with pytest.raises(ci.CheckpointError, match=r"model\.npz.*asks for \w+\.system"):
        ci.load(path)
    assert not (tmp_path / "marker").exists()


def test_one_bad_member_leaves_the_others_readable(tmp_path):
    stored = read(saved(tmp_path, w=np.ones(2), bad=objects(Command(tmp_path / "marker")), notes=objects({"a": 1})))
    assert [t.stored for t in stored.tensors] == [True, False]
    assert ".system" in stored.damage[0].cause
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize(("shape", "cause"), [((1 << 40,), "cut short"), ((0, 1 << 70), "impossible shape")])
def test_a_declared_shape_is_checked(shape, cause, tmp_path):
    with zipfile.ZipFile(tmp_path / "model.npz", "w") as archive:
        archive.writestr("w.npy", npy_header(shape, np.dtype("f4")))
    stored = read(tmp_path / "model.npz")
    assert not stored.tensors[0].stored
    assert cause in stored.damage[0].cause


def test_damaged_bytes_get_no_fresh_checksum(tmp_path):
    path = saved(tmp_path, params=objects(np.full(5000, ord("x"), "u1"), np.ones(2)))
    path.write_bytes(path.read_bytes().replace(b"xxxx", b"xxyx", 1))
    stored = read(path)
    with pytest.raises(UnreadableError, match="checksum"):
        write(stored, [replace(t, name=f"w{t.name}") for t in stored.tensors], tmp_path)


def test_members_that_are_no_arrays_are_kept(tmp_path):
    path = saved(tmp_path, w=np.ones(2))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("notes.txt", "hello")
    stored = read(path)
    with zipfile.ZipFile(write(stored, stored.tensors, tmp_path)) as archive:
        assert archive.read("notes.txt") == b"hello"


@pytest.mark.parametrize("change", [{"dtype": np.dtype(ml_dtypes.bfloat16).name}, {"name": "a\0b"}])
def test_what_an_npz_cannot_hold_is_refused(change, tmp_path):
    stored = read(saved(tmp_path, w=np.ones(2, "f2")))
    (output,) = stored.store.outputs([replace(stored.tensors[0], **change)])
    with pytest.raises(ExportError, match="cannot hold"):
        output.write(io.BytesIO())


def test_a_name_that_numpy_takes_for_the_member_of_another_is_refused(tmp_path):
    ckpt = ci.load(saved(tmp_path, c=np.ones(2), d=np.zeros(2))).apply("rename", pattern="d", to="c.npy")
    with pytest.raises(ExportError, match=r"values of c for c\.npy"):
        ckpt.export(tmp_path / "out.npz")
