import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.formats.tensorflow.bundles.slices import extents_message, piece_key
from ckpt_inspector.formats.tensorflow.schema import PROTO, shape_message
from ckpt_inspector.wire.sorted_table import write_table
from tests.support import entry, run_in
from tests.tensorflow.bundles import flip

CASE = "tensorflow/tf1_v1_single_file"
GRID = np.arange(12, dtype="f4").reshape(3, 4)


@pytest.fixture
def shards(tmp_path):
    """Each holds two columns of `w`."""
    paths = [tmp_path / f"m-0000{shard}-of-00002" for shard in range(2)]
    for start, path in zip((0, 2), paths, strict=True):
        extents = ((0, -1), (start, 2))
        piece = extents_message(extents)
        listed = {"name": "w", "shape": shape_message(GRID.shape), "type": 1, "slice": [piece]}
        values = {"name": "w", "slice": piece, "data": {"float_val": GRID[:, start : start + 2].ravel().tolist()}}
        saved = PROTO["SavedTensorSlices"]
        entries = {b"": saved(meta={"tensor": [listed]}), piece_key(b"w", extents): saved(data=values)}
        with path.open("wb") as out:
            write_table(out, [(key, value.SerializeToString()) for key, value in entries.items()], block_bytes=1)
    return paths


def test_an_export_is_a_bundle_and_says_so(tmp_path):
    checkpoint = ci.load(entry(CASE))
    report = checkpoint.export(tmp_path)
    assert {"model.ckpt.index", "model.ckpt.data-00000-of-00001"} < {path.name for path in report.files}
    assert any("upgraded to a bundle" in loss for loss in report.losses)
    upgraded = ci.load(tmp_path)
    for name in checkpoint.table()["name"]:
        np.testing.assert_array_equal(upgraded.array(name), checkpoint.array(name), strict=True)


def test_any_shard_opens_the_whole(shards, tmp_path):
    for path in (*shards, tmp_path, tmp_path / "m"):
        np.testing.assert_array_equal(ci.load(path).array("w"), GRID)
    ci.load(shards[1]).export(tmp_path / "out")
    np.testing.assert_array_equal(ci.load(tmp_path / "out/m").array("w"), GRID)


def test_a_missing_shard_is_named(shards):
    shards[0].unlink()
    checkpoint = ci.load(shards[1])
    assert not checkpoint.table()["stored"].any()
    assert (shards[0].name,) in [f.subjects for f in checkpoint.diagnose() if f.severity == "error"]


def test_a_damaged_block_names_its_tensor(shards):
    flip(shards[1], shards[1].read_bytes().index(GRID[2, 2:].tobytes()))
    with pytest.raises(ci.CheckpointError, match="bytes of w do not match"):
        ci.load(shards[0]).array("w")
    assert ci.load(shards[0]).diagnose(values=True)[0].code == "checksum-mismatch"


SAVE = """
import sys, numpy as np, tensorflow as tf
with tf.device("/cpu:0"):
    tf.Variable([b"a", b"bc"], name="s"), tf.Variable(7, dtype=tf.int64, name="n")
    tf.Variable(np.float16([1.5, -2]), name="h"), tf.Variable([True, False], name="t")
with tf.device("/cpu:1"):
    tf.get_variable("w", (300, 701), partitioner=tf.fixed_size_partitioner(3, axis=1))
with tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session:
    session.run(tf.global_variables_initializer())
    tf.train.Saver(write_version=1, sharded=sys.argv[2] == "True").save(session, sys.argv[1])
    print([value.tolist() for value in map(np.asarray, session.run(tf.global_variables()))])
"""
RESTORE = """
import sys, numpy as np, tensorflow.compat.v1 as tf
tf.disable_eager_execution()
saver = tf.train.import_meta_graph(sys.argv[1] + ".meta", clear_devices=True)
with tf.Session() as session:
    saver.restore(session, sys.argv[1])
    print([value.tolist() for value in map(np.asarray, session.run(tf.global_variables()))])
"""


@pytest.mark.judge
@pytest.mark.parametrize(("sharded", "env"), [(False, "tf1"), (True, "tf1"), (True, "tf2")])
def test_the_old_graph_restores_the_upgrade(sharded, env, tmp_path):
    (tmp_path / "old").mkdir()
    saved = run_in("tf1", "-c", SAVE, tmp_path / "old/m", sharded)
    checkpoint = ci.load(tmp_path / "old")
    assert [f.message for f in checkpoint.diagnose(values=True) if f.severity == "error"] == []
    checkpoint.export(tmp_path / "new")
    is_same = run_in(env, "-c", RESTORE, tmp_path / "new/m") == saved
    assert is_same
