"""Recurrent weights as one vector, by layer and by gate."""

from itertools import permutations, product
from pathlib import Path

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import FixRefusedError
from tests.mxnet.building import finding, write_model, write_params
from tests.support import run_in

GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


def vector(mode, layers, directions):
    """For 5 features and a state of 4."""
    columns = 5 + (layers - 1) * 4 * directions + layers * (4 + 2)
    return np.random.default_rng(0).uniform(-0.5, 0.5, GATES[mode] * 4 * directions * columns).astype("f4")


def repacked(folder, layout, mode="lstm", layers=2, directions=2, prefix="enc_"):
    write_params(folder / "m.params", {f"{prefix}parameters": vector(mode, layers, directions)})
    sizes = {"mode": mode, "hidden_size": 4, "layers": layers, "bidirectional": directions == 2}
    return ci.load(folder / "m.params").apply("repack-rnn", layout=layout, **sizes)


def fused_graph(folder, arrays, **settings):
    settings = {"mode": "lstm", "state_size": 4, "num_layers": 2, "bidirectional": True} | settings
    layers = [("RNN", "enc", ["data", "enc_parameters", "state", "cell"], settings)]
    return ci.load(write_model(folder, layers, {f"arg:{name}": array for name, array in arrays.items()}))


def arrays_of(ckpt):
    return {name: ckpt.array(name) for name in ckpt.tensors}


@pytest.mark.parametrize(("first", "second"), list(permutations(["gates", "layers", "gluon-1"], 2)))
def test_any_way_round_gives_the_vector_back(tmp_path, first, second):
    ckpt = repacked(tmp_path, first).apply("repack-rnn", layout=second).apply("repack-rnn", layout="gluon-2")
    assert list(ckpt.tensors) == ["enc_rnn_param"]
    assert np.array_equal(ckpt.array("enc_rnn_param"), vector("lstm", 2, 2))


def test_gates_beside_a_fused_graph_fail_and_are_repaired_with_no_loss(tmp_path):
    ckpt = fused_graph(tmp_path, arrays_of(repacked(tmp_path, "gates")))
    assert [f.code for f in ckpt.diagnose("mxnet-1.9+module") if f.severity != "info"] == ["rnn-layout"]
    assert ckpt.diagnose(error="RuntimeError: enc_parameters is not presented")[0].code == "rnn-layout"
    report = ckpt.repair("mxnet-1.9+module").export(tmp_path / "out")
    assert not report.losses
    assert np.array_equal(ci.load(tmp_path / "out").array("enc_parameters"), vector("lstm", 2, 2))


@pytest.mark.parametrize("settings", [{"mode": "gru"}, {"num_layers": 1}, {"state_size": 8}, {"bidirectional": False}])
def test_a_stack_of_other_sizes_is_not_packed(tmp_path, settings):
    ckpt = fused_graph(tmp_path, arrays_of(repacked(tmp_path, "gates")), **settings)
    assert not finding(ckpt, "rnn-layout")
    assert finding(ckpt, "missing-parameters").severity == "error"


def test_a_stack_that_lacks_a_gate_is_not_packed(tmp_path):
    arrays = arrays_of(repacked(tmp_path, "gates"))
    del arrays["enc_r1_h2h_f_bias"]
    assert not finding(fused_graph(tmp_path, arrays), "rnn-layout")


def test_a_vector_is_cut_again_for_load_rnn_checkpoint(tmp_path):
    ckpt = fused_graph(tmp_path, {"enc_parameters": vector("lstm", 2, 2)})
    assert not finding(ckpt, "rnn-layout")
    cured = ckpt.apply(ckpt.diagnose(error="KeyError: 'enc_l0_i2h_i_weight'")[0].fixes[0])
    assert np.array_equal(cured.array("enc_l0_i2h_f_weight").ravel(), vector("lstm", 2, 2)[20:40])


def test_gluon_2_is_given_the_vector_that_it_asks_for(tmp_path):
    ckpt = repacked(tmp_path, "gluon-1", prefix="lstm.")
    first = ckpt.diagnose(error="AssertionError: Parameter 'lstm.rnn_param' is missing in 'file: m.params'")[0]
    assert list(ckpt.apply(first.fixes[0]).tensors) == ["lstm.rnn_param"]


def test_sizes_that_do_not_fill_the_vector_are_refused(tmp_path):
    ckpt = repacked(tmp_path, "fused")
    with pytest.raises(FixRefusedError):
        ckpt.apply("repack-rnn", layout="gates", mode="lstm", hidden_size=7)


@pytest.mark.judge
def test_mxnet_computes_the_same_from_every_layout(tmp_path):
    cases = list(product(GATES, (1, 3), (1, 2)))
    for case, layout in product(cases, ("fused", "gates", "layers", "gluon-1")):
        repacked(tmp_path, layout, *case, prefix="0.").export(tmp_path / "out" / "-".join(map(str, case)) / layout)
    assert len(run_in("mx19", Path(__file__).with_name("real_rnn.py"), tmp_path / "out").split()) == len(cases)
