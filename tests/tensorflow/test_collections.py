import shutil

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.formats.tensorflow.schema import PROTO
from tests.mxnet.building import finding
from tests.support import FIXTURES, entry, judge, run_in

STORY = "tensorflow/tl_npz_dict_bn_py2"


def collections(path):
    meta = PROTO["MetaGraphDef"].FromString(path.read_bytes())
    names = [name for name in meta.collection_def if name.endswith("variables")]
    return {
        name: list(map(PROTO["VariableDef"].FromString, meta.collection_def[name].bytes_list.value)) for name in names
    }


@pytest.mark.parametrize(
    ("target", "severity"), [("tensorlayer-1.6.2", "error"), (None, "warning"), ("tensorlayer-1.11", None)]
)
def test_only_the_trainable_only_loader_skips_batch_norm(target, severity):
    found = finding(ci.load(entry(STORY)), "skipped-by-loader", target)
    assert (found and found.severity) == severity


def test_converting_global_variables(tmp_path):
    ckpt = ci.load(entry(STORY))
    found = finding(ckpt, "skipped-by-loader", "tensorlayer-1.6.2")
    assert (
        len(found.subjects) == 8
        and list(found.fixes) == state_of(ckpt).shortcuts
        and "training goes on" in found.fixes[0].note
    )
    fixed = ckpt.apply(found.fixes[0])
    assert finding(fixed, "skipped-by-loader", "tensorlayer-1.6.2") is None and state_of(fixed).shortcuts == []
    fixed.export(tmp_path)
    after = collections(tmp_path / "model.meta")
    assert len(after["trainable_variables"]) == len(after["variables"]) == 14
    copies = [d for definitions in after.values() for d in definitions if d.variable_name in found.subjects]
    assert len(copies) >= 16 and all(definition.trainable for definition in copies)


def test_every_part_of_a_partitioned_variable_moves(tmp_path):
    ci.load(entry("tensorflow/tf1_sliced_sharded")).apply("move-collection", names=["cols:0"], to="local").export(
        tmp_path
    )
    after = collections(tmp_path / "model.ckpt.meta")
    assert len(after["local_variables"]) > 1
    assert {d.save_slice_info_def.full_name for d in after["local_variables"]} == {"cols"}
    assert "cols" not in {d.save_slice_info_def.full_name for d in after["variables"] + after["trainable_variables"]}


def test_stored_local_variables_are_offered_a_move():
    ckpt = ci.load(entry("tensorflow/tf1_local"))
    first = ckpt.diagnose(error="FailedPreconditionError: Attempting to use uninitialized value input_mean")[0]
    assert ckpt.apply(first.fixes[0]).tensors["input_mean"].collection == "global"


def test_with_no_graph_the_names_tell_and_no_edit_helps(tmp_path):
    ckpt = ci.load(shutil.copy(entry(STORY), tmp_path))
    found = finding(ckpt, "skipped-by-loader", "tensorlayer-1.6.2")
    assert (found.severity, len(found.subjects), found.fixes) == ("error", 4, ())
    assert "beta and gamma" in found.message and "training goes on" in found.message
    with pytest.raises(ci.CheckpointError, match="built in code"):
        ckpt.apply("move-collection", match="moving", to="trainable")


@pytest.mark.judge
@pytest.mark.parametrize("env", ["tf1", "tf2"])
def test_the_offered_code_restores_everything(env, tmp_path):
    snippet = finding(ci.load(shutil.copy(entry(STORY), tmp_path)), "skipped-by-loader").snippet
    script = (
        "import json, os, sys, numpy as np, tensorflow.compat.v1 as tf\n"
        "case, folder, snippet = sys.argv[1:]\n"
        "os.chdir(folder)\n"
        "reference = json.load(open(case + '/reference.json'))\n"
        "with tf.Session(graph=tf.Graph()) as sess:\n"
        "    tf.train.import_meta_graph(case + '/model.meta')\n"
        "    exec(snippet)\n"
        "    for name, wanted in reference['fetches'].items():\n"
        "        np.testing.assert_allclose(sess.run(name, reference['feeds']), wanted, rtol=1e-4, atol=1e-5)\n"
    )
    assert "Not in the file: []" in run_in(env, "-c", script, FIXTURES / STORY, tmp_path, snippet)


def test_statistics_that_are_absent_or_initial(tmp_path):
    arrays = {"bn1/beta:0": np.ones(2), "bn2/beta:0": np.ones(2), "layer_norm/beta:0": np.ones(2)}
    np.savez(tmp_path / "m.npz", **arrays, **{"bn2/moving_mean:0": np.zeros(2), "bn2/moving_variance:0": np.ones(2)})
    ckpt = ci.load(tmp_path / "m.npz")
    assert finding(ckpt, "absent-statistics").subjects == ("bn1",)
    assert finding(ckpt, "initial-statistics", values=True).subjects == ("bn2/moving_mean:0", "bn2/moving_variance:0")
    assert finding(ci.load(entry(STORY)), "initial-statistics", values=True) is None


def test_a_key_that_matches_several_variables(tmp_path):
    ckpt = ci.load(entry("tensorflow/tl_npz_dict_collision"))
    found = finding(ckpt, "ambiguous-keys", "tensorlayer-1.11")
    assert (found.severity, found.subjects) == ("error", ("fc.1/W:0", "fc.1/b:0"))
    assert finding(ckpt.apply(found.fixes[0]), "ambiguous-keys", "tensorlayer-1.11") is None
    assert finding(ckpt, "ambiguous-keys", "tensorlayer-2") is None


@pytest.mark.parametrize("case", ["tf1_trainable_only", "tl_npz_dict_no_stats"])
def test_only_what_is_missing_is_filled(case):
    ckpt, donor = ci.load(entry(f"tensorflow/{case}")), ci.load(FIXTURES / "tensorflow" / case / "donor")
    found = finding(ckpt, "missing-variables")
    assert found.severity == "error" and "moving statistics" in found.message
    filled = ckpt.apply(found.fixes[0], source=donor)
    assert len(filled.tensors) == len(ckpt.tensors) and finding(filled, "missing-variables") is None
    for name in filled.tensors:
        origin = (
            ckpt.array(name)
            if name in ckpt.tensors and ckpt.tensors[name].stored
            else donor.array(name.removesuffix(":0"))
        )
        np.testing.assert_array_equal(filled.array(name), origin)


def test_a_donor_of_another_shape_is_refused(tmp_path):
    np.savez(tmp_path / "donor.npz", **{"net/bn/moving_mean:0": np.zeros(7, "float32")})
    with pytest.raises(ci.CheckpointError, match=r"net/bn/moving_mean is float32 \(6,\), not float32 \(7,\)"):
        ci.load(entry("tensorflow/tf1_trainable_only")).apply("fill-missing", source=tmp_path / "donor.npz")


def test_name_arrays_checks_count_and_shapes():
    ckpt, home = ci.load(entry("tensorflow/tl_npz_py3")), FIXTURES / "tensorflow"
    named = ckpt.apply("name-arrays", like=home / "tl_npz_py3/like/training.meta")
    assert [f"{name}:0" for name in ci.load(home / "tl_npz_py3/like/inference.meta").tensors] == list(named.tensors)
    with pytest.raises(ci.CheckpointError, match="8 arrays and the graph 3 variables"):
        ckpt.apply("name-arrays", like=home / "tl_npz_stacked/like/graph.meta")
    with pytest.raises(ci.CheckpointError, match="not in the order"):
        ckpt.apply("name-arrays", like=home / "tl_npz_py2/like/graph.meta")


def test_an_empty_archive_is_an_error():
    assert finding(ci.load(entry("tensorflow/tl_npz_failed_save_py2")), "empty-archive").severity == "error"


@pytest.mark.judge
def test_tensorlayer_loads_the_rename_that_we_propose(tmp_path):
    case = "tensorflow/tl_npz_dict_collision"
    ckpt = ci.load(entry(case))
    ckpt.apply(finding(ckpt, "ambiguous-keys").fixes[0]).export(tmp_path)
    assert "PASS" in judge("tf1", "tf_npz.py", case, tmp_path, "--tensorlayer")
