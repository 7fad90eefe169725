"""Parameters and multiply-adds, by layer and in all."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

from ..analysis.scopes import tensor_scope
from ..core.capabilities import are_weights_guessed, ties_of
from ..core.graph import Graph
from ..core.shapes import Inference
from ..core.tensor import PartialShape, Tensor, known_shape
from ..editing.state import State
from .graph.diagram import Parameter, build_diagram
from .structure.tree import build_tree


class Layer(NamedTuple):
    """An operator, a parameter that none uses, or with no graph a scope. A count is None if it is unknown."""

    name: str
    op: str
    shapes: tuple[PartialShape | None, ...]  # of an operator's outputs, or a scope's largest tensor
    parameters: int | None
    multiply_adds: int | None
    is_shared: bool  # another layer uses one of its parameters too
    node: int | None = None
    tensors: tuple[str, ...] = ()  # of a scope


class Total(NamedTuple):
    """The sum of the counts that are known, and how many are not."""

    known: int
    missing: int


@dataclass(frozen=True)
class LayerCounts:
    """`rows` are in the graph's order. A shared parameter is in each of its rows, and once in the total."""

    rows: tuple[Layer, ...]
    parameters: Total
    multiply_adds: Total
    has_graph: bool = True
    has_shapes: bool = False
    guessed_parameters: int | None = None  # where the file does not say which of a graph's variables are weights

    def listed(self, largest_first: str = "", with_idle: bool = False) -> list[Layer]:
        """By the count that `largest_first` names. An idle layer is known to have no parameters and no work."""
        rows = [r for r in self.rows if with_idle or r.parameters != 0 or (self.has_shapes and r.multiply_adds != 0)]
        if largest_first:
            rows.sort(key=lambda layer: getattr(layer, largest_first) or 0, reverse=True)
        return rows


def layers_of(state: State, inference: Inference | None) -> LayerCounts:
    contents = state.contents
    if contents.graph is None:
        return _named_layers(contents.rows, {name for group in ties_of(contents) for name in group})
    layers = count_layers(contents.graph, contents.by_name, inference)
    return _as_unknown(layers, contents.graph) if are_weights_guessed(contents) else layers


def count_layers(graph: Graph, tensors: Mapping[str, Tensor], inference: Inference | None) -> LayerCounts:
    """Reads no weights. Without `inference`, only the parameters are known."""
    boxes = [box for box in build_diagram(graph).boxes if box.kind in ("operator", "parameter")]
    used = [{_name(graph, parameter) for parameter in box.parameters} for box in boxes]
    users = Counter(name for names in used for name in names)
    sizes = {name: _size(name, tensors, inference) for name in users}
    rows = []
    for box, names in zip(boxes, used, strict=True):
        node, own = graph.nodes[box.node], _total(sizes[name] for name in names)
        layer = Layer(
            name=node.name,
            op=node.op if box.kind == "operator" else "parameter",
            shapes=inference.outputs[box.node] if inference else (),
            parameters=None if own.missing else own.known,
            multiply_adds=inference.multiply_adds[box.node] if inference else None,
            is_shared=any(users[name] > 1 for name in names),
            node=box.node,
        )
        rows.append(layer)
    work = _total(row.multiply_adds for row in rows)
    return LayerCounts(tuple(rows), _total(sizes.values()), work, has_shapes=inference is not None)


def _as_unknown(layers: LayerCounts, graph: Graph) -> LayerCounts:
    """Any variable may be a weight, so only a layer that takes none is known to have no parameters."""

    def takes_variable(layer: Layer) -> bool:
        edges = () if layer.node is None else graph.nodes[layer.node].inputs
        return layer.parameters != 0 or any(graph.nodes[edge.node].kind != "operator" for edge in edges)

    rows = tuple(layer._replace(parameters=None) if takes_variable(layer) else layer for layer in layers.rows)
    total = Total(0, sum(layer.parameters is None for layer in rows))
    return replace(layers, rows=rows, parameters=total, guessed_parameters=layers.parameters.known)


def _named_layers(tensors: Iterable[Tensor], tied: Collection[str]) -> LayerCounts:
    """The tensors of a scope are a layer. One that is in no scope, or is only numbered in its own, is a layer too."""
    _, weights = build_tree([tensor for tensor in tensors if tensor.role != "optimizer"])
    scopes: defaultdict[str, list[Tensor]] = defaultdict(list)
    for tensor in weights:
        prefix = tensor_scope(tensor.name)
        scopes[tensor.name if tensor.name[len(prefix) :].isdecimal() else prefix[:-1] or tensor.name].append(tensor)
    identities = {tensor.name: tensor.footprint if tensor.name in tied else tensor.name for tensor in weights}
    users = Counter(identities.values())
    rows = []
    for name, held in scopes.items():
        own = _total(tensor.size for tensor in held)
        layer = Layer(
            name=name if len(held) > 1 else held[0].name,
            op="",
            shapes=(max(held, key=lambda tensor: tensor.size or 0).shape,),
            parameters=None if own.missing else own.known,
            multiply_adds=None,
            is_shared=any(users[identities[tensor.name]] > 1 for tensor in held),
            tensors=tuple(tensor.name for tensor in held),
        )
        rows.append(layer)
    sizes = {identities[tensor.name]: tensor.size for tensor in weights}
    return LayerCounts(tuple(rows), _total(sizes.values()), Total(0, len(rows)), has_graph=False)


def _name(graph: Graph, parameter: Parameter) -> str:
    return graph.nodes[parameter.node].name if parameter.tensor is None else parameter.tensor


def _size(name: str, tensors: Mapping[str, Tensor], inference: Inference | None) -> int | None:
    """As stored or, for a graph without its weights, as inferred."""
    if (tensor := tensors.get(name)) and tensor.size is not None:
        return tensor.size
    shape = known_shape(inference.named.get(name)) if inference else None
    return None if shape is None else prod(shape)


def _total(counts: Iterable[int | None]) -> Total:
    listed = list(counts)
    return Total(sum(filter(None, listed)), listed.count(None))
