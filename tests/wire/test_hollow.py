"""Large values stay in the file, and come back where they were."""

import numpy as np
import onnx
import pytest

from ckpt_inspector.core import limits
from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.wire.hollow import VALUE, filled, hold, hollowed, ticket_in

ROUTES = {"graph": {5: "tensor"}, "tensor": {4: VALUE, 9: VALUE, 10: VALUE}}
VALUES = np.arange(5000, dtype="<f4")
GRAPH = onnx.GraphProto(
    name="g",
    node=[onnx.helper.make_node("Elu", ["x"], [f"y{n}"], alpha=0.5) for n in range(300)],
    initializer=[
        onnx.TensorProto(name="raw", raw_data=VALUES.tobytes(), doc_string="after the values"),
        onnx.TensorProto(name="small", raw_data=b"1234"),
        onnx.TensorProto(name="floats", float_data=VALUES),
        onnx.TensorProto(name="doubles", double_data=VALUES),
    ],
).SerializeToString()


def hollow(data, root="graph"):
    return hollowed(MemorySource("m", data), ROUTES, root, limits.GRAPH_BYTES)


def test_values_are_held_and_put_back():
    data, held = hollow(GRAPH)
    raw, small, floats, doubles = (graph := onnx.GraphProto.FromString(data)).initializer
    assert held[ticket_in(raw.raw_data)].read() == held[ticket_in(floats.float_data, "f")].read() == VALUES.tobytes()
    assert held[ticket_in(doubles.double_data, "d")].read() == VALUES.astype("<f8").tobytes()
    assert len(held) == 3 and not ticket_in(small.raw_data)
    assert filled("m", graph.SerializeToString(), held).read() == GRAPH


def test_an_edited_message_is_filled():
    data, held = hollow(GRAPH)
    graph, expected = onnx.GraphProto.FromString(data), onnx.GraphProto.FromString(GRAPH)
    for each, value in ((graph, hold(MemorySource("new", b"x" * 200), held)), (expected, b"x" * 200)):
        each.initializer[1].raw_data = value
        each.node[7].attribute.add(name="copy").t.CopyFrom(each.initializer[0])
        del each.initializer[2]
    assert filled("m", graph.SerializeToString(), held).read() == expected.SerializeToString()


@pytest.mark.parametrize("size", [1, 100, len(GRAPH) // 2, len(GRAPH) - 1])
def test_a_cut_message_comes_whole(size):
    assert hollow(GRAPH[:size]) == (GRAPH[:size], {})


def test_a_packed_field_in_pieces_is_not_held():
    data = onnx.TensorProto(float_data=VALUES).SerializeToString() * 2
    assert hollow(data, "tensor") == (data, {})
