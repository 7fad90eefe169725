import pytest

import ckpt_inspector as ci
from tests.mxnet.building import exported_graph, finding, write_model
from tests.support import entry, run_in

HEADS = [
    ("SoftmaxOutput", {"multi_output": True, "use_ignore": True}, ["softmax"]),
    ("SoftmaxOutput", {"preserve_shape": "1"}, ["softmax"]),
    ("SoftmaxOutput", {}, ["Flatten", "softmax", "reshape_like"]),
    ("LogisticRegressionOutput", {"grad_scale": 2}, ["sigmoid"]),
    ("MAERegressionOutput", {}, ["_copy"]),
]


def operators(graph):
    return [node["op"] for node in graph["nodes"] if node["op"] != "null"]


@pytest.mark.parametrize(("op", "settings", "replacement"), HEADS)
def test_inference_forms(op, settings, replacement, tmp_path):
    path = write_model(
        tmp_path, [("Reshape", "flat", ["y"], {"shape": (0, -1)}), (op, "out", ["data", "flat"], settings)]
    )
    graph = exported_graph(ci.load(path).apply("strip-training-head"), tmp_path / "out")
    assert operators(graph) == replacement
    assert ci.load(tmp_path / "out").graph.inputs == ("data",)
    assert graph["nodes"][graph["heads"][0][0]]["name"] == "out"


def test_the_implied_statistics_of_an_old_graph_stay():
    before = ci.load(entry("mxnet/legacy-param-graph"))
    assert finding(before, "training-head", "mxnet-1.9+gluon").severity == "error"
    after = before.repair("mxnet-1.9+gluon")
    assert list(after.tensors) == list(before.tensors)


def test_an_output_that_needs_a_label_goes_only_when_asked(tmp_path):
    layers = [("relu", "scores", ["data"]), ("elemwise_sub", "gap", ["scores", "label"]), ("MakeLoss", "loss", ["gap"])]
    ckpt = ci.load(write_model(tmp_path, layers, heads=["loss", "scores"]))
    with pytest.raises(ci.CheckpointError, match="drop_loss_outputs"):
        ckpt.apply("strip-training-head")
    (fix,) = finding(ckpt, "training-head").fixes
    assert fix.safety == "lossy"
    assert operators(exported_graph(ckpt.apply(fix), tmp_path / "out")) == ["relu"]


@pytest.mark.judge
def test_mxnet_computes_the_same_without_the_heads(tmp_path):
    layers = [(op, f"out{n}", ["data", f"label{n}"], settings) for n, (op, settings, _) in enumerate(HEADS)]
    path = write_model(tmp_path, layers, heads=[layer[1] for layer in layers])
    ci.load(path).apply("strip-training-head").export(tmp_path / "out")
    compare = (
        "import sys, mxnet as mx, numpy as np\n"
        "x = mx.nd.array(np.random.RandomState(0).randn(2, 3, 4))\n"
        "def run(path):\n"
        "    return mx.sym.load(path).simple_bind(mx.cpu(), data=x.shape).forward(data=x)\n"
        "pairs = list(zip(*map(run, sys.argv[1:])))\n"
        "for a, b in pairs: np.testing.assert_allclose(a.asnumpy(), b.asnumpy(), atol=1e-6)\n"
        "print(len(pairs))"
    )
    assert int(run_in("mx19", "-c", compare, path, tmp_path / "out" / path.name)) == len(HEADS)
