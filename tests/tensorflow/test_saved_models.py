"""SavedModels: their files, the order of their fields, and their optimizers."""

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.editing.repairing import verdict_on
from ckpt_inspector.formats.tensorflow.schema import PROTO
from ckpt_inspector.wire.protobuf import leading_fields, varint
from tests.support import entry, run_in
from tests.tensorflow.samples import MODELS, copy_model, errors, model, verdicts


def field(number, value):
    return (
        varint(number << 3 | 2) + varint(len(value)) + value
        if isinstance(value, bytes)
        else bytes([number << 3, value])
    )


def backwards(data):
    return b"".join(field(*each) for each in sorted(leading_fields(data), key=lambda each: -each[0]))


@pytest.mark.parametrize("outer", [bytes, backwards])
@pytest.mark.parametrize("opened", [".", "saved_model.pb"])
def test_the_fields_of_a_saved_model_come_in_any_order(outer, opened, tmp_path):
    path = copy_model("keras_slots", tmp_path) / "saved_model.pb"
    meta = dict(leading_fields(path.read_bytes()))[2]
    path.write_bytes(outer(field(1, 1) + field(2, backwards(meta))))
    ckpt = ci.load(path.parent / opened)
    assert errors(ckpt) == {} and len(ckpt.graph.nodes) == len(model("keras_slots").graph.nodes)


@pytest.mark.parametrize("name", ["static_table/m.ckpt.meta", "pooling_frozen/m.pb"])
def test_so_do_those_of_other_graphs(name, tmp_path):
    copy_model(name.partition("/")[0], tmp_path)
    (tmp_path / name).write_bytes(backwards((MODELS / name).read_bytes()))
    assert len(ci.load(tmp_path / name).graph.nodes) == len(model(name).graph.nodes)


def test_every_file_is_carried_or_named(tmp_path):
    folder = copy_model("vocabulary", tmp_path)
    carried = ("debug/saved_model_debug_info.pb", "tfhub_module.pb", "assets.extra/warmup")
    for name in (*carried, "README.md", "runs/log"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(b"\x08\x03")
    (loss,) = ci.load(folder).export(tmp_path / "out").lost
    assert loss.names == ("vocabulary/README.md", "vocabulary/runs")
    assert all((tmp_path / "out/vocabulary" / name).exists() for name in (*carried, "assets/words.txt"))
    assert any("assets/words.txt" in loss for loss in ci.load(folder).export(tmp_path / "w.npz").losses)


def test_an_asset_outside_the_folder_is_not_read(tmp_path):
    path = copy_model("vocabulary", tmp_path) / "saved_model.pb"
    (tmp_path / "secret").write_text("x")
    saved = PROTO["SavedModel"].FromString(path.read_bytes())
    saved.meta_graphs[0].asset_file_def.add(filename="../../secret")
    path.write_bytes(saved.SerializeToString())
    assert not any("secret" in str(file) for file in ci.load(path).files)


def test_the_slots_of_keras_2_are_explained_and_stripped(tmp_path):
    ckpt = model("keras_slots")
    assert errors(ckpt) == {} and verdict_on(state_of(ckpt), "tensorflow-2.15").verdict == "loads"
    first = ckpt.diagnose(error="AttributeError: '_UserObject' object has no attribute 'add_slot'")[0]
    stripped = ci.load(ckpt.apply(first.fixes[0]).export(tmp_path / "out").files[0])
    assert set(verdicts(stripped).values()) == {"loads"} and stripped.diagnose() == []
    assert list(stripped.tensors) == [name for name, row in ckpt.tensors.items() if row.role != "optimizer"]
    assert all(np.array_equal(stripped.array(name), ckpt.array(name)) for name in stripped.tensors)


def test_an_optimizer_that_a_function_uses_stays(tmp_path):
    path = copy_model("keras_slots", tmp_path) / "saved_model.pb"
    saved = PROTO["SavedModel"].FromString(path.read_bytes())
    objects = saved.meta_graphs[0].object_graph_def
    slot = next(slot for node in objects.nodes for slot in node.slot_variables)
    objects.concrete_functions["train"].bound_inputs.append(slot.slot_variable_node_id)
    path.write_bytes(saved.SerializeToString())
    with pytest.raises(ci.CheckpointError, match="without its optimizer"):
        ci.load(path).apply("strip-optimizer")


SAVE_AGAIN = """
import sys, numpy as np, tensorflow.compat.v1 as tf
def run(folder):
    with tf.Session(graph=tf.Graph()) as sess:
        meta = tf.saved_model.loader.load(sess, ["serve"], folder)
        sess.run(meta.saver_def.save_tensor_name, {meta.saver_def.filename_tensor_name: sys.argv[3]})
        serving = meta.signature_def["serving_default"]
        feeds = {info.name: np.eye(4) for info in serving.inputs.values()}
        return sess.run([info.name for info in serving.outputs.values()], feeds)
assert np.array_equal(run(sys.argv[1]), run(sys.argv[2]))
"""


@pytest.mark.judge
def test_a_session_runs_and_saves_a_stripped_model(tmp_path):
    out = model("keras_slots").apply("strip-optimizer").export(tmp_path / "out").files[0].parent
    run_in("tf1", "-c", SAVE_AGAIN, MODELS / "keras_slots", out, tmp_path / "again")
    again = ci.load(tmp_path / "again.index")
    assert list(again.tensors) == list(ci.load(out).tensors) and again.diagnose() == []


def test_a_report_holds_no_absolute_path():
    assert str(entry("tensorflow/savedmodel_tf1").parent) not in str(
        ci.load(entry("tensorflow/savedmodel_tf1")).summary()
    )


def test_assets_are_found_on_a_server_that_lists_nothing(web, tmp_path):
    folder, url = copy_model("vocabulary", web.root), f"{web.url}/vocabulary/saved_model.pb"
    (folder / "assets.extra").mkdir()
    (folder / "assets.extra/tf_serving_warmup_requests").write_text("x")
    assert "does not list" in ci.load(url).export(tmp_path / "out").losses[0]
    assert (tmp_path / "out/vocabulary/assets.extra/tf_serving_warmup_requests").exists()
    assert (tmp_path / "out/vocabulary/assets/words.txt").read_text() == "a\nb\n"
    (folder / "assets/words.txt").unlink()
    assert "absent-asset" in errors(ci.load(url), "tensorflow-2")
