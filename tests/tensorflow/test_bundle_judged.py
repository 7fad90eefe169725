"""Real TensorFlow writes what we read, and reads what we write."""

import json

import ml_dtypes
import numpy as np
import pytest

import ckpt_inspector as ci
from tests.support import run_in
from tests.tensorflow.bundles import flip, partitioned, save, tensor

pytestmark = [pytest.mark.judge, pytest.mark.parametrize("env", ["tf1", "tf2"])]

TYPES = "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool complex64 complex128"
CUBE = np.arange(2 * 70 * 3).reshape(2, 70, 3)
WORDS = np.array([b"", b"\xff\0", b"x" * 300], object)
PIECES = [((0, -1), (0, 67), (0, -1)), ((0, -1), (67, 3), (0, 1)), ((0, -1), (67, 3), (1, 2))]

START = """
import json, sys, numpy as np, tensorflow.compat.v1 as tf
tf.enable_eager_execution()
def restore(prefix, name, dtype, part=""):
    return tf.raw_ops.RestoreV2(prefix=prefix, tensor_names=[name], shape_and_slices=[part], dtypes=[dtype])[0]
"""
READ = """
found = {}
for name, dtype, part in json.loads(sys.argv[2]):
    value = restore(sys.argv[1], name, tf.as_dtype(dtype), part).numpy()
    found[name + part] = [item.hex() for item in value] if dtype == "string" else value.tobytes().hex()
print(json.dumps([found, len(tf.train.list_variables(sys.argv[1]))]))
"""
WRITE_RARE = """
items = tf.raw_ops.TensorListFromTensor(tensor=[1.0, 2.0], element_shape=tf.constant([], tf.int32))
values = [items, tf.quantize([1.0, -1.0], -1, 1, tf.qint8)[0]]
tf.raw_ops.SaveV2(prefix=sys.argv[1], tensor_names=["list", "q"], shape_and_slices=["", ""], tensors=values)
"""
READ_RARE = """
items = restore(sys.argv[1], "new/list", tf.variant)
items = tf.raw_ops.TensorListStack(input_handle=items, element_shape=-1, element_dtype=tf.float32)
print(items.numpy().tolist(), restore(sys.argv[1], "new/q", tf.qint8).numpy().tobytes().hex())
"""
FAIL = """
texts = []
for prefix in sys.argv[1:]:
    try:
        restore(prefix, "w", tf.int64)
    except tf.errors.OpError as error:
        texts.append(error.message)
print(json.dumps(texts))
"""


@pytest.mark.parametrize("endianness", [None, 1])
def test_types_slices_and_many_blocks(env, endianness, tmp_path):
    arrays = {name: CUBE[0, :2].astype(name) for name in TYPES.split()}
    if not endianness:  # TensorFlow 1.15 does not swap this type
        arrays["bfloat16"] = CUBE[0, :2].astype(ml_dtypes.bfloat16)
    filler = [tensor(f"filler/{number}/{'x' * 200}", np.int32(number)) for number in range(3000)]
    tensors = [*(tensor(*item) for item in arrays.items()), tensor("s", WORDS), partitioned("p", CUBE, PIECES, 2)]
    prefix = save(tmp_path, tensors + filler, shards=2, endianness=endianness)
    ci.load(prefix).apply("rename", pattern="^p$", to="q").export(tmp_path / "out")
    assert (tmp_path / "out/m.index").stat().st_size > 2 * 256 << 10

    part = "2 70 3 -:60,9:1,2"
    asked = [(name, name, "") for name in arrays] + [("s", "string", ""), ("q", "int64", ""), ("q", "int64", part)]
    asked.append((filler[1500].name, "int32", ""))
    found, count = json.loads(run_in(env, "-c", START + READ, tmp_path / "out/m", json.dumps(asked)))
    arrays |= {"q": CUBE, f"q{part}": CUBE[:, 60:69, 1:], filler[1500].name: np.int32(1500)}
    assert found == {name: array.tobytes().hex() for name, array in arrays.items()} | {"s": [w.hex() for w in WORDS]}
    assert count == len(tensors + filler)


def test_variants_and_quantised_types_are_copied(env, tmp_path):
    run_in(env, "-c", START + WRITE_RARE, tmp_path / "old/m")
    checkpoint = ci.load(tmp_path / "old")
    assert list(checkpoint.table()["dtype"]) == ["variant", "int8"]
    checkpoint.apply("rename", pattern="^", to="new/").export(tmp_path / "new")
    assert run_in(env, "-c", START + READ_RARE, tmp_path / "new/m").strip() == "[1.0, 2.0] 7f80"
    flip(tmp_path / "old/m.data-00000-of-00001", 9)
    assert ci.load(tmp_path / "old").diagnose(values=True)[0].subjects == ("list",)


def test_its_errors_are_explained(env, tmp_path):
    harms = {
        "flipped": (lambda path: flip(path, 9), "checksum-mismatch"),
        "short": (lambda path: path.write_bytes(b"\0" * 9), "damaged-file"),
        "missing": (lambda path: path.unlink(), "damaged-file"),
    }
    for name, (harm, _) in harms.items():
        (tmp_path / name).mkdir()
        save(tmp_path / name, [tensor("w", CUBE)])
        harm(tmp_path / name / "m.data-00000-of-00001")
    texts = json.loads(run_in(env, "-c", START + FAIL, *(tmp_path / name / "m" for name in harms)))
    for text, (name, (_, code)) in zip(texts, harms.items(), strict=True):
        first = ci.load(tmp_path / name / "m").diagnose(error=text)[0]
        assert (first.code, first.explains_error) == (code, True), text
