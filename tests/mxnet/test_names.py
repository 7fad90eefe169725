import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import ExportError
from tests.mxnet.building import exported_graph, finding, write_model, write_params
from tests.support import entry, expected, judge

TWO_INPUTS = [
    ("FullyConnected", "fc", ["data", "fc_weight", "fc_bias"], {"num_hidden": 2}),
    ("elemwise_add", "sum", ["fc", "mask"]),
]
WEIGHTS = {"arg:fc_weight": (2, 3), "arg:fc_bias": (2,)}


def tags(ckpt):
    return {name: tensor.collection for name, tensor in ckpt.tensors.items()}


def test_tags_come_from_the_graph():
    right = tags(ci.load(entry("mxnet/gluon-np-export")))
    assert tags(ci.load(entry("mxnet/gluon-no-prefixes")).apply("add-prefixes")) == right
    assert tags(ci.load(entry("mxnet/module-wrong-collection")).apply("move-collection")) == tags(
        ci.load(entry("mxnet/v1-module"))
    )
    assert set(tags(ci.load(entry("mxnet/v1-module")).apply("strip-prefixes")).values()) == {None}


def test_only_module_minds_the_tags():
    bare, wrong = ci.load(entry("mxnet/gluon-no-prefixes")), ci.load(entry("mxnet/module-wrong-collection"))
    assert finding(bare, "missing-tags", "mxnet-1.6+module").severity == "error"
    assert finding(bare, "missing-tags", "mxnet-1.6+gluon") is None
    assert finding(wrong, "wrong-tags", "mxnet-1.6+module").severity == "error"
    assert finding(wrong, "wrong-tags", "mxnet-1.6+gluon").severity == "warning"


def test_an_input_is_no_missing_parameter(tmp_path):
    ckpt = ci.load(write_model(tmp_path, TWO_INPUTS, WEIGHTS))
    assert ckpt.diagnose("mxnet-1.9+gluon") == []
    assert ckpt.graph.inputs == ("data", "mask")
    first = ckpt.diagnose(error="AssertionError: Parameter 'mask' is missing in file: model-0000.params")[0]
    assert first.explains_error and "['data', 'mask']" in first.snippet


def test_a_missing_weight_is_an_error_and_a_row(tmp_path):
    ckpt = ci.load(write_model(tmp_path, TWO_INPUTS, {"arg:fc_weight": (2, 3)}))
    missing = finding(ckpt, "missing-parameters")
    assert (missing.severity, missing.subjects) == ("error", ("fc_bias",))
    assert (ckpt.tensors["fc_bias"].stored, ckpt.tensors["fc_bias"].shape) == (False, (2,))
    with pytest.warns(ci.CheckpointWarning, match="fc_bias"):
        assert ckpt.repair("mxnet-1.9+gluon") is ckpt


def test_repair_drops_unused_arrays_only_for_gluon_and_says_so(tmp_path):
    ckpt = ci.load(write_model(tmp_path, TWO_INPUTS[:1], WEIGHTS | {"arg:old_weight": (5,)}))
    assert ckpt.repair("mxnet-1.9+module") is ckpt
    report = ckpt.repair("mxnet-1.9+gluon").export(tmp_path / "out")
    assert "old_weight" in report.losses[0] and "old_weight" not in ci.load(tmp_path / "out").tensors


def test_repair_keeps_an_array_that_may_be_what_looks_like_an_input(tmp_path):
    ckpt = ci.load(write_model(tmp_path, TWO_INPUTS, WEIGHTS | {"arg:old_mask": (2,)}))
    with pytest.warns(ci.CheckpointWarning, match="old_mask"):
        assert ckpt.repair("mxnet-1.9+gluon") is ckpt


def test_structural_names_are_matched_to_the_graph():
    case = "mxnet/gluon-structural-names-with-graph"
    before = ci.load(entry(case))
    (fix,) = finding(before, "missing-parameters").fixes
    assert (fix.id, fix.safety) == ("match-names", "review")
    after = before.apply(fix)
    for old, new in expected(case)["true_names"].items():
        np.testing.assert_array_equal(after.array(new), before.array(old))
    assert after.tensors["net_batchnorm0_running_var"].collection == "aux"
    assert after.diagnose("mxnet-1.9+module") == []


def test_layers_registered_in_another_order_are_told_apart_by_their_channels(tmp_path):
    parts = ("gamma", "beta", "running_mean", "running_var")
    layers = []
    for n, (source, filters) in enumerate([("data", 4), ("bn0", 8)]):
        layers.append(
            (
                "Convolution",
                f"conv{n}",
                [source, f"conv{n}_weight"],
                {"num_filter": filters, "kernel": (1, 1), "no_bias": True},
            )
        )
        layers.append(("BatchNorm", f"bn{n}", [f"conv{n}", *(f"bn{n}_{part}" for part in parts)], {"fix_gamma": False}))
    arrays = {"b.weight": (8, 4, 1, 1), "a.weight": (4, 3, 1, 1)}
    arrays |= {f"{name}.{part}": (size,) for name, size in [("late", 8), ("early", 4)] for part in parts}
    repaired = ci.load(write_model(tmp_path, layers, arrays)).apply("match-names")
    assert {name: tensor.shape for name, tensor in repaired.tensors.items() if "gamma" in name} == {
        "bn0_gamma": (4,),
        "bn1_gamma": (8,),
    }


def test_like_names_every_difference_and_offers_the_match(tmp_path):
    write_params(tmp_path / "mine.params", {"net1_fc_weight": (2, 3), "net1_fc_bias": (2,)})
    write_params(tmp_path / "model.params", {"arg:net0_fc_weight": (2, 3), "arg:net0_fc_bias": (2,)})
    ckpt = ci.load(tmp_path / "mine.params")
    found = finding(ckpt, "unlike-model", like=tmp_path / "model.params")
    assert len(found.subjects) == 4
    assert tags(ckpt.apply(found.fixes[0])) == {"net0_fc_weight": "arg", "net0_fc_bias": "arg"}


def test_rename_reaches_subgraphs_and_leaves_inputs(tmp_path):
    graph = exported_graph(ci.load(entry("mxnet/control-flow")).apply("rename", pattern="^", to="größe_"), tmp_path)
    inner = [node["name"] for outer in graph["nodes"] for sub in outer.get("subgraphs", []) for node in sub["nodes"]]
    assert "größe_cell_weight" in inner and "cell_weight" not in inner
    assert graph["nodes"][0]["name"] == "data"
    assert b"\\u" not in (tmp_path / "model-symbol.json").read_bytes()  # MXNet's JSON reader knows no such escape


def test_rename_refuses_to_merge(tmp_path):
    ckpt = ci.load(write_model(tmp_path, TWO_INPUTS, WEIGHTS))
    with pytest.raises(ci.CheckpointError, match="several tensors would be called fc_x"):
        ckpt.apply("rename", pattern="weight|bias", to="x")
    with pytest.raises(ci.CheckpointError, match="another variable called mask"):
        ckpt.apply("rename", pattern="fc_bias", to="mask")


def test_one_name_under_both_tags_survives(tmp_path):
    write_params(tmp_path / "twice.params", {"arg:w": (1,), "aux:w": (2,)})
    ckpt = ci.load(tmp_path / "twice.params")
    assert list(ckpt.tensors) == ["w", "w#2"]
    assert ckpt.export(tmp_path / "out").files[0].read_bytes() == (tmp_path / "twice.params").read_bytes()
    with pytest.raises(ci.CheckpointError, match="both be called w"):
        ckpt.apply("strip-prefixes")


def test_a_gamma_that_fix_gamma_ignores(tmp_path):
    inputs = ["data", "g", "b", "m", "v"]
    arrays = {"arg:g": [1.0, 0.5], "arg:b": (2,), "aux:m": (2,), "aux:v": (2,)}
    ckpt = ci.load(write_model(tmp_path, [("BatchNorm", "bn", inputs)], arrays))
    assert finding(ckpt, "ignored-gamma").subjects == ("g",)
    assert finding(ckpt, "ignored-gamma-differs") is None
    assert finding(ckpt, "ignored-gamma-differs", values=True).severity == "warning"
    assert ci.load(write_model(tmp_path, [("BatchNorm", "bn", inputs, {"fix_gamma": "0"})], arrays)).diagnose() == []


def test_a_gamma_that_one_batch_norm_ignores_and_another_uses(tmp_path):
    vectors, names = ["g", "b", "m", "v"], ["fixed", "free"]
    layers = [("BatchNorm", name, ["data", *vectors], {"fix_gamma": name == "fixed", "eps": 0}) for name in names]
    arrays = {"arg:g": [2.0, 0.5], "arg:b": [0, 0], "aux:m": [0, 0], "aux:v": (2,)}
    ckpt = ci.load(write_model(tmp_path, layers, arrays, heads=names))
    found = finding(ckpt, "ignored-gamma-differs", values=True)
    assert (found.subjects, found.fixes) == (("g",), ())
    assert ckpt.apply("bake-gamma").array("g").tolist() == [2, 0.5]
    with pytest.raises(ExportError, match="no one array serves both"):
        ckpt.export(tmp_path / "m.npz")
    file = ckpt.export(tmp_path / "m.onnx", inputs={"data": (1, 2)}).files[0]
    session = pytest.importorskip("onnxruntime").InferenceSession(file)
    np.testing.assert_allclose(session.run(None, {"data": np.ones((1, 2), "float32")}), [[[1, 1]], [[2, 0.5]]])


@pytest.mark.judge
@pytest.mark.parametrize(
    ("case", "arguments"),
    [
        ("mxnet/control-flow", ["--loader", "symbolblock"]),
        ("mxnet/legacy-param-graph", ["--loader", "module", "--epoch", "1", "--label", "softmax_label"]),
    ],
)
def test_mxnet_runs_a_renamed_model(case, arguments, tmp_path):
    ci.load(entry(case)).apply("rename", pattern="^", to="größe_").export(tmp_path)
    assert "PASS" in judge("mx19", "mxnet_forward.py", case, tmp_path, *arguments)
