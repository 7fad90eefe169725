"""A model that is newer than its ONNX Runtime is lowered with the same results, or refused by name."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.helper import make_node
from onnx.helper import make_tensor_value_info as value

import ckpt_inspector as ci
from tests.modern.onnx_revisions import LOWERED, LOWERED_TO_19, REFUSED, SEQUENCE, ints, one_node
from tests.modern.test_onnx import WEIGHT, model, opened
from tests.support import run_in

IR_ERROR = "Unsupported model IR version: 10, max supported IR version: 9"


def outputs(path, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options).run(None, {"x": x})


def errors(ckpt, target, **more):
    return [finding for finding in ckpt.diagnose(target, **more) if finding.severity == "error"]


def lowered_alike(proto, x, version, folder):
    """The lowered model's path."""
    ckpt = opened(proto, folder)
    ckpt.apply("retarget-version", version=version).export(folder / "out")
    path = folder / "out" / "m.onnx"
    assert not errors(ci.load(path), f"onnxruntime-{version}")
    for old, new in zip(outputs(ckpt.path, x), outputs(path, x), strict=True):
        assert old.dtype == new.dtype
        np.testing.assert_allclose(new, old, rtol=1e-4, atol=2e-5)
    return path


@pytest.mark.parametrize("case", [*LOWERED, *LOWERED_TO_19])
def test_an_operator_is_lowered_with_the_same_results(case, tmp_path):
    proto, x = (LOWERED | LOWERED_TO_19)[case]
    path = lowered_alike(proto, x, "1.10" if case in LOWERED else "1.15", tmp_path)
    assert (onnx.load(path).ir_version, onnx.load(path).opset_import[0].version) in ((8, 15), (9, 19), (9, 18))
    assert all(each.name != "value_ints" for node in onnx.load(path).graph.node for each in node.attribute)


@pytest.mark.parametrize("named", REFUSED)
def test_what_has_no_older_form_is_named(named, tmp_path):
    ckpt = opened(REFUSED[named][0], tmp_path)
    (finding,) = [each for each in errors(ckpt, "onnxruntime-1.10") if each.code == "older-runtime"]
    assert named in finding.message and not finding.fixes
    with pytest.raises(ci.CheckpointError) as refusal:
        ckpt.apply("retarget-version", version="1.10")
    assert named in str(refusal.value)


def test_axes_that_a_caller_may_override_are_no_constant(tmp_path):
    proto, _ = one_node("ReduceMean", 18, SEQUENCE, ints(1))
    proto.graph.input.append(value("c0", 7, [1]))
    assert "ReduceMean with axes computed at run time" in errors(opened(proto, tmp_path), "ort-1.13")[0].message


def test_subgraphs_and_functions_are_lowered(tmp_path):
    def branch(*nodes):
        return helper.make_graph(nodes, "branch", [], [value("r", 1, None)])

    gelu = make_node("Gelu", ["a"], ["b"])
    gelu.attribute.append(helper.make_attribute_ref("approximate", onnx.AttributeProto.STRING))
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("mine", 1)]
    default = [helper.make_attribute("approximate", "tanh")]
    function = helper.make_function("mine", "Act", ["a"], ["b"], [gelu], opsets[:1], attribute_protos=default)
    branches = {
        "then_branch": branch(
            make_node("Act", ["x"], ["h"], domain="mine"), make_node("ReduceMax", ["h", "axes"], ["r"])
        ),
        "else_branch": branch(make_node("ReduceMin", ["x", "axes"], ["r"])),
    }
    constants = [numpy_helper.from_array(ints(1), "axes"), numpy_helper.from_array(np.array(True), "flag")]
    nodes = [make_node("If", ["flag"], ["y"], **branches)]
    graph = helper.make_graph(nodes, "g", [value("x", 1, SEQUENCE.shape)], [value("y", 1, None)], constants)
    proto = helper.make_model(graph, opset_imports=opsets, functions=[function], ir_version=10)
    assert ci.load(lowered_alike(proto, SEQUENCE, "1.12", tmp_path)).table()["name"].tolist() == ["flag"]


def test_external_data_is_carried_and_its_constants_are_read(tmp_path):
    proto = model(make_node("MatMul", ["x", "w"], ["h"]), make_node("ReduceMean", ["h", "axes"], ["y"]), opset=18)
    proto.graph.initializer.append(numpy_helper.from_array(ints(1), "axes"))
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    report = ci.load(tmp_path / "m.onnx").repair("onnxruntime-1.13").export(tmp_path / "out")
    assert not report.losses and (tmp_path / "out/m.data").read_bytes() == (tmp_path / "m.data").read_bytes()
    x = np.ones((2, 64), "f4")
    np.testing.assert_array_equal(outputs(tmp_path / "out/m.onnx", x), [(x @ WEIGHT).mean(1, keepdims=True)])


def test_initializers_that_are_declared_too_keep_their_values(tmp_path):
    """As PyTorch writes them. Inference then took the Slice to cut nothing off."""
    proto = model(
        make_node("Slice", ["x", "from", "to", "axes"], ["h"]), make_node("MatMul", ["h", "w"], ["y"]), x=(2, 70)
    )
    for name, number in (("from", 0), ("to", 64), ("axes", 1)):
        proto.graph.initializer.append(numpy_helper.from_array(ints(number), name))
        proto.graph.value_info.append(value(name, 7, [1]))
    assert opened(proto, tmp_path).verdicts()["verdict"].tolist() == ["loads"]


def test_an_unused_domain_counts_and_is_dropped(tmp_path):
    (proto := model()).opset_import.add(domain="ai.onnx.ml", version=5)
    ckpt = opened(proto, tmp_path)
    assert "opset 5 of ai.onnx.ml" in errors(ckpt, "onnxruntime-1.17")[0].message
    assert not errors(ckpt, "onnxruntime-1.18")
    assert ckpt.repair("onnxruntime-1.17").metadata["opset_import"] == {"": 17}


def test_a_type_that_the_ir_version_lacks_is_named(tmp_path):
    (proto := model(ir_version=10)).graph.initializer.append(
        helper.make_tensor("q", onnx.TensorProto.INT4, [2], [1, 2])
    )
    assert "the type int4 (in q)" in errors(opened(proto, tmp_path), "onnxruntime-1.17")[0].message


def test_a_release_may_lack_kernels_of_an_opset_that_it_accepts(tmp_path):
    ckpt = opened(model(make_node("Identity", ["x"], ["y"]), opset=19), tmp_path)
    assert "Identity(19)" in errors(ckpt, "onnxruntime-1.15")[0].message and not errors(ckpt, "onnxruntime-1.16")
    cause = ckpt.diagnose(error="NOT_IMPLEMENTED : Could not find an implementation for Identity(19) node")[0]
    assert cause.explains_error and ckpt.apply(cause.fixes[0]).metadata["opset_import"] == {"": 18}


def test_a_pasted_error_tells_the_limits(tmp_path):
    ckpt = opened(model(ir_version=10, opset=21), tmp_path)
    cause = ckpt.diagnose(error=IR_ERROR)[0]
    assert cause.explains_error and cause.fixes[0].options == {"version": "1.15"}
    assert not errors(ckpt.apply(cause.fixes[0]), None, error=IR_ERROR)


@pytest.mark.parametrize("target", ["onnxruntime-1.9", "onnxruntime-1.15", "onnxruntime-1.99"])
def test_a_release_that_is_not_installed_is_not_said_to_load(target, tmp_path):
    assert [finding.unchecked for finding in opened(model(opset=15), tmp_path).diagnose(target)] == [True]


@pytest.mark.judge
def test_the_old_runtime_refuses_each_model_and_runs_its_repair(tmp_path):
    for number, (proto, x) in enumerate((LOWERED | LOWERED_TO_19).values()):
        (folder := tmp_path / str(number)).mkdir()
        ckpt = opened(proto, folder)
        ckpt.repair("onnxruntime-1.15").export(folder / "out")
        np.savez(folder / "io.npz", *outputs(ckpt.path, x), x=x)
    script = """
import pathlib, sys, numpy as np, onnxruntime
for folder in pathlib.Path(sys.argv[1]).iterdir():
    try:
        onnxruntime.InferenceSession(str(folder / "m.onnx"))
    except Exception:
        recorded = np.load(folder / "io.npz")
        found = onnxruntime.InferenceSession(str(folder / "out/m.onnx")).run(None, {"x": recorded["x"]})
        for k, each in enumerate(found):
            np.testing.assert_allclose(each, recorded[f"arr_{k}"], rtol=1e-4, atol=2e-4, err_msg=folder.name)
        print(folder.name)
"""
    assert len(run_in("ort-old", "-c", script, tmp_path).split()) == len(LOWERED | LOWERED_TO_19)
