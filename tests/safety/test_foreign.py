"""Files of other programs are named, and never called damaged."""

import gzip
import pickle
import zlib

import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import UnsupportedError

SKLEARN = (
    b"\x80\x04\x95\x4b\0\0\0\0\0\0\0\x8c\x1asklearn.linear_model._base\x94\x8c\x10LinearRegression\x94\x93\x94)\x81."
)
STARTS = [
    ("TensorFlow Lite", b"\x1c\0\0\0TFL3\x14\0\x20\0"),
    ("Core ML", b"\x08\x04\x12\x07\n\x05\n\x03img\xa2\x1f\0"),
    ("Caffe", b"\n\x05LeNet\xa2\x06\x0d\n\x04data\x12\x05Input"),
    ("PaddlePaddle", b"\n\x0d\x08\0\x10" + b"\xff" * 9 + b"\x01"),
    ("PaddlePaddle", bytes(16) + b"\x04\0\0\0\x08\x05\x10\x02" + bytes(8)),
    ("Orbax", b"\x0c\xdb\x3a\x2a" + bytes(20)),
    ("Flax", b"\x81\xa6params\x81\xa4bias\xc7\x11\x01\x93\x91\x01\xa7float32\xc4\x04\0\0\0\0"),
    ("scikit-learn", SKLEARN),
    ("scikit-learn", zlib.compress(SKLEARN)),
    ("scikit-learn", gzip.compress(SKLEARN)),
    ("plain Python pickles", pickle.dumps(["no", "tensors"])),
    ("LZ4", b"\x04\x22\x4d\x18\x64\x40\xa7"),
    ("zstd -d", b"\x28\xb5\x2f\xfd\x24\x05"),
    ("not a checkpoint that ckpt_inspector reads", b"some words"),
]


@pytest.mark.parametrize(("name", "start"), STARTS, ids=[name for name, _ in STARTS])
def test_a_file_is_named_by_its_content(name, start, tmp_path):
    (tmp_path / "download").write_bytes(start)
    with pytest.raises(UnsupportedError, match=name):
        ci.load(tmp_path / "download")


@pytest.mark.parametrize(
    ("name", "member"),
    [("Core ML", "Data/com.apple.CoreML/model.mlmodel"), ("Orbax", "7/default/_METADATA"), ("Paddle", "a.pdparams")],
)
def test_a_folder_is_named_by_its_members(name, member, tmp_path):
    (tmp_path / member).parent.mkdir(parents=True, exist_ok=True)
    for file in (member, "README.md"):
        (tmp_path / file).write_text("{}")
    with pytest.raises(UnsupportedError, match=name):
        ci.load(tmp_path)
