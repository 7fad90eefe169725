"""A diagram with its labels, sizes and places: all that a drawing needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...analysis.diagram import Box, Diagram, Parameter, build_diagram
from ...analysis.layout import STUB_SIZE, Layout, Size, Stub, lay_out
from ...core.graph import Graph
from ...core.tensor import Tensor
from ...core.text import counted
from .labels import columns, family, local_name, shape_text, shortened, tensor_note

# Pixels. The character widths are upper estimates for the fonts of graph.css.
PADDING = 10
HEADER_HEIGHT = 38
ROW_HEIGHT = 16
PILL_HEIGHT = 24
TITLE_CHARACTER = 7.8
SMALL_CHARACTER = 6.1

MAX_COLUMNS = 28
MAX_ROWS = 6


class Row(NamedTuple):
    """A line in a box. A click on it picks `parameter`, or the box if there is none."""

    label: str
    note: str = ""
    absent: bool = False
    parameter: Parameter | None = None


class Card(NamedTuple):
    """The content of a box or a stub. A click on it picks `node`. `style` is a CSS class of ours."""

    node: int
    style: str
    title: str
    subtitle: str = ""
    rows: tuple[Row, ...] = ()


@dataclass(frozen=True)
class Scene:
    """`cards` go with `layout.rects`. `start` is the card to show first."""

    diagram: Diagram
    cards: tuple[Card, ...]
    layout: Layout
    start: int


def build_scene(graph: Graph, tensors: Mapping[str, Tensor]) -> Scene:
    """The graph must have a node."""
    diagram = build_diagram(graph)
    has_values = any(tensor.stored for tensor in tensors.values())
    cards = [_box_card(box, graph, tensors, has_values) for box in diagram.boxes]
    layout = lay_out([_size(card) for card in cards], diagram.links)
    cards += [_stub_card(stub, diagram, graph) for stub in layout.stubs]
    boxes = diagram.boxes
    start = min(range(len(boxes)), key=lambda i: (boxes[i].kind != "input", layout.rects[i].y, i))
    return Scene(diagram, tuple(cards), layout, start)


def _box_card(box: Box, graph: Graph, tensors: Mapping[str, Tensor], has_values: bool) -> Card:
    node = graph.nodes[box.node]
    name = shortened(node.name, MAX_COLUMNS)
    if box.kind == "output":
        return Card(box.node, "output", "output")
    if box.kind == "input" and not box.parameters:
        return Card(box.node, "input", name)

    shown = box.parameters if len(box.parameters) <= MAX_ROWS else box.parameters[: MAX_ROWS - 1]
    rows = []
    for parameter in shown:
        tensor = None if parameter.tensor is None else tensors.get(parameter.tensor)
        label = local_name(parameter.tensor or graph.nodes[parameter.node].name, node.name)
        # In a graph opened without its weights, marking every parameter as absent would say nothing.
        absent = has_values and (tensor is None or not tensor.stored)
        note = tensor_note(tensor) if has_values else shape_text(tensor)
        rows.append(Row(shortened(label, 20), shortened(note, MAX_COLUMNS), absent, parameter))
    if hidden := len(box.parameters) - len(shown):
        rows.append(Row(f"and {hidden:,} more"))
    if node.subgraphs:
        rows.append(Row(counted(len(node.subgraphs), "subgraph")))

    if box.kind == "operator":
        return Card(box.node, family(node.op), shortened(node.op, MAX_COLUMNS), name, tuple(rows))
    return Card(box.node, box.kind, box.kind.capitalize(), name, tuple(rows))


def _stub_card(stub: Stub, diagram: Diagram, graph: Graph) -> Card:
    """Names the far end of the undrawn link, and a click goes there."""
    node = diagram.boxes[stub.others[0]].node
    before = "to " if stub.outgoing else "from "
    after = f" +{len(stub.others) - 1}" if len(stub.others) > 1 else ""
    room = int((STUB_SIZE[0] - PADDING) / SMALL_CHARACTER) - len(before + after)
    return Card(node, "stub", before + shortened(graph.nodes[node].name, room) + after)


def _size(card: Card) -> Size:
    small = max([columns(card.subtitle), *(columns(row.label) + 2 + columns(row.note) for row in card.rows)])
    width = max(columns(card.title) * TITLE_CHARACTER, small * SMALL_CHARACTER, 40) + 2 * PADDING
    if not card.subtitle and not card.rows:
        return round(width), PILL_HEIGHT
    return round(width), HEADER_HEIGHT + ROW_HEIGHT * len(card.rows) + (4 if card.rows else 0)
