"""Which node of a graph feeds which, by position."""

from collections.abc import Container, Iterable, Sequence

from ....analysis.reachability import reachable
from ....core.graph import Edge
from ....wire.protobuf import Message


class Dataflow:
    """An input that names no node is left out. `arguments` of a function come first, as nodes of their own."""

    def __init__(self, nodes: Sequence[Message], arguments: Sequence[str] = ()) -> None:
        self.names: list[str] = [*arguments, *(node.name for node in nodes)]
        self.ops: list[str] = [*("Placeholder" for _ in arguments), *(node.op for node in nodes)]
        self.positions = {name: position for position, name in enumerate(self.names)}
        self.inputs: list[tuple[Edge, ...]] = [()] * len(self.names)
        self.after: list[tuple[int, ...]] = [()] * len(self.names)
        self.consumers: list[list[int]] = [[] for _ in self.names]
        for position, node in enumerate(nodes, len(arguments)):
            if texts := node.input[:]:
                self._connect(position, texts)

    def edge(self, text: object) -> Edge | None:
        """The tensor called `n`, `n:k` or, inside a function, `n:result:k`."""
        name, _, rest = str(text).partition(":")
        if not name or name not in self.positions:
            return None
        output = rest.rpartition(":")[2][:9]
        return Edge(self.positions[name], int(output) if output.isdecimal() else 0)

    def edges(self, texts: Iterable[object]) -> list[Edge]:
        return [edge for edge in map(self.edge, texts) if edge]

    def upstream(self, nodes: Iterable[int]) -> set[int]:
        """The nodes and all that they take values from."""
        return set(reachable(nodes, lambda node: [edge.node for edge in self.inputs[node]]))

    def downstream(self, nodes: Iterable[int], barred: Container[int]) -> set[int]:
        """The nodes and all that their values reach without entering a barred node."""
        starts = [node for node in nodes if node not in barred]
        return set(reachable(starts, lambda node: [user for user in self.consumers[node] if user not in barred]))

    def _connect(self, position: int, texts: Sequence[str]) -> None:
        inputs, after = [], []
        for text in texts:
            if text.startswith("^"):
                if text[1:] in self.positions:
                    after.append(self.positions[text[1:]])
            elif edge := self.edge(text):
                inputs.append(edge)
                self.consumers[edge.node].append(position)
        self.inputs[position], self.after[position] = tuple(inputs), tuple(after)
