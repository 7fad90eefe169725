"""Which inputs of an ONNX graph are looked up in a table, and so how large their seeded values may be."""

from collections.abc import Mapping
from typing import Any

# Every element of what they give is one of their first operand.
_MOVING = {"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Expand", "Tile", "Slice"}
_MOVING |= {"Split", "Gather", "Clip"}
_TESTING = {"Shape", "Size", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}
_SAME_ROWS = {"Identity", "Cast", "DequantizeLinear"}
_MOST_EXACT = {1: 1 << 24, 2: 1 << 8, 3: 1 << 7, 4: 1 << 16, 5: 1 << 15, 9: 2, 10: 1 << 11, 16: 1 << 8}  # by type code


def index_ranges(graph: Any) -> dict[str, tuple[int, int]]:
    """For the inputs of a sorted GraphProto that index its weights: from 0 to the rows of the smallest such table.

    An index that is also computed with, as by adding an offset, may be larger where it is used. It gets 0 and 1.
    """
    shapes = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    origins = {value.name: {value.name} for value in graph.input if value.name not in shapes}
    most = {value.name: _MOST_EXACT.get(value.type.tensor_type.elem_type, 1 << 31) for value in graph.input}
    indices = set[str]()
    for node in graph.node:
        if node.op_type == "Constant" and node.output and node.attribute and node.attribute[0].HasField("t"):
            shapes[node.output[0]] = tuple(node.attribute[0].t.dims)
        elif node.op_type in _SAME_ROWS and node.input and node.output and node.input[0] in shapes:
            shapes[node.output[0]] = shapes[node.input[0]]
        for position, name in enumerate(node.input):
            if name not in origins or node.op_type in _TESTING:
                continue
            if (position == 0 and node.op_type in _MOVING) or node.op_type in ("Concat", "Where"):
                for output in node.output:
                    origins[output] = origins.get(output, set()) | origins[name]
                continue
            rows = _rows(node, shapes) if position == 1 else None
            indices.update(origins[name] if rows else ())
            for origin in origins[name]:
                most[origin] = min(most[origin], rows or 2)
    return {name: (0, most[name]) for name in indices}


def _rows(node: Any, shapes: Mapping[str, tuple[int, ...]]) -> int | None:
    shape = shapes.get(node.input[0], ()) if node.op_type == "Gather" else ()
    axis = next((each.i for each in node.attribute if each.name == "axis"), 0)
    return shape[axis] if -len(shape) <= axis < len(shape) else None
