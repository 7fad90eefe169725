"""Which nodes an edit has changed. No values are read."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from ...analysis.tracing import bodies_of
from ...core.graph import Graph, Node
from ...core.tensor import Tensor


def changed_tensors(before: Mapping[str, Tensor], after: Mapping[str, Tensor]) -> set[str]:
    """Those added, removed or edited. An edit leaves the other tensors the very same `data`."""
    return {name for name in before.keys() | after.keys() if _traits(before.get(name)) != _traits(after.get(name))}


def changed_nodes(before: Graph, after: Graph, tensors: Collection[str] = ()) -> set[int]:
    """Positions in `after` of the nodes that hold one of `tensors`, have become outputs, or have no equal in `before`.

    Nodes are compared by name and not by position, which moves whenever one is added or removed.
    """
    changed = {position for position, node in enumerate(after.nodes) if _holds(node, tensors)} if tensors else set()
    if before is after:
        return changed
    namesakes = defaultdict(list)
    for node in before.nodes:
        namesakes[node.name, *_sources(before, node)].append(node)
    for position, node in enumerate(after.nodes):
        if not any(_is_same(old, node) for old in namesakes[node.name, *_sources(after, node)]):
            changed.add(position)
    outputs = {(_name(before, edge.node), edge.output) for edge in before.outputs}
    added = (edge.node for edge in after.outputs if (_name(after, edge.node), edge.output) not in outputs)
    return changed.union(node for node in added if 0 <= node < len(after.nodes))


def _traits(tensor: Tensor | None) -> object:
    return tensor and (tensor.shape, tensor.dtype, tensor.collection, id(tensor.data))


def _holds(node: Node, tensors: Collection[str]) -> bool:
    holders = [node, *(inner for body in bodies_of(node) for inner in body.nodes)] if node.subgraphs else [node]
    return any(name in tensors for holder in holders for name in holder.tensors)


def _name(graph: Graph, position: int) -> str | None:
    return graph.nodes[position].name if 0 <= position < len(graph.nodes) else None


def _sources(graph: Graph, node: Node) -> list[tuple[str | None, int]]:
    return [(_name(graph, edge.node), edge.output) for edge in node.inputs]


def _is_same(old: Node, new: Node) -> bool:
    if (old.op, old.kind, old.attrs) != (new.op, new.kind, new.attrs):
        return False
    return not (old.subgraphs or new.subgraphs) or _insides(old) == _insides(new)


def _insides(node: Node) -> object:
    return [[(inner.name, inner.op, inner.attrs, inner.inputs) for inner in body.nodes] for body in bodies_of(node)]
