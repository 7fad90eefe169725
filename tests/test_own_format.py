"""An export in its own format, to a path that names a file."""

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import ExportError
from tests.support import FIXTURES, entry

TRAINING = FIXTURES / "torch" / "torch_zip_training_adam" / "last.ckpt"


@pytest.mark.parametrize(
    ("case", "name", "written"),
    [
        ("torch/torch_zip_training_adam", "x.pt", {"x.pt"}),
        ("torch/torch_zip_tied_views", "x.ckpt", {"x.ckpt"}),
        ("mxnet/sparse-linear", "x.params", {"x.params", "x-symbol.json"}),
        ("mxnet/sparse-linear", "x-0007.params", {"x-0007.params", "x-symbol.json"}),
        ("mxnet/legacy-module", "x.params", {"x.params", "x-symbol.json", "x.states"}),
        ("tvm/graph-executor", "x.params", {"x.params", "x.json"}),
        ("tensorflow/tl_npz_dict_bn_py2", "x.npz", {"x.npz", "x.meta"}),
    ],
)
def test_the_file_comes_with_its_companions_and_loses_nothing(tmp_path, case, name, written):
    source = ci.load(entry(case))
    report = source.export(tmp_path / name, "own")
    assert {file.name for file in tmp_path.iterdir()} == written
    assert report.losses == []
    assert set(ci.diff(source, tmp_path / name).status) == {"same"}
    assert set(ci.diff_parts(source, tmp_path / name).status) <= {"same", "not_compared"}


@pytest.mark.parametrize(
    ("path", "name", "why"),
    [
        (TRAINING, "x.safetensors", "a file like last.ckpt"),
        (FIXTURES / "torch" / "samples" / "shards", "x.bin", "3 files that find each other"),
        (entry("mxnet/sparse-linear"), "x.onnx", "2 files that find each other"),
        (entry("tensorflow/tf1_wrong_scope"), "x.ckpt", "files that find each other"),
        (entry("tensorflow/tl2_hdf5"), "x.npz", "a file like model.h5"),
    ],
)
def test_a_name_that_cannot_be_had_is_refused(tmp_path, path, name, why):
    with pytest.raises(ExportError, match=f"{why}.* Name a folder"):
        ci.load(path).export(tmp_path / name, "own")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("folder", ["run.v2", "x.pt/"])
def test_any_other_path_is_a_folder(tmp_path, folder):
    ci.load(TRAINING).export(f"{tmp_path}/{folder}", "own")
    assert (tmp_path / folder / "last.ckpt").is_file()


@pytest.mark.parametrize("path", ["out", "x.params"])
def test_an_overwrite_leaves_no_state_of_the_last_export(tmp_path, path):
    ci.load(entry("mxnet/legacy-module")).export(tmp_path / path, "own")
    other = ci.load(entry("mxnet/sparse-linear"))
    report = other.export(tmp_path / path, "own", overwrite=True)
    written = ci.load(report.files[0])
    assert not any(file.suffix == ".states" for file in written.files)
    assert np.array_equal(written.array("bias"), other.array("bias"))
