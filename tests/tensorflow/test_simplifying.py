"""A lowered graph has the layers that a person would have written, and gives the same numbers."""

import numpy as np
import pytest

from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.formats.tensorflow.lowering.graph import lower
from ckpt_inspector.formats.tensorflow.schema import PROTO
from ckpt_inspector.translation.model import needed
from tests.tensorflow.operator_cases import layouts, read_record
from tests.tensorflow.test_lowerings import session_of

RECORDS = read_record("layouts")


class Unreadable(MemorySource):
    def fill(self, offset, buffer):
        raise AssertionError("a weight was read")


def lowered(case, source=MemorySource):
    """With open image sizes, and the stored arrays as weights. The arrays to feed come with it."""
    meta = PROTO.parse("MetaGraphDef", b"", "case")
    meta.graph_def.MergeFromString(bytes.fromhex(RECORDS[repr(case)]["graph"]))
    meta.saver_def.SetInParent()
    weights, inputs, feeds = {}, {}, {}
    for name, (leaf, array) in case.seeded().items():
        if leaf.stored:
            weights[name] = Tensor(name=name, shape=leaf.shape, dtype=leaf.dtype, data=source(name, array.tobytes()))
        else:
            inputs[name] = tuple(None if axis in leaf.open else size for axis, size in enumerate(leaf.shape))
            feeds[name] = array
    return lower("case", meta, weights, inputs, ["node"], {}), feeds


def operators(translated):
    """But for the transposes of matrices, such as a table of pads."""
    nodes, _ = needed(translated.builder.nodes, {"node"})
    return [node.op for node in nodes if node.op != "Identity" and len(node.attributes.get("perm", ())) != 2]


@pytest.mark.parametrize("name", layouts.LAYERS)
def test_layers_take_their_weights_directly_and_unread(name):
    case, expected = layouts.LAYERS[name]
    translated, _ = lowered(case, Unreadable)
    found = operators(translated)
    assert found.count("Transpose") == 2
    assert [op for op in found if op != "Transpose"] == expected.split()
    assert {weight.name for weight in translated.weights} == {
        n for n, (leaf, _) in case.seeded().items() if leaf.stored
    }


def test_no_transpose_is_left_between_two_convolutions():
    for case in layouts.CASES:
        if case.op == "Conv2D":
            assert operators(lowered(case)[0]).count("Transpose") == 2, case


def test_rearranged_weights_give_what_tensorflow_gave():
    for case in layouts.CASES:
        translated, feeds = lowered(case)
        (result,) = session_of(translated).run(None, feeds)
        wanted = RECORDS[repr(case)]["outputs"][0]["values"]
        np.testing.assert_allclose(result.ravel(), wanted, rtol=1e-5, atol=1e-5, err_msg=repr(case))
