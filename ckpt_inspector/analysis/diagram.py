"""What to draw of a graph: boxes and links, with parameters folded into the operators that use them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..core.graph import Graph, NodeKind


class Parameter(NamedTuple):
    """A row of the table, if there is one, and the position of the node that stands for it or holds it."""

    node: int
    tensor: str | None


class Box(NamedTuple):
    """The node at position `node` or, when `kind` is "output", a mark that the graph returns its result."""

    node: int
    kind: NodeKind | Literal["output"]
    parameters: tuple[Parameter, ...] = ()


@dataclass(frozen=True)
class Diagram:
    """`links` join positions in `boxes`. `holders[node]` are the boxes that show a node: always at least one."""

    boxes: tuple[Box, ...]
    links: tuple[tuple[int, int], ...]
    holders: dict[int, list[int]]


def build_diagram(graph: Graph) -> Diagram:
    """A shared parameter is listed by each of its operators. One that no operator uses keeps a box of its own."""
    outputs = [node for node in dict.fromkeys(edge.node for edge in graph.outputs) if 0 <= node < len(graph.nodes)]
    sources = [_sources(graph, node) for node in range(len(graph.nodes))]
    folded = {source for used in sources for source in used if _is_plain_parameter(graph, source)} - set(outputs)
    box_of = {node: box for box, node in enumerate(n for n in range(len(graph.nodes)) if n not in folded)}

    boxes = []
    links = []
    holders = defaultdict(list)
    for node, box in box_of.items():
        shown = [node, *(source for source in sources[node] if source in folded)]
        for member in shown:
            holders[member].append(box)
        parameters = tuple(parameter for member in shown for parameter in _own_parameters(graph, member))
        boxes.append(Box(node, graph.nodes[node].kind, parameters))
        links += [(box_of[source], box) for source in sources[node] if source not in folded]
    for node in outputs:
        links.append((box_of[node], len(boxes)))
        boxes.append(Box(node, "output"))
    return Diagram(tuple(boxes), tuple(links), dict(holders))


def parameters_of(diagram: Diagram, node: int) -> tuple[Parameter, ...]:
    """An operator's parameters, or the rows that a folded parameter stands for."""
    box = diagram.boxes[diagram.holders[node][0]]
    return tuple(parameter for parameter in box.parameters if node in (box.node, parameter.node))


def _sources(graph: Graph, node: int) -> list[int]:
    """The distinct nodes that feed a node. A damaged file may name some that do not exist."""
    distinct = dict.fromkeys(edge.node for edge in graph.nodes[node].inputs)
    return [source for source in distinct if 0 <= source < len(graph.nodes)]


def _is_plain_parameter(graph: Graph, node: int) -> bool:
    return graph.nodes[node].kind == "parameter" and not graph.nodes[node].inputs


def _own_parameters(graph: Graph, position: int) -> list[Parameter]:
    node = graph.nodes[position]
    if node.kind == "parameter" and not node.tensors:
        return [Parameter(position, None)]
    return [Parameter(position, tensor) for tensor in node.tensors]
