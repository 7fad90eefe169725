import json
from dataclasses import replace

import numpy as np
import onnx
import pytest

import ckpt_inspector as ci
from ckpt_inspector.analysis.stats import all_stats
from ckpt_inspector.cli import main
from ckpt_inspector.core.computed import Elementwise
from ckpt_inspector.core.contents import ReadOnlyContents
from ckpt_inspector.core.discovery import checks_in
from ckpt_inspector.core.errors import UnsupportedError
from ckpt_inspector.core.rules import Question
from ckpt_inspector.core.source import FileSource
from ckpt_inspector.core.tensor import Quantised, Tensor, opaque
from ckpt_inspector.rules import health
from tests.mxnet.building import finding, write_params
from tests.support import copy_case, entry
from tests.tensors import source, tensor_of

NOISE = np.random.default_rng(0).normal(size=(4, 3)).astype("float32")


def saved(path, **arrays):
    np.savez(path, **arrays)
    return ci.load(path)


def test_stats_are_over_the_finite_values(tmp_path):
    ckpt = saved(tmp_path / "m.npz", w=np.array([0, 1, 5, np.nan, np.inf]), words=np.array(["a"]), n=np.arange(3))
    stats = ckpt.stats()
    assert stats["name"].tolist() == ["w", "n"]
    assert stats.loc["w"].tolist() == ["w", 0, 5, 2, pytest.approx(np.std([0, 1, 5])), 1, 1, 1]


def test_values_are_read_once_and_not_again_after_an_edit(monkeypatch):
    ckpt = ci.load(entry("mxnet/v1-module"))
    before = ckpt.stats()
    monkeypatch.setattr(FileSource, "fill", None)
    assert ckpt.apply("np-shape", on=True).stats().equals(before)


@pytest.mark.parametrize(
    ("name", "values", "code", "severity"),
    [
        ("w", [1, np.nan], "nan-values", "error"),
        ("w", [1, -np.inf], "infinite-values", "warning"),
        ("bn_moving_var", [1, -0.5], "negative-variance", "error"),
        ("w", np.zeros((2, 2)), "constant-weights", "warning"),
        ("b", [0.5, 0.5], "constant-vectors", "info"),
        ("w", [1, 7e4], "float16-overflow", "info"),
        ("w", NOISE * [[1], [0], [1], [0]], "dead-channels", "warning"),
    ],
)
def test_each_fault_has_its_finding(name, values, code, severity, tmp_path):
    write_params(tmp_path / "m.params", {name: np.array(values), "fine": NOISE})
    found = [f for f in ci.load(tmp_path / "m.params").diagnose(values=True) if f.code != "absent-companion"]
    assert [(f.code, f.severity, f.subjects) for f in found] == [(code, severity, (name,))]


def test_tensorflow_has_its_output_channels_last(tmp_path):
    ckpt = saved(tmp_path / "m.npz", rows=NOISE * [[1], [0], [1], [1]], columns=NOISE * [1, 0, 1])
    assert "columns has 1 of 3 (if its outputs are axis 1)." in finding(ckpt, "dead-channels", values=True).message


def test_a_bad_tensor_is_restored_from_another_checkpoint(tmp_path):
    bad = saved(tmp_path / "bad.npz", w=NOISE * np.float32("nan"), kept=NOISE)
    good = saved(tmp_path / "good.npz", w=NOISE, kept=-NOISE)
    restored = bad.apply(finding(bad, "nan-values", values=True).fixes[0], source=good)
    assert ci.diff(restored, good)["status"].to_dict() == {"w": "same", "kept": "changed"}


def test_cast_rounds_and_refuses_to_overflow(tmp_path):
    ckpt = saved(tmp_path / "m.npz", w=NOISE, large=np.float32([1e5]), steps=np.arange(2))
    with pytest.raises(ci.CheckpointError, match="large would overflow"):
        ckpt.apply("cast", dtype="float16")
    report = ckpt.apply("cast", dtype="float16", match="w|steps").export(tmp_path / "out")
    with np.load(report.files[0]) as arrays:
        assert (arrays["w"].tobytes(), arrays["steps"].dtype) == (NOISE.astype("float16").tobytes(), np.arange(2).dtype)
    assert report.losses == ["Precision in w."]
    assert ckpt.apply("cast", dtype="float64").history[-1].losses == ()


@pytest.mark.parametrize(
    "case", ["tensorflow/tf1_local", "tensorflow/frozen_pb", "tvm/graph-executor", "tvm/relay-b64ndarrays"]
)
def test_cast_refuses_where_the_graph_fixes_the_type(case):
    with pytest.raises(ci.CheckpointError, match="graph fixes the type"):
        ci.load(entry(case)).apply("cast", dtype="float16")


def test_diff(tmp_path, capsys):
    nan, big = np.array([np.nan, 1]), np.array([2**62, -(2**62)])
    a = saved(
        tmp_path / "a.npz", nan=nan, moved=nan, broke=NOISE, wide=NOISE, ints=big, flat=NOISE, old=nan, text=["x"]
    )
    changed = {"moved": nan + 2, "broke": NOISE * np.float32("nan"), "wide": NOISE.astype("f8"), "ints": big + 1}
    b = saved(tmp_path / "b.npz", nan=nan, **changed, flat=NOISE.ravel(), new=nan, text=["y"])
    found = ci.diff(a, b).fillna(-1)
    assert dict(zip(found["name"], zip(found["status"], found["max_abs_diff"], strict=True), strict=True)) == {
        "nan": ("same", 0),
        "moved": ("changed", 2),
        "broke": ("changed", -1),
        "wide": ("changed", 0),
        "ints": ("changed", 1),
        "flat": ("reshaped", -1),
        "old": ("only_a", -1),
        "new": ("only_b", -1),
        "text": ("changed", -1),
    }
    assert main(["diff", a.path, b.path, "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["counts"]["changed"] == 5
    assert main(["diff", a.path, a.path]) == 0


def test_sparse_and_dense_storage_compare_as_the_same():
    ckpt = ci.load(entry("mxnet/v2-sparse-arrays"))
    assert set(ci.diff(ckpt, ckpt.apply("densify"))["status"]) == {"same"}


def test_norms_over_a_run_show_where_it_went_wrong(tmp_path):
    write_params(tmp_path / "other-0001.params", {"w": NOISE})
    for epoch, values in {2: [3, 4], 9: [np.nan, 1], 10: [1, 1]}.items():
        write_params(tmp_path / f"run-{epoch:04}.params", {"w": values})
    (tmp_path / "run-0010.params").write_bytes((tmp_path / "run-0010.params").read_bytes()[:40])
    norms = ci.run_norms(tmp_path / "run-0002.params")
    assert norms["step"].tolist() == ["run-0002", "run-0009", "run-0010"]
    assert (norms["norm"][0], norms["nan"].tolist()) == (pytest.approx(5), [0, 1, 0])
    assert "cut short" in norms["error"][2]


def test_steps(tmp_path):
    assert list(ci.load(copy_case("tensorflow/tf1_stale_state", tmp_path)).steps()) == [
        "model.ckpt-80",
        "model.ckpt-100",
    ]
    assert len(ci.load(entry("tensorflow/savedmodel_tf1")).steps()) == 1


def findings_of(*tensors):
    contents = ReadOnlyContents(name="m", members=(), tensors=tensors)
    return [found for check in checks_in(health) for found in check.detect(contents, Question())]


@pytest.mark.parametrize(
    ("value", "code"), [(np.inf, "infinite-values"), (np.nan, "nan-values"), (-1, "negative-variance")]
)
def test_optimizer_state_that_cannot_train_is_an_error(value, code):
    slot = replace(tensor_of(np.float32([1, value]), name="state.0.exp_avg_sq"), role="optimizer")
    (found,) = findings_of(tensor_of(NOISE), slot)
    assert (found.code, found.severity) == (code, "error")
    assert "training cannot resume" in found.message and "mask" not in found.message


@pytest.mark.parametrize(
    ("name", "shape", "value", "severity"),
    [
        ("lstm.bias_ih_l0", (2, 8), 0, "info"),
        ("layers/gru/cell/vars/2", (2, 6), 0, "info"),
        ("rf_c3_upsampling_weight", (4, 4, 2, 2), 1, "info"),
        ("up.weight", (4, 1, 2, 2), 1, "info"),
        ("up.weight", (4, 1, 2, 2), 0, "warning"),
        ("conv.weight", (4, 4, 2, 2), 1, "warning"),
        ("lstm.weight_hh_l0", (8, 2), 0, "warning"),
        ("emb", (8, 2), 0, "warning"),
    ],
)
def test_only_a_learnt_matrix_is_called_untrained(name, shape, value, severity):
    assert [f.severity for f in findings_of(tensor_of(np.full(shape, value, "f4"), name=name))] == [severity]


def test_the_graph_tells_biases_and_fixed_filters_whatever_their_names(tmp_path):
    shapes = {"t1": (2, 8, 3), "t2": (2, 8, 2), "t3": (2, 16), "t4": (4, 4, 2, 2)}
    weights = [onnx.numpy_helper.from_array(np.full(s, name == "t4", "f4"), name) for name, s in shapes.items()]
    nodes = [
        onnx.helper.make_node("LSTM", ["x", "t1", "t2", "t3"], ["y"]),
        onnx.helper.make_node("ConvTranspose", ["y", "t4"], ["z"]),
    ]
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes, "g", [], [], weights)), tmp_path / "m.onnx")
    assert finding(ci.load(tmp_path / "m.onnx"), "constant-weights", values=True).subjects == ("t1", "t2")


def test_quantised_tensors_are_checked_by_their_floats():
    data = Quantised(source([1, 2], "i1"), source([0.5, np.nan], "f4"))
    tensor = Tensor(name="w", shape=(2,), dtype="q8_0", data=data)
    assert (all_stats([tensor])["w"].max, [f.code for f in findings_of(tensor)]) == (0.5, ["nan-values"])


def test_values_that_are_not_decoded_are_unchecked():
    def refuse(start, stop):
        raise UnsupportedError.variant("m", "q9")

    stored = source([1, 2], "i1")
    tensors = [
        Tensor(name="blocks", shape=(2,), dtype="q9", data=Quantised(stored, Elementwise("m", 2, 4, refuse))),
        Tensor(name="bits", shape=(2,), dtype="bits8", data=opaque(stored, "bits8")),
    ]
    (found,) = findings_of(*tensors)
    assert (found.code, found.unchecked, found.subjects) == ("unchecked-values", True, ("blocks", "bits"))
    assert all_stats(tensors) == {}
