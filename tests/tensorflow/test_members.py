import gzip
import shutil

import pytest

import ckpt_inspector as ci
from tests.mxnet.building import finding
from tests.support import FIXTURES, copy_case, run_in

RUN = FIXTURES / "tensorflow/tf1_stale_state"


@pytest.mark.parametrize(
    ("opened", "step"),
    [
        (".", 100),
        ("checkpoint", 100),
        ("model.ckpt", 100),
        ("model.ckpt-80", 80),
        ("model.ckpt-80.data-00000-of-00001", 80),
    ],
)
def test_the_summary_gives_the_path_to_restore(opened, step):
    assert ci.load(RUN / opened).summary()["Restore path"] == f"model.ckpt-{step}"


@pytest.mark.parametrize(("current", "step"), [(r"C:\\runs\\model.ckpt-80", 80), ("model.ckpt-120", 100)])
def test_the_current_prefix_or_else_the_newest(current, step, tmp_path):
    folder = copy_case("tensorflow/tf1_stale_state", tmp_path)
    (folder / "checkpoint").write_text(f'model_checkpoint_path: "{current}"\n')
    ckpt = ci.load(folder)
    assert ckpt.name == f"model.ckpt-{step}"
    ckpt.apply(finding(ckpt, "stale-state").fixes[0]).export(tmp_path / "out")
    assert (tmp_path / "out/checkpoint").read_text().split() == [
        *("model_checkpoint_path:", f'"model.ckpt-{step}"', "all_model_checkpoint_paths:", f'"model.ckpt-{step}"')
    ]


@pytest.mark.parametrize(
    "text",
    [
        '# by hand\nmodel_checkpoint_path: "model.ckpt-80"',
        "last_preserved_timestamp: 1.5; model_checkpoint_path : 'model' '.ckpt-80'",
        'all_model_checkpoint_timestamps: [1, 2] model_checkpoint_path: "model.ckpt\\05580"',
        'model_checkpoint_path: "model.ckpt-100"\nmodel_checkpoint_path: "model.ckpt-80"',
    ],
)
def test_any_spelling_of_the_state_file_is_read(text, tmp_path):
    folder = copy_case("tensorflow/tf1_stale_state", tmp_path)
    (folder / "checkpoint").write_text(text)
    assert ci.load(folder).name == "model.ckpt-80" and finding(ci.load(folder), "stale-state") is None


def test_a_state_file_that_tensorflow_ignores_is_reported(tmp_path):
    folder = copy_case("tensorflow/tf1_stale_state", tmp_path)
    (folder / "checkpoint").write_text('model_checkpoint_path: "model.ckpt-80"\nbest: 3')
    assert "unknown field" in finding(ci.load(folder), "stale-state").message
    assert finding(ci.load(folder).apply("relocate"), "stale-state") is None


def test_an_exported_state_file_never_leads_back_to_the_source(tmp_path):
    folder = copy_case("tensorflow/tf1_stale_state", tmp_path)
    (folder / "checkpoint").write_text(f'model_checkpoint_path: "{(folder / "model.ckpt-100").as_posix()}"\n')
    ckpt = ci.load(folder)
    assert finding(ckpt, "stale-state") is None
    assert "checkpoint" in ckpt.export(tmp_path / "out").losses[0]
    assert folder.name not in (tmp_path / "out/checkpoint").read_text()


def test_a_state_file_alone_says_what_it_is(tmp_path):
    with pytest.raises(ci.CheckpointError, match=r"only the list.*/data/run1/model\.ckpt-100"):
        ci.load(shutil.copy(RUN / "checkpoint", tmp_path))


def test_a_compressed_saved_model_opens_with_its_variables(tmp_path):
    graph = copy_case("tensorflow/savedmodel_tf2", tmp_path) / "export/saved_model.pb"
    table, plain = ci.load(graph).table(), graph.read_bytes()
    (packed := graph.rename(f"{graph}.gz")).write_bytes(gzip.compress(plain))
    for at, path in enumerate([packed, packed.parent, packed.parent.parent]):
        assert ci.load(path).table().equals(table)
        assert ci.load(path).export(tmp_path.with_suffix(f".{at}")).files[0].read_bytes() == plain


def test_a_saved_model_keeps_its_folder_and_assets(tmp_path):
    model = copy_case("tensorflow/savedmodel_tf1", tmp_path) / "export"
    (model / "assets").mkdir()
    (model / "assets/words.txt").write_text("a b c")
    archive = shutil.make_archive(tmp_path / "model", "gztar", model)
    ci.load(model / "variables/variables.index").export(tmp_path / "out")
    assert (tmp_path / "out/export/assets/words.txt").read_text() == "a b c"
    assert ci.load(model).summary()["Restore path"] == "export"
    assert ci.load(ci.load(archive).export(tmp_path / "packed").files[0]).table().equals(ci.load(model).table())


def test_a_graph_alone_lists_its_variables(tmp_path):
    ckpt = ci.load(shutil.copy(RUN / "model.ckpt-100.meta", tmp_path))
    assert len(ckpt.table()) == 9 and not ckpt.table()["stored"].any()
    assert [f.code for f in ckpt.diagnose() if f.severity != "info"] == ["absent-companion"]


SCOPED_SLOTS = """
import sys, tensorflow as tf
with tf.variable_scope("net"):
    table = tf.get_variable("table", [6, 2], partitioner=tf.fixed_size_partitioner(2))
    tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(tf.convert_to_tensor(table)))
with tf.Session() as sess:
    if sys.argv[1] == "save":
        sess.run(tf.global_variables_initializer())
        tf.train.Saver().save(sess, sys.argv[2])
    else:
        tf.train.Saver().restore(sess, sys.argv[2])
"""


@pytest.mark.judge
def test_slots_that_tensorflow_stores_in_part_are_carried_over(tmp_path):
    run_in("tf1", "-c", SCOPED_SLOTS, "save", tmp_path / "old/m")
    ckpt = ci.load(tmp_path / "old")
    assert ckpt.table()["stored"].tolist().count(False) == 2
    assert [f for f in ckpt.diagnose() if f.severity != "info"] == []
    ckpt.export(tmp_path / "new")
    run_in("tf1", "-c", SCOPED_SLOTS, "restore", tmp_path / "new/m")


@pytest.mark.parametrize(
    ("case", "slot", "parameter", "position"),
    [
        ("tf1_adam_ema", "net/fc1/kernel/Adam_1", "net/fc1/kernel", 1),
        ("tf1_sliced_sharded", "cols/Momentum", "cols", 0),
        (
            "tf2_object_slots",
            "model/blocks/1/w/.OPTIMIZER_SLOT/optimizer/m/.ATTRIBUTES/VARIABLE_VALUE",
            "model/blocks/1/w/.ATTRIBUTES/VARIABLE_VALUE",
            0,
        ),
    ],
)
def test_slots_are_tied_to_their_parameters(case, slot, parameter, position):
    row = ci.load(FIXTURES / "tensorflow" / case).states().set_index("name").loc[slot]
    assert (row["parameter_name"], row["slot"]) == (parameter, position)
