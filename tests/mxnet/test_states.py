"""Reading, checking and editing .states files, without MXNet."""

import pickle
import struct
import sys
import types

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.source import FileSource
from tests.mxnet.building import finding, write_model, write_params
from tests.support import FIXTURES, copy_case, entry, expected

CASES = [f"mxnet/{path.parent.name}" for path in sorted(FIXTURES.glob("mxnet/*/*.states"))]
STYPE_ERROR = "AttributeError: 'Parameter' object has no attribute 'stype'"
WEIGHTS = {"arg:b_weight": (4, 3), "arg:b_bias": (4,), "arg:a_weight": (2, 4), "arg:a_bias": (2,)}
SHAPES = list(WEIGHTS.values())


class NDArray:
    """Pickles as MXNet's does."""

    __module__ = "mxnet.ndarray"

    def __init__(self, shape, dtype="<f4"):
        self.values = np.arange(np.prod(shape or ())).astype(dtype).reshape(shape or ())

    def __reduce__(self):
        shape, code = self.values.shape, ["<f4", "<f8", "<f2"].index(self.values.dtype.str)
        header = struct.pack(f"<Iii{len(shape)}qiii", 0xF993FAC9, 0, len(shape), *shape, 1, 0, code)
        return NDArray, (None,), {"handle": bytearray(header + self.values.tobytes())}


class SGD(types.SimpleNamespace):
    __module__ = "mxnet.optimizer"


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Opens two dense layers, b and then a, beside these states."""
    for name in ("mxnet", "mxnet.ndarray", "mxnet.ndarray.ndarray", "mxnet.optimizer"):
        monkeypatch.setitem(sys.modules, name, types.SimpleNamespace(NDArray=NDArray, SGD=SGD))

    def opened(states, protocol=3):
        layers = [
            ("FullyConnected", "b", ["data", "b_weight", "b_bias"], {"num_hidden": 4}),
            ("FullyConnected", "a", ["b", "a_weight", "a_bias"], {"num_hidden": 2}),
        ]
        path = write_model(tmp_path, layers, WEIGHTS)
        (tmp_path / "model-0000.states").write_bytes(pickle.dumps(states, protocol))
        return ci.load(path)

    return opened


def numbered(shapes):
    return dict(enumerate(map(NDArray, shapes)))


def owners(ckpt):
    return {row.slot.parameter: row.slot.parameter_name for row in ckpt.tensors.values() if row.slot}


def reopened(ckpt, folder):
    return ci.load(ckpt.export(folder / "out").files[0])


def state_findings(ckpt, target=None):
    return [f.code for f in ckpt.diagnose(target) if "state" in f.code]


@pytest.mark.parametrize("case", CASES)
def test_real_files_are_tied_and_come_out_unchanged(case, tmp_path):
    ckpt, want = ci.load(entry(case)), expected(case)
    assert owners(ckpt) == {row["parameter"]: row["parameter_name"] for row in want["states"]}
    assert state_findings(ckpt) == []
    ckpt.export(tmp_path)
    assert (tmp_path / want["states_file"]).read_bytes() == (FIXTURES / case / want["states_file"]).read_bytes()


@pytest.mark.parametrize("case", CASES)
def test_np_shape_keeps_the_values(case, tmp_path):
    ckpt = ci.load(entry(case))
    on = not state_of(ckpt).toggles["np-shape"]
    target = "mxnet-1.9+np" if on else "mxnet-1.9"
    assert finding(ckpt, "state-semantics", target).fixes[0].options == {"on": on}
    result = reopened(ckpt.apply("np-shape", on=on), tmp_path)
    assert finding(result, "state-semantics", target) is None
    for name in ckpt.states()["name"]:
        np.testing.assert_array_equal(result.array(name), ckpt.array(name))


def test_summary_and_names():
    ckpt = ci.load(entry("mxnet/states-trainer-adam"))
    summary = ckpt.summary()
    assert (summary["Optimizer"], summary["Step"]) == ("Adam", "3")
    assert "lr=0.01" in summary["Optimizer settings"]
    assert summary["Schedule"].startswith("FactorScheduler(base_lr=0.005")
    assert "net_conv0_weight/variance" in ckpt.tensors
    assert list(ci.load(entry("mxnet/states-trainer-multi-precision")).tensors)[:2] == ["#0/momentum", "#0/master"]


@pytest.mark.parametrize("protocol", range(6))
def test_every_protocol_and_laziness(model, protocol, monkeypatch):
    read, fill = [], FileSource.fill
    monkeypatch.setattr(FileSource, "fill", lambda self, at, into: (read.append(len(into)), fill(self, at, into)))
    array = NDArray((1000, 500))
    ckpt = model({"b_weight": (None, array)}, protocol)
    assert protocol == 0 or sum(read) < array.values.nbytes / 4
    np.testing.assert_array_equal(ckpt.array("b_weight/state1"), array.values)


def test_several_devices(model):
    ckpt = model(numbered(shape for shape in SHAPES for _ in range(2)))
    assert list(owners(ckpt).values()) == [name[4:] for name in WEIGHTS for _ in range(2)]


def test_an_unknown_order_is_not_guessed(model, tmp_path):
    ckpt = model(numbered([(2,), (4,), (4,)]))
    assert owners(ckpt) == {0: "a_bias", 1: None, 2: None}
    assert "are unknown" in finding(ckpt, "state-coverage").message
    with pytest.raises(ci.CheckpointError, match="strip-optimizer"):
        ckpt.apply("rename", pattern="^a", to="c")
    assert ckpt.apply("rename", pattern="^a", to="aa").export(tmp_path / "out").losses == []  # sorted as before


def test_owners_that_rest_on_an_order_are_marked_and_never_moved(model, tmp_path):
    """Sorted by name, key 0 is dec's. In a Trainer that was given a list, it is enc's."""
    model((numbered([(4, 4), (4, 4)]), SGD(allow_np_array=False)))
    dense = {"num_hidden": 4, "no_bias": True}
    layers = [("FullyConnected", "enc", ["data", "enc_w"], dense), ("FullyConnected", "dec", ["enc", "dec_w"], dense)]
    ckpt = ci.load(write_model(tmp_path, layers, {"arg:enc_w": (4, 4), "arg:dec_w": (4, 4)}))
    assert list(ckpt.states()["inferred"]) == [True, True]
    assert "a guess" in finding(ckpt, "state-coverage").message
    with pytest.raises(ci.CheckpointError, match="strip-optimizer"):
        ckpt.apply("rename", pattern="^dec", to="head")


def test_a_shape_of_its_own_proves_an_owner(model):
    assert not model(numbered(SHAPES)).states()["inferred"].any()


@pytest.mark.parametrize("odd", [NDArray((5,)), NDArray((2,), "<f8")])
def test_a_slot_that_disagrees(model, odd):
    ckpt = model(numbered(SHAPES) | {3: odd})
    found = finding(ckpt, "state-mismatch")
    assert (found.severity, found.subjects) == ("error", ("a_bias/state0",))
    assert state_findings(ckpt.apply(found.fixes[0], optimizer="adam")) == []


def test_missing_and_orphaned(model):
    ckpt = model({name[4:]: NDArray(shape) for name, shape in WEIGHTS.items() if name != "arg:a_bias"} | {"x": None})
    orphaned, missing = (f for f in ckpt.diagnose() if f.code == "state-coverage")
    assert ("'x'" in orphaned.message, missing.subjects) == (True, ("a_bias",))


def test_storage_types():
    ckpt = ci.load(entry("mxnet/states-module-sparse-adam"))
    dense = ckpt.apply("create-state", api="module", optimizer="adam", keys="name", lazy_update=False)
    assert set(dense.apply(finding(dense, "dense-state").fixes[0]).states()["stype"]) == {"default", "row_sparse"}
    assert set(ckpt.apply("densify").states()["stype"]) == {"default"}


def test_foreign_code_is_named_and_not_run(model, tmp_path):
    class Custom:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    ckpt = model(numbered(SHAPES) | {3: Custom()})
    assert "io.open" in finding(ckpt, "state-code").message
    reopened(ckpt.apply("np-shape", on=True), tmp_path)
    assert not (tmp_path / "ran").exists()


def test_states_that_name_no_class(model, tmp_path):
    assert model(dict.fromkeys(range(4))).summary()["States"] == "0 arrays under 4 keys"
    assert ci.load(tmp_path / "model-0000.states").name == "model-0000.params"


@pytest.mark.parametrize("fix", ["salvage", "strip-optimizer"])
def test_damage_leaves_the_weights(tmp_path, fix):
    path = copy_case("mxnet/states-trainer-adam", tmp_path) / "model-0000.states"
    path.write_bytes(path.read_bytes()[:2000])
    ckpt = ci.load(path.parent)
    assert (ckpt.diagnose()[0].severity, path.name in ckpt.diagnose()[0].message) == ("error", True)
    written = {file.suffix for file in ckpt.apply(fix).export(tmp_path / "out").files}
    assert written - {".salvaged"} == {".params", ".json"}


def test_rename_moves_sorted_positions_and_the_optimizer_s_tables(model, tmp_path):
    counts = {0: 10, 1: 11, 2: 12, 3: 13}
    optimizer = SGD(allow_np_array=False, _index_update_count=counts, _all_index_update_counts={0: counts})
    optimizer.lr_mult = {"a_bias": 2.0, 1: 3.0}
    ckpt = model((numbered([(2,), (2, 4), (4,), (4, 3)]), optimizer)).apply("rename", pattern="^a", to="c")
    assert owners(reopened(ckpt, tmp_path)) == {0: "b_bias", 1: "b_weight", 2: "c_bias", 3: "c_weight"}
    _, loaded = pickle.loads((tmp_path / "out" / "model-0000.states").read_bytes())
    assert (loaded._index_update_count, loaded.lr_mult) == ({2: 10, 3: 11, 0: 12, 1: 13}, {"c_bias": 2.0, 3: 3.0})
    assert loaded._all_index_update_counts[0] is loaded._index_update_count


def test_rename_follows_idx2name(model, tmp_path):
    ckpt = model(({7: NDArray((4,))}, SGD(idx2name={7: "b_bias"})))
    assert owners(reopened(ckpt.apply("rename", pattern="bias", to="shift"), tmp_path)) == {7: "b_shift"}


def test_drop_keeps_the_keys_of_a_graph_s_parameters(model, tmp_path):
    ckpt = model(numbered(SHAPES)).apply("drop", names=["b_bias"])
    assert owners(reopened(ckpt, tmp_path)) == {0: "b_weight", 2: "a_weight", 3: "a_bias"}


def test_strip_training_head_renumbers(tmp_path):
    layers = [
        ("FullyConnected", "target", ["label", "target_weight"], {"num_hidden": 2, "no_bias": True}),
        ("FullyConnected", "fc", ["data", "fc_weight"], {"num_hidden": 2, "no_bias": True}),
        ("LinearRegressionOutput", "loss", ["fc", "target"]),
        ("FullyConnected", "z", ["loss", "z_weight"], {"num_hidden": 1, "no_bias": True}),
    ]
    arrays = {"arg:target_weight": (2, 5), "arg:fc_weight": (2, 3), "arg:z_weight": (1, 2)}
    ckpt = ci.load(write_model(tmp_path, layers, arrays)).apply("create-state", api="module", optimizer="adagrad")
    assert owners(ckpt) == {0: "fc_weight", 1: "target_weight", 2: "z_weight"}
    assert owners(reopened(ckpt.apply("strip-training-head"), tmp_path)) == {0: "fc_weight", 1: "z_weight"}


def test_match_names_takes_named_states_along(model, tmp_path):
    names = ["0.weight", "0.bias", "1.weight", "1.bias"]
    model({name: NDArray(shape) for name, shape in zip(names, SHAPES, strict=True)})
    write_params(tmp_path / "model-0000.params", dict(zip(names, SHAPES, strict=True)))
    assert list(owners(ci.load(tmp_path).apply("match-names"))) == [name[4:] for name in WEIGHTS]


def test_the_stype_error_is_explained():
    (general,) = ci.explain(STYPE_ERROR)
    assert "param.data()" in general.message
    assert "param.data()" in general.snippet
    first = ci.load(entry("mxnet/no-states-trainer")).diagnose(error=STYPE_ERROR)[0]
    assert (first.explains_error, first.fixes[0].id) == (True, "create-state")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Give 'api'"),
        ({"api": "trainer", "keys": "name"}, "by index"),
        ({"api": "module", "version": "2.0"}, "no Module"),
        ({"api": "module", "devices": 1.5}, "whole"),
    ],
)
def test_create_state_refuses_what_cannot_load(options, cause):
    with pytest.raises(ci.CheckpointError, match=cause):
        ci.load(entry("mxnet/no-states-trainer")).apply("create-state", optimizer="adam", **options)


@pytest.mark.parametrize("case", ["states-module-sparse-adam", "states-module-python2", "states-trainer-adam"])
def test_fresh_state_is_keyed_as_the_state_that_it_replaces(case):
    ckpt = ci.load(entry(f"mxnet/{case}"))
    fresh = ckpt.apply("create-state", optimizer="adam")
    assert (owners(fresh), fresh.history[-1].safety) == (owners(ckpt), "lossy")


def test_a_module_is_warned_of_a_trainers_numbering():
    ckpt = ci.load(entry("mxnet/no-states-module-sparse"))
    made = {api: ckpt.apply("create-state", api=api, optimizer="adam") for api in ("module", "trainer")}
    assert finding(made["module"], "state-numbering", "mxnet-1.9+module") is None
    assert "key 0 to table_weight" in finding(made["trainer"], "state-numbering", "mxnet-1.9+module").message


def test_repair_leaves_the_pickled_optimizer():
    ckpt = ci.load(entry("mxnet/states-trainer-adam"))
    (fix,) = finding(ckpt, "state-release", "mxnet-2.0").fixes
    assert fix.safety == ckpt.apply("retarget-version", version="2.0").history[-1].safety == "lossy"
    with pytest.warns(ci.CheckpointWarning, match="training cannot resume"):
        repaired = ckpt.repair("mxnet-2.0")
    assert repaired.metadata == ckpt.metadata
    assert ckpt.metadata["optimizer.lr"] == expected("mxnet/states-trainer-adam")["optimizer"]["learning_rate"]


def test_a_conversion_names_the_optimizer_and_its_settings(tmp_path):
    lost = ci.load(entry("mxnet/states-trainer-adam")).export(tmp_path / "m.safetensors").lost
    named = {(loss.kind, name) for loss in lost for name in loss.names}
    assert {("object", "optimizer"), ("graph", "model-symbol.json")} <= named


@pytest.mark.parametrize("momentum", [0, 0.9])
def test_the_master_weight_is_found_without_an_optimizer(momentum, tmp_path):
    def slots(ckpt):
        return [(row.parameter, row.slot, ckpt.array(row.name).tobytes()) for row in ckpt.states().itertuples()]

    half = ci.load(entry("mxnet/no-states-trainer")).apply("cast", dtype="float16")
    options = {"api": "trainer", "optimizer": "sgd", "momentum": momentum, "multi_precision": True}
    old, new = (half.apply("create-state", version=version, **options) for version in ("1.9", "2.0"))
    ported = old.apply("retarget-version", version="2.0")
    assert slots(ported) == slots(new) != slots(old)
    with pytest.raises(ci.CheckpointError, match="Give it as 'optimizer'"):
        ported.apply("retarget-version", version="1.9")
    assert slots(ported.apply("retarget-version", version="1.9", optimizer="sgd")) == slots(old)


def test_the_optimizers_tables_are_metadata(model):
    ckpt = model((numbered(SHAPES), SGD(lr_mult={"a_bias": 2.0}, lr_scheduler=SGD(step=[10, 20]))))
    assert (ckpt.metadata["optimizer.lr_mult"], ckpt.metadata["lr_scheduler.step"]) == ({"a_bias": 2.0}, [10, 20])
