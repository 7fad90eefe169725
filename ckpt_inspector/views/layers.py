"""Parameters and multiply-adds, by layer and in all."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from ..core.graph import Graph
from ..core.shapes import Inference
from ..core.tensor import PartialShape, Tensor, known_shape
from ..core.text import counted
from . import markup
from .dimensions import shapes_text
from .graph.diagram import Parameter, build_diagram

_UNKNOWN = markup.muted("unknown")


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


def table_html(rows: Sequence[Layer], layers: LayerCounts, has_shapes: bool) -> str:
    def line(tag: str, name: str, op: str, output: str, parameters: Sequence[str], work: Sequence[str]) -> str:
        words, figures = ((name, op, output), (*parameters, *work)) if has_shapes else ((name, op), parameters)
        cells = [f"<{tag}>{word}</{tag}>" for word in words]
        cells += [f'<{tag} class="ckpt-figure">{figure}</{tag}>' for figure in figures]
        return f"<tr>{''.join(cells)}</tr>"

    head = line("th", "layer", "operator", "output", ("parameters", "share"), ("multiply-adds", "share"))
    body = "".join(
        line(
            "td",
            markup.text(layer.name) + (f" {markup.badge('shared', 'info')}" if layer.is_shared else ""),
            markup.text(layer.op),
            shapes_text(layer.outputs),
            _count_cells(layer.parameters, layers.parameters),
            _count_cells(layer.multiply_adds, layers.multiply_adds),
        )
        for layer in rows
    )
    foot = line("th", "total", "", "", _total_cells(layers.parameters), _total_cells(layers.multiply_adds))
    table = f"<table><thead>{head}</thead><tbody>{body}</tbody><tfoot>{foot}</tfoot></table>"
    return f'<div class="ckpt-ledger" tabindex="0">{table}</div>'


def _count_cells(count: int | None, total: Total) -> tuple[str, str]:
    if not count:
        return _UNKNOWN if count is None else markup.muted("0"), ""
    share = f"{count / total.known:.1%}"
    return f"{count:,}", f'<div class="ckpt-share" style="background-size:{share} 3px">{share}</div>'


def _total_cells(total: Total) -> tuple[str, str]:
    if not total.missing:
        return f"{total.known:,}", ""
    return (f"at least {total.known:,}", markup.badge("partial", "warning")) if total.known else (_UNKNOWN, "")


def totals_note(layers: LayerCounts, has_shapes: bool) -> str:
    notes = []
    if missing := layers.parameters.missing:
        notes.append(f"The total leaves out {counted(missing, 'parameter tensor')} of unknown size.")
    if not has_shapes:
        notes.append("Shapes are not inferred for this format, so multiply-adds are not counted.")
    elif missing := layers.multiply_adds.missing:
        notes.append(
            f"The multiply-adds of {counted(missing, 'layer')} are unknown: they need a whole input shape that "
            "fits, and a shape rule for each operator on the way."
        )
    if any(layer.is_shared for layer in layers.rows):
        notes.append("A shared parameter counts once in the total.")
    return " ".join(notes)
