"""`cut-graph`, and `cast` where it reaches into a graph."""

import pytest

import ckpt_inspector as ci
from tests.mxnet.building import write_model
from tests.support import FIXTURES, entry, run_in


def test_an_mxnet_cut_drops_what_nothing_needs(tmp_path):
    cut = ci.load(entry("mxnet/legacy-module")).apply("cut-graph", outputs=["relu1_output", "conv1"])
    assert "fc1_weight" in cut.export(tmp_path).losses[1]
    after = ci.load(tmp_path)
    assert [after.graph.nodes[edge.node].name for edge in after.graph.outputs] == ["relu1", "conv1"]
    assert set(after.states()["parameter_name"]) == {"conv1_weight", "conv1_bias", "bn1_gamma", "bn1_beta"}
    assert [f.code for f in after.diagnose("mxnet-1.9+gluon") if f.severity != "info"] == []


def test_nodes_of_one_name_are_told_apart(tmp_path):
    ckpt = ci.load(
        write_model(tmp_path, [("relu", "fwd", ["data"]), ("tanh", "fwd", ["fwd"]), ("exp", "out", ["fwd"])])
    )
    with pytest.raises(ci.CheckpointError, match="2 nodes are called 'fwd'"):
        ckpt.apply("cut-graph", outputs=["fwd"])
    assert ckpt.apply("cut-graph", outputs=["fwd#2"]).graph.nodes[-1].op == "tanh"


@pytest.mark.parametrize("case", ["frozen_pb", "tf1_adam_ema"])
def test_a_tensorflow_cut(case):
    cut = ci.load(entry(f"tensorflow/{case}")).apply("cut-graph", outputs=["net/fc1/BiasAdd"])
    assert {name for name, tensor in cut.tensors.items() if tensor.stored} == {"net/fc1/kernel", "net/fc1/bias"}
    assert "y" not in {node.name for node in cut.graph.nodes}


@pytest.mark.judge
def test_tensorflow_restores_a_cut_checkpoint(tmp_path):
    case = FIXTURES / "tensorflow/tf1_adam_ema"
    ci.load(case / "model.ckpt").apply("cut-graph", outputs=["net/fc1/BiasAdd"]).export(tmp_path)
    script = (
        "import sys, tensorflow.compat.v1 as tf\n"
        "for folder in sys.argv[1:]:\n"
        "    with tf.Session(graph=tf.Graph()) as sess:\n"
        "        tf.train.import_meta_graph(folder + '/model.ckpt.meta').restore(sess, folder + '/model.ckpt')\n"
        "        print(sess.run('net/fc1/BiasAdd:0', {'x:0': [[1] * 5]}).tolist())"
    )
    before, after = run_in("tf1", "-c", script, case, tmp_path).splitlines()
    assert before == after


@pytest.mark.judge
def test_mxnet_runs_a_cut_model_in_float64(tmp_path):
    source = entry("mxnet/gluon-no-prefixes")
    cut = ci.load(source).apply("cut-graph", outputs=["net_batchnorm0_fwd"])
    cut.apply("cast", dtype="float64").export(tmp_path)
    script = (
        "import sys, mxnet as mx\n"
        "net = mx.gluon.SymbolBlock.imports(sys.argv[1] + '/model-symbol.json', ['data'], sys.argv[1] + "
        "'/model-0000.params')\nout = net(mx.nd.ones((1, 3, 8, 8), dtype='float64')).asnumpy()\nprint(out.dtype, "
        "out.shape)"
    )
    assert run_in("mx19", "-c", script, tmp_path).strip() == "float64 (1, 4, 8, 8)"


def test_batch_norm_stays_float32_in_a_float16_model():
    cast = ci.load(entry("mxnet/gluon-no-prefixes")).apply("cast", dtype="float16")
    assert {("batchnorm" in name, tensor.dtype) for name, tensor in cast.tensors.items()} == {
        (True, "float32"),
        (False, "float16"),
    }
    assert cast.graph.nodes[1].attrs["__dtype__"] == "2"
