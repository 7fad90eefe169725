"""What to draw of a graph: boxes and links, with parameters folded into the operators that use them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, NamedTuple

from ...core.bulk import in_bulk
from ...core.graph import Graph, NodeKind
from ...core.graph import Scope as Scope


class Parameter(NamedTuple):
    """A row of the table, if there is one, and the position of the node that stands for it or holds it."""

    node: int
    tensor: str | None


class Box(NamedTuple):
    """The node at position `node`, a mark that the graph returns its result ("output"), or a folded `scope`.

    A folded scope stands for the nodes `members`, of which `node` is the first. An input that is no node of the
    graph has a `name`, and `node` is the first that reads it.
    """

    node: int
    kind: NodeKind | Literal["output", "scope"]
    parameters: tuple[Parameter, ...] = ()
    scope: Scope = ()
    members: tuple[int, ...] = ()
    name: str = ""


@dataclass(frozen=True)
class Diagram:
    """`links` join positions in `boxes`. `holders[node]` are the boxes that show a node. Only plumbing has none."""

    boxes: tuple[Box, ...]
    links: tuple[tuple[int, int], ...]
    holders: Mapping[int, list[int]]
    # The boxes that its latest folding made, by scope and group. A click changes only a few of them.
    merged: dict[tuple[Scope, tuple[int, ...]], Box] = field(default_factory=dict, compare=False, repr=False)


@in_bulk()
def build_diagram(graph: Graph, plumbing: bool = False) -> Diagram:
    """A shared parameter is listed by each of its operators. One that no operator uses keeps a box of its own.

    With `plumbing`, or if there is nothing else, the graph is drawn as it is: every node has a box.
    """
    nodes = graph.nodes
    is_whole = plumbing or all(node.plumbing for node in nodes)
    outputs = [node for node in dict.fromkeys(edge.node for edge in graph.outputs) if 0 <= node < len(nodes)]
    hidden = set() if is_whole else {position for position, node in enumerate(nodes) if node.plumbing} - set(outputs)
    given = {
        position: _sources(graph, position, is_whole) if node.inputs or node.after else []
        for position, node in enumerate(nodes)
        if position not in hidden
    }
    sources = _past_plumbing(graph, hidden, given) if hidden else given
    plain = {position for position, node in enumerate(nodes) if node.kind == "parameter" and not node.inputs}
    folded = set() if is_whole else plain.intersection(chain.from_iterable(sources.values())) - set(outputs)
    box_of = {node: box for box, node in enumerate(node for node in given if node not in folded)}

    boxes = []
    links = []
    holders: dict[int, list[int]] = {node: [box] for node, box in box_of.items()}
    for node, box in box_of.items():
        parameters = _own_parameters(graph, node)
        for source in sources[node]:
            if source in folded:
                holders.setdefault(source, []).append(box)
                parameters += _own_parameters(graph, source)
            else:
                links.append((box_of[source], box))
        for source in hidden.intersection(given[node]) if hidden else ():
            holders.setdefault(source, []).append(box)
        boxes.append(Box(node, nodes[node].kind, tuple(parameters)))
    for node in outputs:
        links.append((box_of[node], len(boxes)))
        boxes.append(Box(node, "output"))
    for name, readers in graph.input_readers.items():
        links += [(len(boxes), box_of[reader]) for reader in readers]
        boxes.append(Box(readers[0], "input", name=name))
    return Diagram(tuple(boxes), tuple(links), holders)


def parameters_of(graph: Graph, diagram: Diagram, node: int) -> tuple[Parameter, ...]:
    """In a diagram without folded scopes: an operator's parameters, or the rows that a parameter stands for."""
    if graph.nodes[node].plumbing:
        return tuple(_own_parameters(graph, node))
    box = diagram.boxes[diagram.holders[node][0]]
    return tuple(parameter for parameter in box.parameters if node in (box.node, parameter.node))


def _own_parameters(graph: Graph, position: int) -> list[Parameter]:
    node = graph.nodes[position]
    if not node.tensors:
        return [Parameter(position, None)] if node.kind == "parameter" else []
    if len(node.tensors) == 1:
        return [Parameter(position, node.tensors[0])]
    return [Parameter(position, tensor) for tensor in node.tensors]


def _sources(graph: Graph, position: int, with_order: bool = False) -> list[int]:
    """The distinct nodes that feed a node. A damaged file may name some that do not exist."""
    node, count = graph.nodes[position], len(graph.nodes)
    sources = [source for source, _ in node.inputs if 0 <= source < count]
    if with_order:
        sources += [source for source in node.after if 0 <= source < count]
    return [*dict.fromkeys(sources)] if len(sources) > 1 else sources


def _past_plumbing(graph: Graph, hidden: set[int], given: dict[int, list[int]]) -> dict[int, list[int]]:
    """The same sources, with each hidden one replaced by the node whose value it passes on."""
    origins = _origins(graph, hidden, set(chain.from_iterable(given.values())))
    return {
        node: [origin for origin in dict.fromkeys(origins.get(source, source) for source in used) if origin is not None]
        for node, used in given.items()
    }


def _origins(graph: Graph, hidden: set[int], wanted: set[int]) -> dict[int, int | None]:
    """The shown node, if any, whose value each wanted hidden node passes on."""
    origins: dict[int, int | None] = {}
    for start in wanted & hidden:
        path = []
        node: int | None = start
        while node is not None and node in hidden and node not in origins:
            origins[node] = None  # ends a cycle
            path.append(node)
            node = next(iter(_sources(graph, node)), None)
        origins |= dict.fromkeys(path, None if node is None else origins.get(node, node))
    return origins
