"""Where two graphs differ, as far as their views show."""

from collections.abc import Iterator, Sequence

from ...analysis.comparison import LETTERS, Sides
from ...core.contents import unique_names
from ...core.graph import Edge, Graph, Node
from ...core.text import listed
from .attributes import attribute_texts


def graph_differences(a: Graph, b: Graph, sides: Sides = LETTERS) -> list[str]:
    """A phrase for each. Nodes are paired by name, since positions move whenever one is added or removed."""
    found, waiting, seen = [], [("", a, b)], {(id(a), id(b))}
    while waiting:
        path, first, second = waiting.pop()
        ours, theirs = _Named(first), _Named(second)
        for side, own, other in ((sides[0], ours, theirs), (sides[1], theirs, ours)):
            if lone := [f"{path}{name} ({node.op})" for name, node in own.nodes.items() if name not in other.nodes]:
                found.append(f"only {side} has {listed(lone)}")
        for name, node in ours.nodes.items():
            if (twin := theirs.nodes.get(name)) is None:
                continue
            found += (f"{path}{name} {phrase}" for phrase in _of_nodes(ours, node, theirs, twin, sides))
            for label, body in node.subgraphs.items():
                # A function may be called from many places, and by itself.
                if (other_body := twin.subgraphs.get(label)) and (id(body), id(other_body)) not in seen:
                    seen.add((id(body), id(other_body)))
                    waiting.append((f"{path}{name}/{label}/", body, other_body))
        if (outputs := ours.values(first.outputs)) != (others := theirs.values(second.outputs)):
            found.append(f"the {path}outputs are {_either(listed(outputs), listed(others), sides)}")
    return found


class _Named:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._names = unique_names(node.name for node in graph.nodes)
        self.nodes = dict(zip(self._names, graph.nodes, strict=True))

    def values(self, edges: Sequence[Edge]) -> list[str]:
        return [
            (self._names[node] if 0 <= node < len(self._names) else "?") + (f":{output}" if output else "")
            for node, output in edges
        ]

    def reads(self, node: Node) -> list[str]:
        return [*self.values(node.inputs), *(f"^{name}" for name in self.values([Edge(n) for n in node.after]))]


def _of_nodes(ours: _Named, a: Node, theirs: _Named, b: Node, sides: Sides) -> Iterator[str]:
    if a.op != b.op:
        yield f"is {_either(a.op, b.op, sides)}"
        return
    if (reads := ours.reads(a)) != (others := theirs.reads(b)):
        yield f"reads {_either(listed(reads), listed(others), sides)}"
    first, second = attribute_texts(ours.graph, a), attribute_texts(theirs.graph, b)
    for key in first | second:
        if first.get(key) != second.get(key):
            yield f"has the {key} {_either(first.get(key), second.get(key), sides)}"


def _either(a: str | None, b: str | None, sides: Sides) -> str:
    return f"{a or 'none'} in {sides[0]} and {b or 'none'} in {sides[1]}"
