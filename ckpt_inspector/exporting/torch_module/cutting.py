"""Where to cut an ONNX graph, so that no obstacle is left in it."""

from collections.abc import Callable, Collection, Iterator
from typing import Any


def cut_above(graph: Any, stuck: Collection[int], origin: Callable[[str], str]) -> list[str]:
    """The last names before the nodes `stuck`. Values with one `origin` are of one node of the source."""
    blocked = {origin(name) for at, node in enumerate(graph.node) if at in stuck for name in node.output}
    fed = {value.name for value in graph.input}
    computed, edge = set(fed), list[str]()  # from the inputs, and not only from weights
    for node in graph.node:
        taken, given = list(_taken(node)), set(map(origin, node.output))
        if not blocked.isdisjoint([*given, *(origin(name) for name in taken if name in computed)]):
            blocked |= given
            edge += taken
        if not computed.isdisjoint(taken):
            computed.update(node.output)
    makers = {name: node for node in graph.node for name in node.output}
    ends = [_before_identity(value.name, makers, origin) for value in graph.output]
    names = (origin(name) for name in (*ends, *edge) if name in computed and name not in fed)
    return [name for name in dict.fromkeys(names) if name not in blocked]


def _taken(node: Any) -> Iterator[str]:
    yield from node.input
    yield from (name for attribute in node.attribute for inner in attribute.g.node for name in _taken(inner))


def _before_identity(name: str, makers: dict[str, Any], origin: Callable[[str], str]) -> str:
    """A lowering copies a value to give an output its name, which the source need not know."""
    node = makers.get(name)
    copied = str(node.input[0]) if node is not None and node.op_type == "Identity" and node.input else name
    return copied if origin(copied) != copied else name
