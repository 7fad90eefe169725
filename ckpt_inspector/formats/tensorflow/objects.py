"""The optimizers in a TensorFlow 2 object graph, whose nodes are known by their position, the root first."""

from collections.abc import Collection, Iterable, Iterator

from ...analysis.reachability import reachable
from ...core.capabilities import SavedObject
from ...wire.protobuf import Message, copied, refill, remove_from

_STEPS = frozenset({"iter", "iterations"})
_SETTINGS = frozenset({"learning_rate", "_learning_rate", "lr", "decay", "beta_1", "momentum", "_trainable_variables"})
_PARAMETERS = "_trainable_variables"  # Keras 3: the model's own weights
_EVERY_SLOT = "_variables"


class Objects:
    """`kept` are the nodes that the root reaches without passing through an optimizer."""

    def __init__(self, graph: Message) -> None:
        self._graph = graph
        self._known = range(len(graph.nodes))
        self._children = [
            {str(child.local_name): child.node_id for child in node.children if child.node_id in self._known}
            for node in graph.nodes
        ]
        edges = ((name, number) for children in self._children for name, number in children.items())
        self.optimizers = {number for name, number in edges if number and self._is_optimizer(number, name)}
        self.kept = self._reached(self._known[:1], self.optimizers)

    def keys(self, numbers: Iterable[int]) -> list[str]:
        return [str(entry.checkpoint_key) for number in numbers for entry in self._graph.nodes[number].attributes]

    def as_saved(self) -> list[SavedObject]:
        return [SavedObject(each, next(iter(self.keys([at])), "")) for at, each in enumerate(self._children)]

    def variable_keys(self) -> list[str]:
        """Other state, such as a table's, is stored under keys that its object makes up."""
        entries = (entry for node in self._graph.nodes for entry in node.attributes)
        return [str(entry.checkpoint_key) for entry in entries if entry.name == "VARIABLE_VALUE"]

    def only_optimizers(self) -> set[int]:
        """The optimizers, and the nodes that only they lead to."""
        slots = (slot.slot_variable_node_id for slot in self._slot_references())
        return self._reached([*self.optimizers, *slots], self.kept)

    def parameters(self) -> set[int]:
        """What the optimizers train."""
        found = {slot.original_variable_node_id for slot in self._slot_references()}
        for number in self.optimizers:
            found.update(self._listed(number, _PARAMETERS).values())
        return found

    def state(self) -> Iterator[tuple[str, str | None, str]]:
        """The key of each tensor that only an optimizer holds, its parameter's key and the name of the slot."""
        if not self.optimizers:
            return
        ties = {s.slot_variable_node_id: (s.original_variable_node_id, s.slot_name) for s in self._slot_references()}
        for number in self.optimizers:
            parameters = self._listed(number, _PARAMETERS)
            for name in self._children[number].keys() - {_PARAMETERS, _EVERY_SLOT}:
                slots = self._listed(number, name)
                ties |= {slots[k]: (parameters[k], name.lstrip("_")) for k in slots.keys() & parameters.keys()}
        for number in sorted(self._reached([*self.optimizers, *ties], self.kept | self.parameters())):
            parameter, slot = ties.get(number, (None, ""))
            parameter_key = None if parameter is None else next(iter(self.keys([parameter])), None)
            for key in self.keys([number]):
                yield key, parameter_key, str(slot) or key.partition("/.ATTRIBUTES/")[0].rpartition("/")[2].lstrip("_")

    def without_optimizers(self) -> Message:
        """A copy with only the `kept` nodes, renumbered."""
        numbers = {old: new for new, old in enumerate(sorted(self.kept))}
        graph = copied(self._graph)
        refill(graph.nodes, (self._graph.nodes[number] for number in numbers))
        for node in graph.nodes:
            remove_from(node.children, lambda child: child.node_id not in numbers)
            for child in node.children:
                child.node_id = numbers[child.node_id]
            del node.slot_variables[:]
        return graph

    def _is_optimizer(self, number: int, edge: str) -> bool:
        names = self._children[number].keys()
        if self._graph.nodes[number].slot_variables or "_iterations" in names:
            return True
        # A model, too, may count its steps in `iter`.
        return not _STEPS.isdisjoint(names) and (len(names) == 1 or "opt" in edge or not _SETTINGS.isdisjoint(names))

    def _slot_references(self) -> Iterator[Message]:
        for number in self.optimizers:
            for slot in self._graph.nodes[number].slot_variables:
                if slot.original_variable_node_id in self._known and slot.slot_variable_node_id in self._known:
                    yield slot

    def _listed(self, number: int, name: str) -> dict[str, int]:
        """The members of one of a node's lists, by position."""
        return self._children[self._children[number][name]] if name in self._children[number] else {}

    def _reached(self, start: Iterable[int], barred: Collection[int]) -> set[int]:
        found = reachable(start, lambda number: () if number in barred else self._children[number].values())
        return {number for number in found if number not in barred}


def empty_objects(graph: Message, numbers: Collection[int]) -> list[Message]:
    """Clear these nodes in place, cut the edges to them, and return them. The other nodes keep their numbers."""
    emptied = [node for number, node in enumerate(graph.nodes) if number in numbers]
    for node in emptied:
        node.Clear()
    for node in graph.nodes:
        remove_from(node.children, lambda child: child.node_id in numbers)
    return emptied
