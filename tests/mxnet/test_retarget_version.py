import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import FixRefusedError, OptionError
from tests.support import entry, run_in

MODELS = Path(__file__).with_name("real_models.py")
INT32 = {"__dtype__": "4"}


def chain(folder, *calls, data=None, version=10901):
    """A graph alone, in which each (op, settings) feeds the next."""
    nodes = [{"op": "null", "name": "data", "attrs": data or {}, "inputs": []}]
    nodes += [{"op": op, "name": f"n{i}", "attrs": attrs, "inputs": [[i, 0, 0]]} for i, (op, attrs) in enumerate(calls)]
    attrs = {"mxnet_version": ["int", version]} | ({"is_np_shape": ["int", 1]} if version >= 20000 else {})
    graph = {"nodes": nodes, "arg_nodes": [0], "heads": [[len(calls), 0, 0]], "attrs": attrs}
    (folder / "net-symbol.json").write_text(json.dumps(graph))
    return ci.load(folder / "net-symbol.json")


def exported(ckpt, folder):
    ckpt.export(folder / "out")
    return json.loads(next((folder / "out").glob("*.json")).read_text())


def errors(ckpt, target):
    return [finding for finding in ckpt.diagnose(target) if finding.severity == "error"]


@pytest.mark.parametrize(
    ("version", "before", "after"),
    [
        ("1.4", ("Pooling", {"kernel": "[2,2]", "layout": "NCHW", "output_size": "None"}), {"kernel": "[2,2]"}),
        ("1.4", ("Dropout", {"cudnn_off": "True", "axes": "None", "__x__": "1"}), {"__x__": "1"}),
        ("1.4", ("softmax", {"use_length": "False", "dtype": "None"}), {}),
        ("1.4", ("_contrib_BilinearResize2D", {"height": "4", "mode": "size"}), {"height": "4", "width": "1"}),
        ("1.5", ("Pooling", {"layout": "NCHW"}), {}),
        ("1.6", ("_mul_scalar", {"scalar": "0.5", "is_int": "False"}), {"scalar": "0.5"}),
        ("1.9", ("Pooling", {"global_pool": "1", "output_size": "[1,1]"}), {"global_pool": "1"}),
    ],
)
def test_idle_settings_go(tmp_path, version, before, after):
    node = exported(chain(tmp_path, before).apply("retarget-version", version=version), tmp_path)["nodes"][-1]
    assert (node["op"], node.get("attrs", {})) == (before[0], after)


@pytest.mark.parametrize(
    ("version", "before", "after"),
    [
        ("1.4", ("_npx_reshape", {"newshape": "(-2, -5, -4)"}), ("Reshape", {"shape": "(0, -3, -2)"})),
        ("1.4", ("_npi_sum", {"axis": "[1]", "dtype": "None"}), ("sum", {"axis": "[1]"})),
        ("1.4", ("_npi_transpose", {"axes": "[0,-1,1]"}), ("transpose", {"axes": "(0, 2, 1)"})),
        ("1.9", ("_npi_sum", {"axis": "[1]"}), ("_np_sum", {"axis": "[1]"})),
        ("2.0", ("_npi_concatenate", {"num_args": "1", "axis": "2"}), ("Concat", {"num_args": "1", "dim": "2"})),
        ("2.0", ("Pooling_v1", {"kernel": "(2, 2)"}), ("Pooling", {"kernel": "(2, 2)"})),
    ],
)
def test_operators_give_way_to_their_twins(tmp_path, version, before, after):
    node = exported(chain(tmp_path, before).repair(f"mxnet-{version}"), tmp_path)["nodes"][-1]
    assert (node["op"], node["attrs"]) == after


@pytest.mark.parametrize(
    ("version", "call", "data", "named"),
    [
        ("1.4", ("Pooling", {"layout": "NHWC"}), None, "layout=NHWC"),
        ("1.4", ("LeakyReLU", {"act_type": "gelu"}), None, "gelu"),
        ("1.4", ("_npi_true_divide_scalar", {"scalar": "2"}), INT32, "_npi_true_divide_scalar"),
        ("1.4", ("_npi_sum", {"axis": "[]"}), None, "_npi_sum"),
        ("1.4", ("relu", {}), {"__dtype__": "7"}, "bool"),
        ("1.6", ("_contrib_BilinearResize2D", {"align_corners": "False"}), None, "align_corners"),
        ("1.9", ("Pooling", {"output_size": "(2, 2)"}), None, "output_size"),
        ("2.0", ("Pooling_v1", {"kernel": "(3, 3)", "pad": "(1, 1)"}), None, "Pooling_v1"),
    ],
)
def test_what_would_change_a_result_is_refused_and_not_offered(tmp_path, version, call, data, named):
    ckpt = chain(tmp_path, call, data=data)
    (finding,) = errors(ckpt, f"mxnet-{version}")
    assert named in finding.message
    assert not finding.fixes
    with pytest.raises(FixRefusedError, match=named):
        ckpt.apply("retarget-version", version=version)


def test_a_refusal_lists_everything(tmp_path):
    ckpt = chain(tmp_path, ("Activation", {"act_type": "mish"}), ("erfinv", {}), ("softmax", {"use_length": "1"}))
    with pytest.raises(FixRefusedError, match=r"mish.*erfinv.*use_length"):
        ckpt.apply("retarget-version", version="1.4")


def test_a_scalar_that_gains_an_axis_needs_np_shape(tmp_path):
    ckpt = chain(tmp_path, ("_npi_sum", {}), ("expand_dims", {"axis": "0"}), version=20000)
    with pytest.raises(FixRefusedError, match="expand_dims of a scalar"):
        ckpt.apply("retarget-version", version="1.9", np_shape=False)


def test_what_the_loader_did_for_an_old_graph_is_written_out(tmp_path):
    ckpt = chain(tmp_path, ("argmax", {"axis": "-1", "ctx_group": "a"}), data={"lr_mult": "2"}, version=903)
    assert errors(ckpt, "mxnet-1.6") == []
    graph = exported(ckpt.apply("retarget-version", version="1.6"), tmp_path)
    assert [node["attrs"] for node in graph["nodes"]] == [{"__lr_mult__": "2"}, {"__ctx_group__": "a"}]
    assert graph["attrs"]["mxnet_version"] == ["int", 10600]


def test_a_foreign_operator_is_a_warning(tmp_path):
    found = {finding.code: finding.severity for finding in chain(tmp_path, ("my_gemm", {})).diagnose("mxnet-1.9")}
    assert found["unchecked-operator"] == "warning"
    assert "error" not in found.values()


@pytest.mark.parametrize("version", ["0.9", "3", "1.10", "latest"])
def test_an_unknown_version_is_refused(tmp_path, version):
    with pytest.raises(OptionError, match="must be a release"):
        chain(tmp_path, ("relu", {})).apply("retarget-version", version=version)


@pytest.mark.parametrize("case", ["gluon-export", "npz-gluon-export", "npz-sparse", "legacy-param-graph"])
@pytest.mark.parametrize("version", ["1.4", "1.9", "2.0"])
def test_values_stay_and_a_second_run_changes_nothing(tmp_path, case, version):
    source = ci.load(entry(f"mxnet/{case}"))
    once = source.apply("retarget-version", version=version)
    assert list(once.apply("retarget-version", version=version).recipe) == list(once.recipe)
    once.export(tmp_path / "out")
    reopened = ci.load(tmp_path / "out")
    assert list(reopened.table()["stype"]) == list(source.table()["stype"])
    for name in source.table().query("stored")["name"]:
        np.testing.assert_array_equal(reopened.array(name), source.array(name))
    assert {finding.code for finding in errors(reopened, f"mxnet-{version}")} <= {"np-shape"}


@pytest.mark.parametrize(
    ("case", "error", "code"),
    [
        ("gluon-export", "Cannot find argument 'align_corners', Possible Arguments:", "unknown-setting"),
        ("npz-sparse", "Check failed: header == kMXAPINDArrayListMagic: Invalid NDArray file format", "newer-layout"),
    ],
)
def test_a_pasted_error_leads_to_the_fix(case, error, code):
    first = ci.load(entry(f"mxnet/{case}")).diagnose(error=error)[0]
    assert (first.code, [fix.id for fix in first.fixes]) == (code, ["retarget-version"])


@pytest.mark.judge
@pytest.mark.parametrize("writer", ["mx19", "mx20"])
def test_real_releases_compute_the_same(tmp_path, writer):
    run_in(writer, MODELS, "make", tmp_path)
    models = sorted(path.stem for path in tmp_path.glob("*.npz"))
    for env, flags in [("mx14", ""), ("mx16", ""), ("mx19", "+np"), ("mx20", "+np")]:
        (tmp_path / env).mkdir()
        for name in models:
            ci.load(tmp_path / name).repair(f"mxnet-{env[2]}.{env[3]}+gluon{flags}").export(tmp_path / env / name)
            shutil.copy(tmp_path / f"{name}.npz", tmp_path / env)
        assert run_in(env, MODELS, "check", tmp_path / env, flags.lstrip("+")).split() == models
