"""`relocate` and `set-metadata` on an ONNX model."""

import shutil

import numpy as np
import onnx
import onnxruntime
import pytest

import ckpt_inspector as ci
from tests.modern.test_onnx import WEIGHT, model, opened


def with_data_at(location, folder, now="m.onnx.data"):
    onnx.save(model(), folder / "m.onnx", save_as_external_data=True, location=now)
    proto = onnx.load(folder / "m.onnx", load_external_data=False)
    proto.graph.initializer[0].external_data[0].value = location
    (folder / "m.onnx").write_bytes(proto.SerializeToString())
    return folder / "m.onnx"


@pytest.mark.parametrize("location", ["old.onnx.data", "weights/m.onnx.data", "../m.onnx.data"])
def test_renamed_data_is_found(location, tmp_path):
    ckpt = ci.load(with_data_at(location, tmp_path))
    (fix,) = next(finding for finding in ckpt.diagnose() if finding.code == "renamed-data").fixes
    assert fix.safety == "review"
    assert not ckpt.apply(fix).export(tmp_path / "out").losses
    (y,) = onnxruntime.InferenceSession(tmp_path / "out/m.onnx").run(None, {"x": np.eye(64, dtype="f4")})
    np.testing.assert_array_equal(y, WEIGHT)


def test_of_several_files_that_fit_the_user_chooses(tmp_path):
    path = with_data_at("old.data", tmp_path)
    (tmp_path / "zeros.bin").write_bytes(bytes(WEIGHT.nbytes))
    with pytest.raises(ci.CheckpointError, match=r"m\.onnx\.data and zeros\.bin all fit"):
        ci.load(path).apply("relocate")
    assert not ci.load(path).apply("relocate", file="zeros.bin").array("w").any()


def test_a_file_of_another_size_is_not_taken(tmp_path):
    path = with_data_at("old.data", tmp_path)
    shutil.copy(path, tmp_path / "m.onnx.data")
    assert [finding.code for finding in ci.load(path).diagnose()] == ["damaged-file"]
    with pytest.raises(ci.CheckpointError, match="no file beside the model fits"):
        ci.load(path).apply("relocate")


def test_metadata_reaches_the_runtime(tmp_path):
    ckpt = opened(model(), tmp_path)
    for key, value in (("names", "old"), ("names", ["cat"]), ("producer_name", "us"), ("model_version", 3)):
        ckpt = ckpt.apply("set-metadata", key=key, value=value)
    ckpt.export(tmp_path / "out")
    meta = onnxruntime.InferenceSession(tmp_path / "out/m.onnx").get_modelmeta()
    assert (meta.custom_metadata_map, meta.producer_name, meta.version) == ({"names": '["cat"]'}, "us", 3)
    with pytest.raises(ci.CheckpointError, match="retarget-version"):
        ckpt.apply("set-metadata", key="ir_version", value=7)
