from pathlib import Path

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.formats.tensorflow.graphs.variables import Variable
from ckpt_inspector.formats.tensorflow.optimizer import OptimizerRow, optimizer_slots
from ckpt_inspector.formats.tensorflow.schema import PROTO
from tests.support import copy_case, entry, run_in

ADAM = "tensorflow/tf1_adam_ema"


def names(ckpt, role=None):
    table = ckpt.table()
    return set(table.name[table.role == role] if role else table.name)


def stripped(ckpt, folder):
    ckpt.apply("strip-optimizer").export(folder)
    return ci.load(folder)


def objects(*nodes):
    """Each node is a dict of its children, or the key of a variable."""
    graph = PROTO["TrackableObjectGraph"]()
    for node in nodes:
        if isinstance(node, str):
            graph.nodes.add(attributes=[{"checkpoint_key": node}])
        else:
            graph.nodes.add(children=[{"local_name": name, "node_id": number} for name, number in node.items()])
    return graph


@pytest.mark.parametrize("end", ["", ":0"])
def test_slots_by_name(end):
    state = {"w/Adam_1": "w", "train/w/RMSProp": "w", "train/beta1_power_1": None, "training/Adam/w/m": "w"}
    model = ["w", "Adam/w", "absent/Adam", "w/Adamant", "w/ExponentialMovingAverage", "global_step", "beta1_power/w"]
    slots = optimizer_slots([name + end for name in [*model, *state]], {}, None, None)
    assert {slot.name: slot.parameter for slot in slots} == {k + end: v and v + end for k, v in state.items()}


def test_the_graph_overrules_names():
    keys = ["w", "w/Momentum", "velocity", "rate", "global_step", "table", "table/Adam"]
    variables = {key: Variable(key, (key,), () if key == "rate" else (2,), "float32", "global") for key in keys}
    nodes = [
        *({"name": key, "op": "VariableV2"} for key in keys),
        {"name": "rate/read", "op": "Identity", "input": ["rate"]},
        {"name": "dense", "op": "ApplyMomentum", "input": ["w", "velocity", "rate/read", "global_step"]},
        {"name": "sparse", "op": "ScatterAdd", "input": ["table/Adam", "rate/read"]},
    ]
    assert optimizer_slots(keys, variables, PROTO["MetaGraphDef"](graph_def={"node": nodes}), None) == [
        OptimizerRow("velocity", "w", "velocity"),
        OptimizerRow("rate", None, "rate"),
        OptimizerRow("table/Adam", "table", "Adam"),
    ]


def test_keras_3_slots_are_tied_to_weights_that_are_not_state():
    optimizer = {"_iterations": 3, "_trainable_variables": 4, "_momentums": 5, "broken": 99}
    graph = objects({"w": 2, "o": 1}, optimizer, "o/weight", "o/_iterations", {"0": 2}, {"0": 6}, "o/_variables/1")
    assert optimizer_slots(["o/weight", "o/_iterations", "o/_variables/1"], {}, None, graph) == [
        OptimizerRow("o/_iterations", None, "iterations"),
        OptimizerRow("o/_variables/1", "o/weight", "momentums"),
    ]


def test_a_model_that_counts_steps_is_no_optimizer():
    assert optimizer_slots(["w", "iter"], {}, None, objects({"model": 1}, {"w": 2, "iter": 3}, "w", "iter")) == []


@pytest.mark.parametrize("has_graph", [True, False])
def test_adam_goes_and_the_averages_stay(has_graph, tmp_path):
    folder = copy_case(ADAM, tmp_path)
    if not has_graph:
        (folder / "model.ckpt.meta").unlink()
    ckpt = ci.load(folder / "model.ckpt")
    state = {name for name in names(ckpt) if name.endswith(("/Adam", "/Adam_1", "_power"))}
    assert names(ckpt, "optimizer") == state and len(state) == 14
    after = stripped(ckpt, tmp_path / "out")
    assert names(after) == names(ckpt) - state
    assert not [f for f in after.diagnose() if f.severity == "error" or f.code == "optimizer-state"]


@pytest.mark.parametrize("case", ["tf2_object_slots", "tf2_object_keras3"])
def test_an_object_graph_keeps_the_model(case, tmp_path):
    ckpt = ci.load(entry(f"tensorflow/{case}"))
    after = stripped(ckpt, tmp_path / "out")
    assert len(names(after)) == 6 and not names(after, "optimizer")
    assert all((after.array(name) == ckpt.array(name)).all() for name in names(after))


def test_an_npz_and_its_graph_are_stripped_together(tmp_path):
    source = ci.load(entry(ADAM))
    stored = source.table().query("stored").name
    np.savez(tmp_path / "model.npz", **{f"{name}:0": source.array(name) for name in stored})
    (tmp_path / "model.meta").write_bytes(entry(ADAM).with_name("model.ckpt.meta").read_bytes())
    after = stripped(ci.load(tmp_path / "model.npz"), tmp_path / "out")
    assert {name.removesuffix(":0") for name in names(after)} == names(source) - names(source, "optimizer")
    assert "ApplyAdam" not in {node.op for node in after.graph.nodes}


def test_objects_that_a_graph_refers_to_are_not_stripped(tmp_path):
    folder = copy_case("tensorflow/tf2_object_slots", tmp_path)
    (folder / "ckpt-1.meta").write_bytes(entry(ADAM).with_name("model.ckpt.meta").read_bytes())
    ckpt = ci.load(folder / "ckpt-1")
    assert [f.fixes for f in ckpt.diagnose() if f.code == "optimizer-state"] == [()]
    with pytest.raises(ci.CheckpointError, match="without its optimizer"):
        ckpt.apply("strip-optimizer")


def test_the_share_is_told_and_explains_an_error():
    ckpt = ci.load(entry(ADAM))
    table = ckpt.table()
    share = table.nbytes[table.role == "optimizer"].sum() / table.nbytes.sum()
    (finding,) = (f for f in ckpt.diagnose() if f.code == "optimizer-state")
    assert finding.severity == "info" and finding.message.startswith(f"{share:.0%} ")
    cause = ckpt.diagnose(error="The name 'beta1_power:0' refers to a Tensor which does not exist.")[0]
    assert cause.explains_error and [(fix.id, fix.safety) for fix in cause.fixes] == [("strip-optimizer", "lossy")]


@pytest.mark.judge
@pytest.mark.parametrize("env", ["tf1", "tf2"])
def test_tensorflow_restores_and_saves_what_was_stripped_or_filled(env, tmp_path):
    script = Path(__file__).with_name("real_training.py")
    cases = run_in(env, script, "make", tmp_path).split()
    for case in cases:
        ckpt = ci.load(tmp_path / case / "model")
        if "partial" in case:
            ckpt = ckpt.apply("fill-missing", source=tmp_path / case / "whole" / "model")
        else:
            ckpt = ckpt.apply("strip-optimizer")
        ckpt.export(tmp_path / f"{case}.out")
    assert cases and run_in(env, script, "check", tmp_path).split() == cases
