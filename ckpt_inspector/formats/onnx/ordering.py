"""The order of nodes, in which the standard wants each after those that it reads from."""

from collections.abc import Collection, Iterator
from heapq import heappop, heappush

from ...wire.protobuf import Message, refill, remove_from
from .tensors import defined, graphs


def bodies(node: Message) -> Iterator[Message]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def reads(node: Message) -> set[str]:
    """Its inputs, and the values that its subgraphs take from outside."""
    names = set(node.input)
    for body in bodies(node):
        inner = {value.name for value in body.output}.union(*map(reads, body.node))
        names |= inner.difference(defined(body))
    return names


def _makers(graph: Message) -> list[set[int]]:
    """For each node, the positions of those that it reads from."""
    made_at = {name: position for position, node in enumerate(graph.node) for name in node.output if name}
    return [{made_at[name] for name in reads(node) if name in made_at} for node in graph.node]


def _order(makers: list[set[int]]) -> list[int]:
    """Nodes stay as near to their order as they can. Those in or behind a cycle are left out."""
    readers: list[list[int]] = [[] for _ in makers]
    for position, each in enumerate(makers):
        for maker in each:
            readers[maker].append(position)
    waiting, order = list(map(len, makers)), []
    ready = [position for position, count in enumerate(waiting) if not count]
    while ready:
        order.append(position := heappop(ready))
        for reader in readers[position]:
            waiting[reader] -= 1
            if not waiting[reader]:
                heappush(ready, reader)
    return order


def _scopes(model: Message) -> list[Message]:
    """The graph, the functions, and all that are nested in them. Inner ones come first."""
    found = [model.graph, *model.functions]
    for scope in found:
        found += (body for node in scope.node for body in bodies(node))
    return found[::-1]


def early_nodes(model: Message) -> list[str]:
    """Those that come before a node that they read from, where sorting can cure that."""
    names = []
    for scope in _scopes(model):
        makers = _makers(scope)
        early = [scope.node[position] for position, each in enumerate(makers) if max(each, default=-1) > position]
        if early and len(_order(makers)) == len(makers):
            names += [node.name or next(iter(node.output), node.op_type) for node in early]
    return names


def in_order(graph: Message) -> list[int]:
    """The positions of its nodes, sorted. Those in or behind a cycle are left out."""
    return _order(_makers(graph))


def needed_values(graph: Message, besides: Collection[str] = ()) -> set[str]:
    """Those on which the outputs depend, and the values `besides`."""
    makers = {name: node for node in graph.node for name in node.output}
    waiting, needed = [*besides, *(value.name for value in graph.output)], set()
    while waiting:
        if (name := waiting.pop()) and name not in needed:
            needed.add(name)
            waiting += reads(makers[name]) if name in makers else ()
    return needed


def prune(model: Message, with_inputs: bool = False, spared: Collection[str] = ()) -> None:
    """In place, drops the nodes, weights and functions that no output needs, but for the values in `spared`."""
    graph = model.graph
    needed = needed_values(graph, spared)
    weights = {proto.name for proto in graph.initializer}
    remove_from(graph.node, lambda node: needed.isdisjoint(node.output))
    remove_from(graph.initializer, lambda proto: proto.name not in needed)
    remove_from(graph.sparse_initializer, lambda sparse: sparse.values.name not in needed)
    remove_from(graph.input, lambda value: value.name not in needed and (with_inputs or value.name in weights))
    inner = set(defined(graph)) - {value.name for value in graph.output}
    remove_from(graph.value_info, lambda value: value.name not in inner)
    remove_from(graph.quantization_annotation, lambda note: note.tensor_name not in needed)
    scopes, called = [graph], set[tuple[str, str]]()
    for scope in scopes:
        calls = {(node.domain, node.op_type) for each in graphs(scope) for node in each.node} - called
        called |= calls
        scopes += (function for function in model.functions if (function.domain, function.name) in calls)
    remove_from(model.functions, lambda function: (function.domain, function.name) not in called)


def sort_nodes(model: Message) -> None:
    """In place. A graph with a cycle is left as it is, for the checker to name."""
    for scope in _scopes(model):
        order = _order(_makers(scope))
        if len(order) == len(scope.node) and order != sorted(order):
            refill(scope.node, [scope.node[position] for position in order])
