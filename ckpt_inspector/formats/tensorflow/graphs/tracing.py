"""Following a graph's edges."""

from collections.abc import Collection, Iterable, Mapping

from ....analysis.reachability import reachable
from ....wire.protobuf import Message
from .graph_file import node_name, split_input

# Ops that hand on their first input as it is: reads, and the ways into a cond or a loop.
READS = frozenset({"Identity", "RefIdentity", "ReadVariableOp", "Switch", "RefSwitch", "Enter", "RefEnter"})
_LONGEST_CHAIN = 100  # a damaged graph may have a cycle


def origin(nodes: Mapping[str, Message], text: str, through: Collection[str] = READS) -> tuple[str, int]:
    """The node and output that an input really comes from."""
    name, output = split_input(text)
    for _ in range(_LONGEST_CHAIN):
        node = nodes.get(name)
        if node is None or node.op not in through or not node.input:
            break
        name, output = split_input(node.input[0])
    return name, output


def ancestors(nodes: Mapping[str, Message], names: Iterable[str]) -> set[str]:
    """These nodes and all that they wait for, by data or by control."""
    found = reachable(names, lambda name: map(node_name, nodes[name].input) if name in nodes else ())
    return {name for name in found if name in nodes}
