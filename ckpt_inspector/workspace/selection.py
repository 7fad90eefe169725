"""What the user has picked, kept by name, since positions in a graph do not outlive a fix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..analysis.nesting import slot_owners
from ..checkpoint import Checkpoint
from ..core.graph import Node, NodeKind
from ..core.tensor import Tensor


@dataclass(frozen=True)
class Selection:
    """Rows of the table, and the position of the graph node that goes with them."""

    names: tuple[str, ...] = ()
    node: int | None = None


@dataclass(frozen=True)
class Subset:
    """The rows to which the table is narrowed, and what they have in common."""

    label: str
    names: frozenset[str]


@dataclass(frozen=True)
class NodePick:
    """A node, with one of its tensors or all of them. Names need not be unique, so `rank` counts its namesakes."""

    name: str
    kind: NodeKind
    rank: int
    tensor: str | None


Pick = NodePick | tuple[str, ...]  # or rows of the table


class Selector:
    """Finds what was picked in one state of a checkpoint."""

    def __init__(self, checkpoint: Checkpoint | None) -> None:
        self._checkpoint = checkpoint

    def pick_node(self, index: int, tensor: str | None) -> NodePick:
        node = self._nodes[index]
        return NodePick(node.name, node.kind, self._namesakes(node.name, node.kind).index(index), tensor)

    def find(self, pick: Pick) -> Selection:
        return self._find_node(pick) if isinstance(pick, NodePick) else self._find_rows(pick)

    def _find_node(self, pick: NodePick) -> Selection:
        """A node that is gone leaves nothing selected: its weight is another thing."""
        namesakes = self._namesakes(pick.name, pick.kind)
        if pick.rank >= len(namesakes):
            return Selection()
        index = namesakes[pick.rank]
        if pick.tensor is not None and pick.tensor in self._tensors:
            return Selection((pick.tensor,), index)
        inputs = (self._nodes[edge.node] for edge in self._nodes[index].inputs)
        holders = [self._nodes[index], *(node for node in inputs if node.kind == "parameter")]
        return Selection(self._known([name for node in holders for name in node.tensors]), index)

    def _find_rows(self, wanted: Sequence[str]) -> Selection:
        names = self._known(wanted)
        if not names or not self._nodes:
            return Selection(names)
        owners = slot_owners(self._tensors[name] for name in names)
        candidates = (each for name in names for each in (owners.get(name, name), name))
        return Selection(names, next((self._holders[name] for name in candidates if name in self._holders), None))

    def _known(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(names) if name in self._tensors)

    def _namesakes(self, name: str, kind: NodeKind) -> list[int]:
        return [index for index, node in enumerate(self._nodes) if node.name == name and node.kind == kind]

    @property
    def _tensors(self) -> Mapping[str, Tensor]:
        return self._checkpoint.tensors if self._checkpoint else {}

    @cached_property
    def _nodes(self) -> Sequence[Node]:
        return graph.nodes if self._checkpoint and (graph := self._checkpoint.graph) else ()

    @cached_property
    def _holders(self) -> dict[str, int]:
        """The first node that holds each tensor."""
        return {name: at for at in reversed(range(len(self._nodes))) for name in self._nodes[at].tensors}
