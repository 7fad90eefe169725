import json
import re

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.mxnet.building import finding
from tests.support import FIXTURES, copy_case, entry, interpreter, run_in
from tests.tensorflow.samples import errors, model

# Reference and resource variables in a loop and a branch, an embedding, a partitioned variable and an update.
MODEL = """
import json, sys, numpy as np, tensorflow.compat.v1 as tf
folder, resource = sys.argv[1], sys.argv[2] == "True"
with tf.variable_scope("old", use_resource=resource):
    ids = tf.placeholder_with_default([0, 3], [2], name="ids")
    table = tf.get_variable("table", [5, 3], partitioner=tf.fixed_size_partitioner(2))
    w, count = tf.get_variable("w", [3, 3]), tf.get_variable("count", [], trainable=False)
    rows = tf.nn.embedding_lookup(table, ids, partition_strategy="div")
    step = lambda i, x: (i + 1, tf.tanh(tf.matmul(x, w)) + tf.gather(w, i))
    _, x = tf.while_loop(lambda i, x: i < 3, step, [0, rows])
    def update():
        with tf.control_dependencies([tf.assign_add(count, 1.0)]):
            return -x
    y = tf.identity(tf.cond(tf.placeholder_with_default(False, []), update, lambda: x * 2), name="y")
tf.train.AdamOptimizer().minimize(tf.reduce_sum(y))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    tf.train.Saver().save(sess, folder + "/model.ckpt")
    print(json.dumps(sess.run(y).tolist()))
"""
RUN = """
import json, sys, tensorflow.compat.v1 as tf
with tf.Session() as sess:
    saver = tf.train.import_meta_graph(sys.argv[1] + "/renamed/model.ckpt.meta")
    saver.restore(sess, tf.train.latest_checkpoint(sys.argv[1] + "/renamed"))
    tf.train.Saver().restore(sess, sys.argv[1] + "/renamed/model.ckpt")
    restored = sess.run("new/scope/y:0").tolist()
with tf.Session(graph=tf.Graph()) as sess:
    tf.import_graph_def(tf.GraphDef.FromString(open(sys.argv[1] + "/frozen/model-frozen.pb", "rb").read()), name="")
    print(json.dumps([restored, sess.run("old/y:0").tolist()]))
"""


@pytest.mark.judge
@pytest.mark.parametrize("resource", [False, True])
def test_tensorflow_runs_a_renamed_and_a_frozen_model(resource, tmp_path):
    wanted = json.loads(run_in("tf1", "-c", MODEL, tmp_path / "source", resource))
    ckpt = ci.load(tmp_path / "source")
    ckpt.apply("rename", pattern="^old/", to="new/scope/").export(tmp_path / "renamed")
    ckpt.apply("freeze", outputs=["old/y:0"]).export(tmp_path / "frozen")
    np.testing.assert_allclose(json.loads(run_in("tf1", "-c", RUN, tmp_path)), [wanted, wanted], rtol=1e-5)


def test_rename_leaves_the_old_scope_nowhere(tmp_path):
    ci.load(entry("tensorflow/tf1_wrong_scope")).apply("rename", pattern="^tower_0/", to="model/").export(tmp_path)
    at_start_of_name = re.compile(rb"(?<![/_])tower_0")  # gradients/tower_0/... does not match the pattern
    assert [path.name for path in tmp_path.iterdir() if at_start_of_name.search(path.read_bytes())] == []


def test_a_pasted_key_gives_the_rename():
    ckpt = ci.load(entry("tensorflow/tf1_wrong_scope"))
    fix = ckpt.diagnose(error="NotFoundError: Key model/bn/beta not found in checkpoint\n [[node save/RestoreV2]]")[
        0
    ].fixes[0]
    assert (fix.id, fix.options) == ("rename", {"pattern": "^tower_0/", "to": "model/"})


def test_match_names_moves_the_graph_along():
    like = FIXTURES / "tensorflow/tf1_wrong_scope/like/graph.meta"
    matched = ci.load(entry("tensorflow/tf1_wrong_scope")).apply("match-names", like=like)
    assert sorted(matched.tensors) == sorted(ci.load(like).tensors)
    assert [f for f in matched.diagnose(like=like) if f.severity != "info"] == []


@pytest.mark.parametrize(
    ("case", "to", "message"), [("tf1_local", "a b", "allows no node"), ("savedmodel_tf2", "c", "by object")]
)
def test_rename_refuses(case, to, message):
    with pytest.raises(ci.CheckpointError, match=message):
        ci.load(entry(f"tensorflow/{case}")).apply("rename", pattern="bn|blocks", to=to)


def test_freeze_keeps_the_values_and_nothing_else(tmp_path):
    ckpt = ci.load(entry("tensorflow/tf1_resource"))
    (file,) = ckpt.apply("freeze", outputs=["y"]).export(tmp_path).files
    frozen = ci.load(file)
    assert not {"VarHandleOp", "ReadVariableOp", "SaveV2"} & {node.op for node in frozen.graph.nodes}
    np.testing.assert_array_equal(frozen.array("net/fc1/kernel"), ckpt.array("net/fc1/kernel"))


def test_freeze_invents_no_values():
    with pytest.raises(ci.CheckpointError, match=r"moving_mean.* not stored"):
        ci.load(entry("tensorflow/tf1_trainable_only")).apply("freeze", outputs=["y"])


def test_pinned_devices():
    ckpt = ci.load(entry("tensorflow/tf1_gpu_pinned"))
    found = finding(ckpt, "pinned-devices")
    assert "GPU:1" in found.message and finding(ckpt.apply(found.fixes[0]), "pinned-devices") is None
    assert finding(ci.load(entry("tensorflow/tf1_local")), "pinned-devices") is None


def test_fields_that_we_do_not_know_survive_an_edit(tmp_path):
    meta = copy_case("tensorflow/tf1_gpu_pinned", tmp_path) / "model.ckpt.meta"
    unknown = b"\xfa\x07\x05hello"
    meta.write_bytes(meta.read_bytes() + unknown)
    ci.load(meta).apply("clear-devices").export(tmp_path / "out")
    assert unknown in (tmp_path / "out" / meta.name).read_bytes()


def test_unknown_fields_of_a_text_graph_are_kept_or_reported(tmp_path):
    path = copy_case("tensorflow/frozen_pbtxt", tmp_path) / "frozen.pbtxt"
    path.write_text(path.read_text() + "novelty { x: 1 }\n")
    assert "novelty" in ci.load(path).export(tmp_path / "same").files[0].read_text()
    assert (
        "does not know" in ci.load(path).apply("rename", pattern="^net", to="m").export(tmp_path / "edited").losses[0]
    )


@pytest.mark.parametrize(
    ("field", "safety"), [("experimental_type { type_id: TFT_PRODUCT }", "safe"), ("x: 1", "lossy")]
)
def test_clearing_devices_in_text_is_safe_only_if_nothing_goes(field, safety, tmp_path):
    path = tmp_path / "graph.pbtxt"
    path.write_text(f'node {{ name: "a" op: "NoOp" device: "/gpu:1" {field} }}')
    ckpt = ci.load(path)
    cleared = ckpt.apply("clear-devices")
    assert finding(ckpt, "pinned-devices").fixes[0].safety == cleared.history[0].safety == safety
    report = cleared.export(tmp_path / "out")
    assert ("TFT_PRODUCT" in report.files[0].read_text()) == (report.losses == []) == (safety == "safe")


def test_freeze_does_not_empty_a_table():
    with pytest.raises(ci.CheckpointError, match="need prices"):
        model("mutable_table").apply("freeze", outputs=["y"])
    assert "prices" not in [
        node.name for node in model("mutable_table").apply("freeze", outputs=["hidden"]).graph.nodes
    ]


def test_freeze_keeps_what_fills_a_static_table():
    frozen = model("static_table").apply("freeze", outputs=["y"])
    (filler,) = [node.name for node in frozen.graph.nodes if node.op == "LookupTableImportV2"]
    assert any(f"run {filler}" in loss for loss in frozen.history[0].losses)


def test_a_cut_leaves_the_saver_its_table():
    cut = model("mutable_table").apply("cut-graph", outputs=["hidden"])
    assert cut.diagnose("tensorflow-1") == [] and "y" not in [node.name for node in cut.graph.nodes]


OLD_PLACEHOLDER = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape {} } }
       attr { key: "_output_shapes" value { list { shape { dim { size: -1 } dim { size: 2 } } } } } }
node { name: "y" op: "%s" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
versions { producer: 15 }
"""


def test_an_old_placeholder_is_no_scalar(tmp_path):
    (tmp_path / "old.pbtxt").write_text(OLD_PLACEHOLDER % "Relu")
    assert errors(ci.load(tmp_path / "old.pbtxt"), inputs={"x": (5, 2)}) == {}
    assert "takes (?, 2)" in errors(ci.load(tmp_path / "old.pbtxt"), inputs={"x": ()})["input-shape"]


@pytest.mark.judge
@pytest.mark.parametrize(("op", "said"), [("Relu", "and ran it"), ("Cholesky", "could not run it")])
def test_a_graph_that_loads_is_not_discarded(op, said, tmp_path):
    (tmp_path / "old.pbtxt").write_text(OLD_PLACEHOLDER % op)
    report = ci.load(tmp_path / "old.pbtxt").export(tmp_path / "out", verify_with=interpreter("tf1"))
    assert said in " ".join(report.checked)


KEYED = """
import sys, tensorflow.compat.v1 as tf
a, b = tf.Variable([1.0], name="a"), tf.Variable([5.0], name="b")
tf.identity(a * tf.placeholder_with_default([1.0], [1]), name="y")
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    tf.train.Saver({"a": b, "b": a}).save(sess, sys.argv[1] + "/swapped/m")
    tf.train.Saver({"b": a}).save(sess, sys.argv[1] + "/only/m")
    tf.train.Saver([a, b]).save(sess, sys.argv[1] + "/both/m", write_meta_graph=False)
    tf.train.Saver({"b": a}).export_meta_graph(sys.argv[1] + "/both/m.meta")
"""


@pytest.mark.judge
def test_the_savers_keys_say_which_values_a_variable_has(tmp_path):
    run_in("tf1", "-c", KEYED, tmp_path)
    for case, value in {"swapped": 1, "only": 1, "both": 5}.items():
        assert ci.load(tmp_path / case).apply("freeze", outputs=["y"]).array("a").tolist() == [value]
