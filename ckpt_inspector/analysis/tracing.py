"""Following a graph's edges, in either direction and into its subgraphs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..core.bulk import in_bulk
from ..core.graph import Edge, Graph, Node
from .reachability import reachable

Direction = Literal["inputs", "consumers"]


class Wiring:
    """Nodes are given by position. Each index is built when it is first needed, so that a graph is drawn sooner."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._positions = range(len(graph.nodes))  # a damaged file may name a node that does not exist

    def inputs(self, node: int) -> list[int]:
        return [edge.node for edge in self._graph.nodes[node].inputs if edge.node in self._positions]

    def consumers(self, node: int) -> list[int]:
        return list(dict.fromkeys(self._consumers.get(node, ())))

    def trace(self, starts: Iterable[int], direction: Direction) -> set[int]:
        """The nodes `starts`, with all that they are computed from or all that is computed from them."""
        return set(reachable(starts, self.inputs if direction == "inputs" else self.consumers))

    def exits(self, groups: Mapping[int, Sequence[int]]) -> dict[int, list[Edge]]:
        """For each numbered group of nodes, the values that the rest of the model, or its caller, takes from it."""
        exits: dict[int, list[Edge]] = {number: [] for number in groups}
        if groups:
            edges, sources, readers = self._model_edges
            group_of = np.full(len(self._positions) + 1, -1)
            for number, members in groups.items():
                group_of[list(members)] = number
            giving = group_of[sources]
            for at in np.flatnonzero((giving >= 0) & (giving != group_of[readers])):
                exits[giving[at]].append(edges[at])
        return exits

    @cached_property
    def _consumers(self) -> Mapping[int, list[int]]:
        consumers = defaultdict(list)
        with in_bulk():
            for position, node in enumerate(self._graph.nodes):
                for edge in node.inputs:
                    consumers[edge.node].append(position)
        return consumers

    @cached_property
    def _model_edges(self) -> tuple[list[Edge], NDArray[np.intp], NDArray[np.intp]]:
        """The edges, with the node at each end. The graph's outputs are read by one past the last node."""
        inputs = [*(() if node.plumbing else node.inputs for node in self._graph.nodes), self._graph.outputs]
        edges = [edge for taken in inputs for edge in taken]
        sources = [edge.node if edge.node in self._positions else -1 for edge in edges]
        return edges, np.array(sources, np.intp), np.repeat(np.arange(len(inputs)), list(map(len, inputs)))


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
