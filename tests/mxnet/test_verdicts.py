"""The verdicts that the real releases bore out, kept without them."""

import json

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.editing.repairing import usual_verdicts, verdict_on
from tests.mxnet.building import exported_graph, finding, node, write_model
from tests.support import entry

DENSE = [("FullyConnected", "fc", ["data", "w"], {"num_hidden": 2, "no_bias": True})]
WEIGHTS = {"arg:w": (2, 3)}


def test_the_usual_targets_of_a_model():
    table = ci.load(entry("mxnet/gluon-export")).verdicts()
    assert list(zip(table["target"], table["verdict"], table["repairable"], strict=True)) == [
        ("mxnet-1.4+module", "fails", True),
        ("mxnet-1.9+module", "loads", False),
        ("mxnet-1.9+gluon", "loads", False),
        ("mxnet-1.9+gluon+np", "fails", True),
        ("mxnet-2.0+gluon", "loads", False),
    ]


@pytest.mark.parametrize(
    ("case", "target", "word", "reason"),
    [
        ("gluon-export", "mxnet-1.8", "unchecked", "not on record"),
        ("gluon-save-parameters", "mxnet-1.9", "loads", ""),
        ("gluon-save-parameters", "mxnet-1.9+gluon", "unchecked", "no graph"),
        ("control-flow", "mxnet-1.9+gluon", "loads", ""),
        ("control-flow", "mxnet-1.9+module", "unchecked", "_cond"),
        ("quantized", "mxnet-1.9+module", "unchecked", "depends on the build"),
        ("npz-bfloat16", "mxnet-2.0", "fails", "bfloat16"),
        ("gluon-export", "numpy", "fails", "np.load"),
    ],
)
def test_what_a_case_earns(case, target, word, reason):
    verdict = verdict_on(state_of(ci.load(entry(f"mxnet/{case}"))), target)
    assert verdict.verdict == word and reason in verdict.reason


@pytest.mark.parametrize(("op", "settings"), [("Custom", {"op_type": "mine"}), ("my_library_op", {})])
def test_an_operator_from_elsewhere_is_unchecked(op, settings, tmp_path):
    ckpt = ci.load(write_model(tmp_path, [*DENSE, (op, "last", ["fc"], settings)], WEIGHTS))
    assert set(ckpt.verdicts()["verdict"]) == {"unchecked", "fails"}  # the records do not suit npx.set_np()
    assert verdict_on(state_of(ckpt), "mxnet-1.9").verdict == "unchecked"


@pytest.mark.parametrize(
    ("old", "new", "encoding", "cause"),
    [
        ("", "", "utf-8-sig", "byte order mark"),
        ("", "", "utf-16", "UTF-16"),
        ('"fc"', r'"f\u00e9"', "utf-8", r"escape \u"),
        ('"heads"', '"author": "me", "heads"', "utf-8", "'author'"),
        ('"name": "fc"', '"name": "fc", "note": ""', "utf-8", "'note' in a node"),
        ('"2"', "2", "utf-8", "not in quotes"),
        ('"arg_nodes": [0, 1]', '"arg_nodes": [2]', "utf-8", "arg_nodes"),
        ('"2"', '"np.int64(2)"', "utf-8", "num_hidden=np.int64(2)"),
    ],
)
def test_json_that_only_mxnet_refuses(old, new, encoding, cause, tmp_path):
    path = write_model(tmp_path, DENSE, WEIGHTS)
    assert verdict_on(state_of(ci.load(path)), "mxnet-1.9").verdict == "loads"
    path.write_text(path.read_text().replace(old, new), encoding=encoding)
    verdict = verdict_on(state_of(ci.load(path)), "mxnet-1.9")
    assert verdict.verdict == "fails" and cause in verdict.reason


def test_a_fenced_graph_is_not_called_cut_short(tmp_path):
    path = write_model(tmp_path, DENSE, WEIGHTS)
    path.write_text(f"```json\n{path.read_text()}\n```\n")
    message = ci.load(tmp_path / "model-0000.params").diagnose()[0].message
    assert path.name in message and "cut short" not in message


def test_anchors_keep_their_meaning_across_1_5(tmp_path):
    layers = [*DENSE, ("_contrib_MultiBoxPrior", "anchors", ["image"], {"ratios": (0.5, 2)})]
    old = ci.load(write_model(tmp_path, layers, WEIGHTS, ["fc", "anchors"], version=10401))
    assert [verdict_on(state_of(old), f"mxnet-{release}+module").verdict for release in ("1.4", "1.9")] == [
        "loads",
        "fails",
    ]
    graph = exported_graph(old.repair("mxnet-1.9+module"), tmp_path / "out")
    assert node(graph, "anchors")["attrs"]["ratios"] == "(1, 2)"
    new = ci.load(write_model(tmp_path, layers, WEIGHTS, ["fc", "anchors"]))
    assert finding(new, "changed-operator", "mxnet-1.4+module").fixes == ()


def test_a_plain_array_is_numpys(tmp_path):
    np.save(tmp_path / "a.npy", np.ones(3, ">f4"))
    ckpt = ci.load(tmp_path / "a.npy")
    assert (ckpt.format, ckpt.summary()["Format"], ckpt.diagnose()) == ("mxnet", "NumPy array", [])
    assert "MXNet" not in json.dumps(ckpt.summary())
    assert [verdict[:2] for verdict in usual_verdicts(state_of(ckpt))] == [("numpy", "loads")]
    assert "big-endian" in verdict_on(state_of(ckpt), "mxnet-2.0").reason
