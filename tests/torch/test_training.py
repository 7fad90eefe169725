"""Training state in one file. make_training.py recorded the files, the true owners and the errors."""

import json
from pathlib import Path

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.editing.state import State
from ckpt_inspector.rules.reshaping import is_elementwise
from tests.mxnet.building import finding

HERE = Path(__file__).with_name("training")
EXPECTED = json.loads((HERE / "expected.json").read_text())
UNKNOWN = {"buffer.pt": 1, "frozen_left_out.pt": 4, "twins.pt": 4}  # parameters that the shapes leave open


def load(name):
    return ci.load(next(HERE.glob(f"{name}.*")))


def owners(ckpt):
    return {name.rpartition(".")[0]: t.slot.parameter_name for name, t in ckpt.tensors.items() if t.slot}


def with_values(ckpt, name, array):
    contents = state_of(ckpt).contents.with_values({name: ci.load({"x": array}).tensors["x"]})
    return ci.Checkpoint(State(state_of(ckpt).origin, contents))


@pytest.mark.parametrize("name", EXPECTED["owners"])
def test_an_owner_is_right_or_unknown(name):
    ckpt = ci.load(HERE / name)
    found = owners(ckpt)
    assert {key: owner for key, owner in found.items() if owner}.items() <= EXPECTED["owners"][name].items()
    assert list(found.values()).count(None) == UNKNOWN.get(name, 0)
    assert not {each.code for each in ckpt.diagnose()} & {"stale-optimizer", "broken-resume"}


def test_groups_are_renumbered_after_a_drop():
    before = load("groups")
    after = before.apply("drop", match=r"^model\.norm")
    assert after.metadata["optimizer.param_groups.1.params"] == [4, 5]
    dropped = load("named_inside").apply("drop", match=r"\.b\.")
    assert dropped.metadata["optimizer.param_groups.0.params"] == list(range(6))
    assert owners(dropped)["optimizer.state.5"] == "model.module.embed.weight"
    assert dropped.array("optimizer.state.5.momentum_buffer").shape == (5, 3)
    stateless = load("stateless").apply("drop", match=r"\.b\.")
    assert stateless.metadata["optimizer.param_groups.0.params"] == list(range(6))


def test_a_drop_says_when_it_cannot_tell():
    assert "does not tell" in " ".join(load("buffer").apply("drop", names=["model.a.mask"]).history[0].losses)


def test_a_rename_reaches_param_names_and_spares_the_state():
    renamed = load("named_inside").apply("rename", pattern=r"\.(a|0)\.", to=".first.")
    assert "first.weight" in renamed.metadata["optimizer.param_groups.0.param_names"]
    assert owners(renamed)["optimizer.state.6"] == "model.module.first.weight"
    assert owners(renamed)["optimizer.state.0"] == "model.module.head.weight"


@pytest.mark.parametrize(
    ("name", "slots"),
    [
        ("factored", {"row_var": (7, 1), "col_var": (1, 3)}),
        ("factored_hf", {"exp_avg_sq_row": (7,), "exp_avg_sq_col": (3,)}),
        ("tied", {"momentum_buffer": (7, 3)}),
    ],
)
def test_slots_follow_a_resize(name, slots):
    resized = load(name).apply("resize", names=["model.embed.weight"], size=7)
    assert {slot: resized.tensors[f"optimizer.state.0.{slot}"].shape for slot in slots} == slots
    assert resized.history[0].losses == ()


def test_quantised_slots_are_not_moved_as_numbers():
    data = load("tied").tensors["model.a.bias"].data
    slots = {"state1": "uint8", "qmap1": "float32", "absmax2": "float32", "exp_avg": "float32"}
    rows = [Tensor(name=f"state.0.{slot}", shape=(3,), dtype=dtype, data=data) for slot, dtype in slots.items()]
    assert list(map(is_elementwise, rows)) == [False, False, False, True]


def test_the_average_follows_a_resize():
    resized = load("lightning").apply("resize", names=["state_dict.model.embed.weight"], size=7)
    names = ("current_model_state.model.embed.weight", "optimizer_states.0.state.0.exp_avg")
    assert [resized.tensors[name].shape for name in names] == [(7, 3), (7, 3)]


@pytest.mark.parametrize(
    ("name", "prefixes"),
    [
        ("averaged", ["model.", "swa.module."]),
        ("ema_inside", ["model.net.", "model.ema."]),
        ("gan", ["g.", "d.", "g_ema."]),
        ("lightning", ["current_model_state.", "state_dict."]),
        ("named_inside", ["model.module."]),
    ],
)
def test_the_model_and_its_average_are_offered(name, prefixes):
    assert [fix.options["prefix"] for fix in state_of(load(name)).shortcuts if fix.id == "extract"] == prefixes


def test_strip_optimizer():
    stripped = load("gan").apply("strip-optimizer")
    assert dict(stripped.metadata) == {"epoch": 3} and len(stripped.tensors) == 6
    lightning = load("lightning").apply("strip-optimizer")
    assert not owners(lightning) and finding(lightning, "broken-resume").severity == "info"
    assert "load_from_checkpoint" in " ".join(lightning.history[0].changes)


def test_hyperparameters_stay_as_plain_values():
    plain = load("lightning").apply("drop-objects")
    wanted = {"args.depth": 2, "args.out": "runs/a", "mode": "fast", "data.root": "/data", "scale": 0.5}
    for ckpt in (load("lightning"), plain):
        assert {key: ckpt.metadata[f"hyper_parameters.{key}"] for key in wanted} == wanted
    assert finding(plain, "pickled-objects") is None


def test_a_learning_rate_takes_its_schedule_along():
    metadata = (
        load("lightning").apply("set-metadata", key="optimizer_states.0.param_groups.0.lr", value=0.0025).metadata
    )
    assert metadata["optimizer_states.0.param_groups.0.initial_lr"] == pytest.approx(0.01)
    assert metadata["lr_schedulers.0.base_lrs"] == pytest.approx([0.01])
    metadata = load("gan").apply("set-metadata", key="opt_d.param_groups.0.lr", value=1).metadata
    assert (metadata["sched_g.base_lrs"], metadata["sched_d.base_lrs"]) == ([0.1], [1.0])


def test_set_metadata_reaches_into_objects_and_refuses_the_rest():
    ckpt, key = load("lightning"), "hyper_parameters.args.depth"
    assert ckpt.apply("set-metadata", key=key, value=5).metadata[key] == 5
    for wrong, value, words in (("epok", 1, "epoch"), ("state_dict", 1, "holds tensors"), ("epoch", "x", "a number")):
        with pytest.raises(ci.CheckpointError, match=words):
            ckpt.apply("set-metadata", key=wrong, value=value)


def test_state_that_will_not_resume():
    stale = with_values(load("named_inside"), "model.module.a.bias", np.ones(4, "f4"))
    assert finding(stale, "stale-optimizer").subjects == ("optimizer.state.5",)
    longer = load("lightning").apply("set-metadata", key="lr_schedulers.0.base_lrs", value=[0.1, 0.1])
    assert "2 rates" in finding(longer, "broken-resume").message
    poisoned = with_values(load("factored"), "optimizer.state.0.row_var", np.full((5, 1), -1, "f4"))
    assert "negative-variance" in [each.code for each in poisoned.diagnose(values=True)]


@pytest.mark.parametrize(
    ("name", "error", "words"),
    [
        ("lightning", "finished", "max_epochs counts"),
        ("weights_only", "weights_only", "save_weights_only"),
        ("lightning", "other_shapes", "apply resize"),
    ],
)
def test_errors_of_a_resume(name, error, words):
    assert words in load(name).diagnose(error=EXPECTED["errors"][error])[0].message


def test_an_average_without_names_follows_a_resize_or_is_named(tmp_path):
    shapes = {"model.embed": (5, 2), "model.fc": (2, 2), "model.head": (5, 2)}
    shapes |= {f"ema.shadow_params.{at}": shape for at, shape in enumerate(shapes.values())}
    ckpt = ci.load({name: np.ones(shape, "f4") for name, shape in shapes.items()})
    both = ckpt.apply("resize", names=["model.embed", "model.head"], size=7)
    assert [tensor.shape[0] for tensor in both.tensors.values()] == [7, 2, 7, 7, 2, 7]
    (loss,) = ckpt.apply("resize", names=["model.embed"], size=7).export(tmp_path / "one.pt").losses
    assert "ema.shadow_params.0 and ema.shadow_params.2" in loss


def test_a_dropped_slot_is_not_taken_for_the_one_that_moved_up(tmp_path):
    report = load("groups").apply("drop", match=r"^model\.norm").export(tmp_path / "out.pt")
    assert any("state." in loss for loss in report.losses)
    assert not [change for change in report.changes if "in the source" in change]
