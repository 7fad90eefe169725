"""Following a graph's edges, in either direction and into its subgraphs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from ..core.graph import Graph, Node

Direction = Literal["inputs", "consumers"]


class Wiring:
    """By position: the distinct nodes that give each node a value, and those that take one from it."""

    def __init__(self, graph: Graph) -> None:
        count = len(graph.nodes)
        # A damaged file may name a node that does not exist.
        self.inputs = [{edge.node for edge in node.inputs if 0 <= edge.node < count} for node in graph.nodes]
        self.consumers: list[list[int]] = [[] for _ in range(count)]
        for position, sources in enumerate(self.inputs):
            for source in sources:
                self.consumers[source].append(position)

    def trace(self, starts: Iterable[int], direction: Direction) -> set[int]:
        """The nodes `starts`, with all that they are computed from or all that is computed from them."""
        following: Sequence[Iterable[int]] = self.inputs if direction == "inputs" else self.consumers
        reached = set(starts)
        waiting = list(reached)
        while waiting:
            for node in following[waiting.pop()]:
                if node not in reached:
                    reached.add(node)
                    waiting.append(node)
        return reached


def bodies_of(node: Node) -> Iterator[Graph]:
    """A node's subgraphs, and theirs. Each comes once, however often it is called."""
    seen = set()
    callers = [node]
    while callers:
        for body in callers.pop().subgraphs.values():
            if id(body) not in seen:
                seen.add(id(body))
                callers += body.nodes
                yield body


def distinct_names(graph: Graph) -> list[str]:
    """By position. Where several nodes share a name, the k-th is `name#k`."""
    totals = Counter(node.name for node in graph.nodes)
    seen: Counter[str] = Counter()
    names = []
    for node in graph.nodes:
        seen[node.name] += 1
        names.append(node.name if totals[node.name] == 1 else f"{node.name}#{seen[node.name]}")
    return names
