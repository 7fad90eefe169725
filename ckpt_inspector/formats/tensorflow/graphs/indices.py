"""Which placeholders are looked up in a table, and so how large their seeded values may be."""

from collections import defaultdict
from collections.abc import Mapping

from ....analysis.reachability import reachable
from ....wire.protobuf import Message
from .graph_file import attribute, node_name

_MOVING = {"Identity", "Cast", "Reshape", "Squeeze", "ExpandDims", "Transpose", "StridedSlice", "Slice", "Unpack"}
_TESTING = {"Shape", "Size", "Rank", "Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"}
_NARROW = {"bool": 2, "int8": 1 << 7, "uint8": 1 << 8, "int16": 1 << 15, "float16": 1 << 11, "bfloat16": 1 << 8}


def index_ranges(nodes: Mapping[str, Message], dtypes: Mapping[str, str | None]) -> dict[str, tuple[int, int]]:
    """For those of the placeholders `dtypes` that index a table. One that is also computed with gets 0 and 1."""
    readers = defaultdict[str, list[tuple[Message, int]]](list)
    for node in nodes.values():
        for slot, text in enumerate(node.input):
            if not text.startswith("^") and node.op not in _TESTING:
                readers[node_name(text)].append((node, slot))

    def is_moved(node: Message, slot: int) -> bool:
        return slot == 0 and node.op in _MOVING

    ranges = {}
    for name, dtype in dtypes.items():
        forms = reachable([name], lambda each: [use[0].name for use in readers[each] if is_moved(*use)])
        rows = [_rows(nodes, *use) for form in forms for use in readers[form] if not is_moved(*use)]
        if any(rows):
            ranges[name] = 0, min(_NARROW.get(dtype or "", 1 << 16), *(count or 2 for count in rows))
    return ranges


def _rows(nodes: Mapping[str, Message], node: Message, slot: int) -> int:
    """0 unless this operand is an index into the rows of a variable or a constant."""
    if slot != 1 or node.op not in ("Gather", "GatherV2", "ResourceGather") or attribute(node, "batch_dims").i:
        return 0
    if len(node.input) > 2 and node.op == "GatherV2":
        axis = nodes.get(node_name(node.input[2]))
        if axis is None or list(attribute(axis, "value").tensor.int_val) != [0]:
            return 0

    def source(name: str) -> list[str]:
        is_read = name in nodes and nodes[name].op in ("Identity", "ReadVariableOp")
        return [node_name(text) for text in nodes[name].input[:1]] if is_read else []

    for table in (nodes[name] for name in reachable([node_name(node.input[0])], source) if name in nodes):
        if table.op in ("Const", "Variable", "VariableV2", "VarHandleOp"):
            dims = attribute(table, "shape").shape.dim or attribute(table, "value").tensor.tensor_shape.dim
            return max(int(dims[0].size), 0) if dims else 0
    return 0
