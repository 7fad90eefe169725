"""Replaces operators by their forerunners, where those compute the same."""

from collections.abc import Collection

from ....core.errors import FixRefusedError
from ....wire.protobuf import Message
from ..graphs.graph_file import all_nodes, attribute

OLDER = {"AddV2": "Add", "BatchMatMulV3": "BatchMatMulV2", "FusedBatchNormV3": "FusedBatchNormV2"}
_PRODUCT_TYPES = ("Ta", "Tb", "Tout")


def obstacle(meta: Message, ops: Collection[str]) -> str:
    """Why one of these cannot be replaced, or nothing."""
    taken = {text for node in all_nodes(meta) for text in node.input}
    for node in (node for node in all_nodes(meta) if node.op in ops):
        if node.op == "BatchMatMulV3" and len({attribute(node, name).type for name in _PRODUCT_TYPES}) > 1:
            return f"{node.name} multiplies tensors of different types."
        if node.op == "FusedBatchNormV3":
            if {f"{node.name}:5", f"{node.name}:reserve_space_3:0"} & taken:
                return f"a gradient takes the last output of {node.name}. Apply strip-optimizer or freeze first."
            if b"D" in attribute(node, "data_format").s:
                return f"{node.name} normalises volumes."
    return ""


def replace_operators(meta: Message, ops: Collection[str]) -> None:
    """The results of each pair have the same names, so the inputs inside functions stay as they are."""
    if reason := obstacle(meta, ops):
        raise FixRefusedError(reason)
    for node in (node for node in all_nodes(meta) if node.op in ops):
        if node.op == "BatchMatMulV3":
            node.attr["T"].type = attribute(node, "Tout").type
            for name in _PRODUCT_TYPES:
                node.attr.pop(name, None)
        node.op = OLDER[node.op]
        node.attr.pop("_output_shapes", None)
