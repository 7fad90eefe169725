"""Pasted errors of the graph executor, as TVM 0.8 raised them."""

import shutil

import pytest

import ckpt_inspector as ci
from tests.support import FIXTURES, entry

SIZE = "Check failed: from_size == to_size (12 vs. 24) : TVMArrayCopyFromTo: The size must exactly match"


@pytest.fixture
def ckpt():
    return ci.load(entry("tvm/graph-executor"))


@pytest.mark.parametrize(
    ("error", "code", "call"),
    [
        ("RuntimeError: Could not find 'x' in graph's inputs", "executor-input", "set_input("),
        ("ValueError: array shape do not match the shape of NDArray (1, 4) vs (1, 3)", "executor-input", "set_input("),
        ("ModuleNotFoundError: No module named 'tvm.relay'", "removed-executor", "tvm.runtime.load_param_dict"),
        (SIZE, "executor-input", "set_input("),
        (
            "Check failed: static_cast<size_t>(index) < outputs_.size() (3 vs. 1) :",
            "executor-output",
            "get_num_outputs",
        ),
        ("TypeError: string argument without an encoding", "path-for-content", "'rb').read()"),
        (
            "TVMError: Check failed: ch == '{' (97 vs. {) : Error at Line 0, around ^`.json`, Expect '{' but get 'a'",
            "path-for-content",
            "graph_executor.create(open(",
        ),
    ],
)
def test_a_fault_of_the_call_is_answered_with_the_right_call(ckpt, error, code, call):
    first = ckpt.diagnose(error=error)[0]
    assert (first.code, first.severity, first.explains_error) == (code, "warning", True)
    assert call in first.snippet


def test_a_kernel_that_the_library_lacks_is_traced_to_its_node(ckpt):
    node = next(node for node in ckpt.graph.nodes if node.kind == "operator")
    first = ckpt.diagnose(error=f"no such function in module: {node.attrs['func_name']}")[0]
    assert (first.code, first.subjects[0]) == ("other-library", node.name)


def test_parameters_of_another_type_are_cast_to_the_graphs(tmp_path):
    weights = shutil.copy(FIXTURES / "tvm/graph-executor/model.params", tmp_path)
    ci.load(weights).apply("cast", dtype="float16").export(tmp_path / "half")
    half = ci.load(shutil.copy(FIXTURES / "tvm/graph-executor/model.json", tmp_path / "half"))
    first = half.diagnose(error=SIZE)[0]
    assert (first.code, first.explains_error) == ("graph-mismatch", True)
    assert not [finding for finding in half.apply(first.fixes[0]).diagnose() if finding.severity == "error"]


def test_each_framework_is_told_of_the_others_files(ckpt):
    mxnet = ci.load(entry("mxnet/gluon-export"))
    as_graph = mxnet.diagnose(error="Check failed: bitmask == 1 | 2 | 4 | 8 (0 vs. 15) : invalid format")[0]
    as_arrays = ckpt.diagnose(error="Check failed: header == kMXAPINDArrayListMagic: Invalid NDArray file format")[0]
    assert as_graph.code == as_arrays.code == "wrong-framework"
