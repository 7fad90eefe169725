import struct

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.mxnet.building import exported_graph, finding, node, write_model
from tests.support import entry


def first_magic(path):
    return struct.unpack_from("<I", path.read_bytes(), 24)[0]


def test_on_sets_the_flag_and_writes_unknown_dimensions_as_minus_one(tmp_path):
    graph = exported_graph(ci.load(entry("mxnet/gluon-no-prefixes")).apply("np-shape", on=True), tmp_path)
    assert graph["attrs"]["is_np_shape"] == ["int", 1]
    assert node(graph, "net_conv0_weight")["attrs"]["__shape__"] == "(4, -1, 3, 3)"
    assert first_magic(tmp_path / "model-0000.params") == 0xF993FACA


def test_off_removes_the_flag_and_writes_unknown_dimensions_as_zero(tmp_path):
    graph = exported_graph(ci.load(entry("mxnet/gluon-np-export")).apply("np-shape", on=False), tmp_path)
    assert "is_np_shape" not in graph["attrs"]
    assert node(graph, "net_conv0_weight")["attrs"]["__shape__"] == "(4, 0, 3, 3)"
    assert first_magic(tmp_path / "model-0000.params") == 0xF993FAC9


def test_start_states_are_converted_and_reshape_is_not(tmp_path):
    layers = [
        ("_zeros", "start", [], {"shape": "(4L, 0L, 5L)"}),
        ("Reshape", "flat", ["start"], {"shape": (0, -1)}),
    ]
    graph = exported_graph(ci.load(write_model(tmp_path, layers)).apply("np-shape", on=True), tmp_path / "out")
    assert node(graph, "start")["attrs"]["shape"] == "(4, -1, 5)"
    assert node(graph, "flat")["attrs"]["shape"] == "(0, -1)"


def test_there_and_back_gives_the_same_bytes(tmp_path):
    source = entry("mxnet/fused-rnn")
    ci.load(source).apply("np-shape", on=True).apply("np-shape", on=False).export(tmp_path)
    assert (tmp_path / source.name).read_bytes() == source.read_bytes()


def test_off_gives_a_scalar_one_dimension():
    before = ci.load(entry("mxnet/v3-scalars-and-empty"))
    after = before.apply("np-shape", on=False)
    for name, tensor in before.tensors.items():
        assert after.tensors[name].shape == (tensor.shape or (1,))
        np.testing.assert_array_equal(after.array(name).ravel(), before.array(name).ravel())


@pytest.mark.parametrize(
    ("case", "target", "severity"),
    [
        ("gluon-export", "mxnet-1.9+np", "error"),
        ("gluon-export", "mxnet-2.0", "error"),
        ("gluon-export", "mxnet-2.0+gluon", "warning"),  # its loader tries again in the old semantics
        ("fused-rnn", "mxnet-2.0+gluon", "error"),  # but nothing translates the start states
        ("gluon-export", "mxnet-1.9", None),
        ("gluon-np-export", "mxnet-1.9", "error"),
        ("gluon-np-export", "mxnet-1.9+np", None),
        ("gluon-np-export", None, None),
    ],
)
def test_mismatch(case, target, severity):
    found = finding(ci.load(entry(f"mxnet/{case}")), "np-shape", target)
    assert (found and found.severity) == severity


@pytest.mark.parametrize("target", ["mxnet-1.4+np", "mxnet-1.6+gluon+np", "mxnet-2.0+module"])
def test_targets_that_nothing_loads_in(target):
    assert finding(ci.load(entry("mxnet/gluon-np-export")), "impossible-target", target).severity == "error"


def test_a_branch_cannot_run_under_np_semantics_before_2():
    ckpt = ci.load(entry("mxnet/control-flow"))
    assert finding(ckpt, "np-shape-cond", "mxnet-1.9+np").subjects == ("_cond0",)
    assert finding(ckpt, "np-shape-cond", "mxnet-2.0") is None
