import numpy as np
import pytest

import ckpt_inspector as ci
from tests.mxnet.building import exported_graph, finding, node, write_model
from tests.support import entry, judge


def test_densify_says_beforehand_how_much_the_file_grows(tmp_path):
    ckpt = ci.load(entry("mxnet/v2-sparse-arrays"))
    after = ckpt.apply("densify")
    grown = after.table()["nbytes"].sum() - ckpt.table()["nbytes"].sum()
    assert f"by {abs(grown)} B" in ckpt.forecast("densify")
    sparse = ci.load(entry("mxnet/sparse-linear"))
    assert finding(sparse, "sparse-storage", "mxnet-1.9+gluon").fixes[0].note == sparse.forecast("densify") != ""


def test_densify_changes_weights_inputs_and_operators(tmp_path):
    before = ci.load(entry("mxnet/sparse-factorization-machine"))
    graph = exported_graph(before.apply("densify"), tmp_path)
    assert {node(graph, name)["attrs"]["__storage_type__"] for name in ("data", "v", "w")} == {"0"}
    total = node(graph, "_square_sum0")
    assert (total["op"], total["attrs"]) == ("sum", {"axis": "1", "keepdims": "True"})
    square = graph["nodes"][total["inputs"][0][0]]
    assert (square["op"], graph["nodes"][square["inputs"][0][0]]["name"]) == ("square", "v")
    after = ci.load(tmp_path)
    assert set(after.table()["stype"]) == {"default"}
    np.testing.assert_array_equal(after.array("v"), before.array("v"))


def test_densify_refuses_an_operator_with_no_dense_form(tmp_path):
    path = write_model(tmp_path, [("null", "w", [], {"__storage_type__": 1}), ("_sparse_retain", "r", ["w", "rows"])])
    assert finding(ci.load(path), "sparse-storage", "mxnet-1.9+gluon").fixes == ()
    with pytest.raises(ci.CheckpointError, match="_sparse_retain"):
        ci.load(path).apply("densify")


def test_sparsify_makes_file_and_graph_agree(tmp_path):
    before = ci.load(entry("mxnet/sparse-linear")).apply("densify")
    graph = exported_graph(before.apply("sparsify", names=["weight"], stype="csr"), tmp_path)
    assert node(graph, "weight")["attrs"]["__storage_type__"] == "2"
    assert ci.load(tmp_path).tensors["weight"].stype == "csr"
    np.testing.assert_array_equal(ci.load(tmp_path).array("weight"), before.array("weight"))


@pytest.mark.parametrize(
    ("case", "options", "message"),
    [
        ("sparse-linear", {"names": ["bias"], "stype": "csr"}, "two dimensions"),
        ("v3-scalars-and-empty", {"names": ["matrix"]}, "np-shape"),
        ("sparse-linear", {}, "say which"),
    ],
)
def test_sparsify_refuses(case, options, message):
    with pytest.raises(ci.CheckpointError, match=message):
        ci.load(entry(f"mxnet/{case}")).apply("sparsify", **options)


@pytest.mark.judge
@pytest.mark.parametrize("case", ["mxnet/npz-sparse", "mxnet/npz-dtypes"])
def test_mxnet_2_loads_the_zip_that_we_write(case, tmp_path):
    from tests.support import run_in

    ci.load(entry(case)).export(tmp_path)
    compare = (
        "import sys, mxnet as mx\n"
        "a, b = map(mx.nd.load, sys.argv[1:])\n"
        "assert sorted(a) == sorted(b)\n"
        "for k in a: assert (a[k].stype, a[k].shape, a[k].asnumpy().tobytes()) == "
        "(b[k].stype, b[k].shape, b[k].asnumpy().tobytes()), k\n"
        "print(len(a))"
    )
    assert int(run_in("mx20", "-c", compare, entry(case), tmp_path / "arrays.params")) == len(ci.load(tmp_path).table())


@pytest.mark.judge
def test_mxnet_runs_a_model_that_was_densified_and_sparsified_again(tmp_path):
    case = "mxnet/sparse-linear"
    ci.load(entry(case)).apply("densify").apply("sparsify", names=["weight"]).export(tmp_path)
    assert "PASS" in judge("mx19", "mxnet_forward.py", case, tmp_path, "--loader", "module", "--epoch", "1")


@pytest.mark.parametrize("case", ["sparse-linear", "gluon-export", "v2-sparse-arrays", "v2-nameless-list"])
def test_a_conversion_to_params_keeps_tags_sparse_storage_and_lists(case, tmp_path):
    ckpt = ci.load(entry(f"mxnet/{case}"))
    report = ckpt.export(tmp_path / "m.params")
    assert {loss.kind for loss in report.lost} <= {"graph"}
    assert report.files[0].read_bytes() == entry(f"mxnet/{case}").with_name(ckpt.name).read_bytes()
