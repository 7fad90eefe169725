"""An edit changes what it is asked to, takes along what belongs to that, and names what it loses."""

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.editing.state import State
from tests.mxnet.building import finding
from tests.support import FIXTURES, entry, run_in

SAMPLES = FIXTURES / "torch/samples"
RAMP = np.arange(6, dtype="f4").reshape(2, 3)


def sample(name):
    return ci.load(SAMPLES / f"{name}.pt")


def owners(ckpt):
    slots = (tensor.slot for tensor in ckpt.tensors.values() if tensor.slot)
    return {slot.parameter: (slot.parameter_name, slot.is_inferred) for slot in slots}


@pytest.mark.parametrize("path", [".", "m.pt"])
def test_a_cast_changes_only_the_type(path, tmp_path):
    ckpt = sample("layouts")
    report = ckpt.apply("cast", dtype="float16").export(tmp_path / path)
    half = ci.load(report.files[0])
    assert [loss.split()[0] for loss in report.losses] == ["Precision"] and half.metadata == {"epoch": 3}
    assert half.table()["stype"].tolist() == ckpt.table()["stype"].tolist()
    assert set(half.table()["dtype"]) == {"float16"} and half.array("turned").tolist() == RAMP.T.tolist()
    assert all(half.array(name).tolist() == RAMP.tolist() for name in ("coo", "rows", "csr", "embed", "head"))


def test_tied_names_follow_one_that_is_filled():
    ckpt = sample("layouts")
    filled = ckpt.apply("fill-missing", source={"head": -RAMP}, names=["head"])
    assert filled.array("embed").tolist() == filled.array("turned").T.tolist() == (-RAMP).tolist()
    assert filled.tensors["embed"].data is filled.tensors["head"].data
    assert filled.tensors["coo"].data is ckpt.tensors["coo"].data
    with pytest.raises(ci.CheckpointError, match="one tensor"):
        ckpt.apply("fill-missing", source={"head": -RAMP, "embed": RAMP}, names=["head", "embed"])


def test_owners_of_optimizer_state():
    decay = owners(sample("decay"))
    assert [decay[key] for key in (1, 2, 4)] == [
        ("model.2.weight", True),
        ("model.4.weight", False),
        ("model.1.weight", True),
    ]
    assert {name for name, _ in owners(sample("equal_groups")).values()} == {None}
    assert owners(sample("named"))[0] == ("model.1.bias", False)
    renamed = ci.load(entry("torch/torch_zip_training_adam")).apply("rename", pattern=r"^model\.4", to="model.head")
    assert owners(renamed)[5][0] == "model.head.bias"
    assert sample("decay").parameters == 35  # without the state of the random generator


def test_a_dropped_parameter_takes_its_optimizer_state_along():
    dropped = sample("decay").apply("drop", match=r"^model\.[45]")
    assert dropped.metadata["optimizer.param_groups.0.params"] == [0, 1] and len(owners(dropped)) == 8
    assert "optimizer.state.2.exp_avg" in " ".join(dropped.history[0].losses)
    assert finding(dropped, "stale-optimizer") is None
    with pytest.raises(ci.CheckpointError, match=r"Drop all of optimizer\.state"):
        sample("equal_groups").apply("drop", names=["model.0.weight"])
    assert sample("equal_groups").apply("drop", match=r"^optimizer\.state|model\.0").parameters == 6


def test_a_drop_says_that_it_went_by_an_assumed_order():
    assert "was inferred" in sample("decay").apply("drop", names=["model.0.weight"]).history[0].changes[-1]
    assert sample("decay").apply("drop", match=r"^optimizer\.state|model\.0\.weight").parameters == 31
    assert len(owners(sample("named").apply("drop", names=["model.0.weight"]))) == 3


def test_state_that_no_longer_fits():
    ckpt = sample("decay")
    resized = ci.Checkpoint(
        State(
            state_of(ckpt).origin,
            state_of(ckpt).contents.with_values({"model.4.weight": ci.load({"w": RAMP}).tensors["w"]}),
        )
    )
    assert finding(resized, "stale-optimizer").subjects == ("optimizer.state.2",)


def test_a_rename_keeps_the_nesting_where_a_new_key_will_do():
    renamed = sample("decay").apply("rename", pattern=r"^model\.", to="state_dict.")
    assert renamed.history[0].losses == () and renamed.metadata["epoch"] == 3
    assert owners(renamed)[0][0] == "state_dict.0.weight"
    with pytest.raises(ci.CheckpointError, match="would be called epoch"):
        sample("layouts").apply("rename", pattern="^coo$", to="epoch")


def test_a_state_dict_that_is_lifted_out_names_what_it_leaves():
    lifted = sample("named").apply("rename", pattern=r"^model\.", to="")
    assert list(lifted.tensors) == ["0.weight", "0.bias", "1.weight", "1.bias"] and not lifted.metadata
    assert all(name in " ".join(lifted.history[0].losses) for name in ("epoch", "optimizer.state.0.exp_avg"))


def test_entries_that_are_no_tensors_follow_their_layer():
    stripped = sample("wrapped").apply("strip-wrapper")
    assert stripped.metadata["0._extra_state.calls"] == 17 and stripped.history[0].losses == ()
    assert finding(sample("compiled"), "wrapper-prefix").fixes[0].id == "drop-objects"


def test_a_dropped_tensor_is_put_back_into_its_dictionary():
    ckpt = sample("named")
    contents = state_of(ckpt.apply("drop", names=["model.1.bias"])).contents.with_values(
        {"model.1.bias": ckpt.tensors["model.1.bias"]}
    )
    assert list(contents.by_name)[:4] == list(ckpt.tensors)[:4]


CHECK = """
import sys, torch
from torch import nn
out, tests = sys.argv[1:]
sys.path.insert(0, tests)
from make_samples import *
load = lambda name: torch.load(f"{out}/{name}/" + os.listdir(f"{out}/{name}")[0])

half, ramp = load("half"), torch.arange(6.).reshape(2, 3).half()
assert [half[name].layout for name in ("coo", "rows", "csr")] == [torch.sparse_coo] * 2 + [torch.sparse_csr]
assert all(torch.equal(half[name].to_dense(), ramp) for name in ("coo", "rows", "csr", "embed", "head"))
assert isinstance(half["embed"], nn.Parameter) and half["embed"].data_ptr() == half["turned"].data_ptr()

model, state = layers(2, 2), load("dropped")
model.load_state_dict(state["model"])
groups = [{"params": [p for p in model.parameters() if (p.dim() > 1) == decays]} for decays in (True, False)]
optimizer = torch.optim.AdamW(groups)
optimizer.load_state_dict(state["optimizer"])
sum(p.sum() for p in model.parameters()).backward()
optimizer.step()

nn.Sequential(Noted(2, 2), nn.BatchNorm1d(2)).load_state_dict(state := load("stripped"))
assert state._metadata["1"] == {"version": 2}
nn.ModuleDict({"net": nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))}).load_state_dict(load("matched"))
assert load("objects")["by_label"][3].tolist() == [1, 1, 1] and load("objects")["best"] == 0.25
assert load("protocol")["tags"] == {"a"} and load("tar")["0.weight"].shape == (5, 6)

whole, model = torch.load(tests + "/../fixtures/torch/samples/quantised.pt", weights_only=False), quantised()
model.load_state_dict(load("quantised"))
assert torch.equal(model[3].weight().dequantize(), whole[3].weight().dequantize()) and model[1].scale == whole[1].scale
module = torch.load(out + "/module/recurrent.pt", weights_only=False)
assert module["model"].rnn(torch.ones(2, 1).double())[0].dtype == torch.float64
assert module["optimizer"].param_groups[0]["params"][0] is module["model"].rnn.weight_ih_l0
"""


@pytest.mark.judge
def test_pytorch_takes_the_edits(tmp_path):
    flat = {name.replace("model", "net"): sample("named").array(name) for name in list(sample("named").tensors)[:4]}
    edits = {
        "half": sample("layouts").apply("cast", dtype="float16"),
        "dropped": sample("decay").apply("drop", match=r"^model\.[45]"),
        "stripped": sample("wrapped").apply("strip-wrapper"),
        "matched": sample("named").apply("match-names", like=flat),
        "objects": sample("objects").apply("drop-objects"),
        "protocol": sample("protocol_4").repair("torch-2.6"),
        "tar": sample("tar").repair("torch-2.6"),
        "quantised": sample("quantised").apply("drop-objects"),
        "module": sample("recurrent").apply("cast", dtype="float64"),
    }
    for name, ckpt in edits.items():
        ckpt.export(tmp_path / name)
    run_in("modern", "-W", "ignore", "-c", CHECK, tmp_path, FIXTURES.parent / "torch")
