"""Parameters and multiply-adds, by layer and in all."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from ..core.graph import Graph
from ..core.shapes import Inference
from ..core.tensor import PartialShape, Tensor, known_shape
from .graph.diagram import Parameter, build_diagram


class Layer(NamedTuple):
    """An operator, or a parameter that none uses. A count is None if it is unknown."""

    name: str
    op: str
    outputs: tuple[PartialShape | None, ...]
    parameters: int | None
    multiply_adds: int | None
    is_shared: bool  # another layer uses one of its parameters too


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
            outputs=inference.outputs[box.node] if inference else (),
            parameters=None if own.missing else own.known,
            multiply_adds=inference.multiply_adds[box.node] if inference else None,
            is_shared=any(users[name] > 1 for name in names),
        )
        rows.append(layer)
    return LayerCounts(tuple(rows), _total(sizes.values()), _total(row.multiply_adds for row in rows))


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
