"""What stands in the way of ONNX is reported first, so PyTorch source must not add operators to that list."""

import ast

import pytest

from ckpt_inspector.torch_source.operators import all_writers
from tests.support import ROOT

defs = pytest.importorskip("onnx.defs")

EMITTING = {"op", "ops", "with_number", "add", "OnnxNode"}


@pytest.mark.parametrize("folder", ["formats/mxnet", "formats/tensorflow/lowering", "translation"])
def test_every_operator_that_a_lowering_names_has_a_writer(folder):
    trees = (ast.parse(file.read_bytes()) for file in (ROOT / "ckpt_inspector" / folder).rglob("*.py"))
    calls = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args)
    firsts = (call.args[0] for call in calls if ast.unparse(call.func).rpartition(".")[2] in EMITTING)
    names = {node.value for first in firsts for node in ast.walk(first) if isinstance(node, ast.Constant)}
    emitted = names & {schema.name for schema in defs.get_all_schemas()}
    assert "Reshape" in emitted
    assert sorted(emitted - all_writers().keys()) == []
