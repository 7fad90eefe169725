"""A diagram with its labels, sizes and places: all that a drawing needs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import NamedTuple

from ...analysis.repeats import Group, Series
from ...analysis.scopes import without_groups
from ...core.bulk import in_bulk
from ...core.graph import Graph, Node
from ...core.tensor import Tensor
from ...core.text import counted, listed
from .diagram import Box, Diagram, Parameter, Scope, build_diagram
from .folding import enclosing_scopes, fold, innermost_scope
from .labels import (
    columns,
    family,
    local_name,
    main_operator,
    operator_title,
    scope_name,
    shape_text,
    shortened,
    tensor_note,
)
from .layout import STUB_SIZE, GraphLayout, Size, Stub, lay_out
from .settings import brief_settings

# Pixels. The character widths are upper estimates for the fonts of graph.css.
PADDING = 10
HEADER_HEIGHT = 38
ROW_HEIGHT = 16
PILL_HEIGHT = 24
TITLE_CHARACTER = 7.8
SMALL_CHARACTER = 6.1

MAX_COLUMNS = 50  # a box of that width still fits the pane of a laptop
MAX_NOTE_COLUMNS = 28
MAX_FOLD_COLUMNS = 21  # the line that folds a scope should not widen its box
MAX_ROWS = 6
MAX_DESCRIBED = 64  # the first nodes of a scope are enough to tell what it does


class CardRow(NamedTuple):
    """A line in a box. A click on it picks `parameter`, folds the scope `folds`, or else counts for the box."""

    label: str
    note: str = ""
    absent: bool = False
    parameter: Parameter | None = None
    folds: Scope = ()

    @property
    def style(self) -> str:
        return "row absent" if self.absent else "row fold" if self.folds else "row"


class Card(NamedTuple):
    """The content of a box or a stub. A click on it unfolds the scope `unfolds`, or else picks `node`.

    `style` holds CSS classes of ours. `folds` is the unfolded scope around it. `settings` stand beside the title.
    """

    node: int
    style: str
    title: str
    subtitle: str = ""
    rows: tuple[CardRow, ...] = ()
    unfolds: Scope = ()
    folds: Scope = ()
    settings: str = ""

    @property
    def is_pill(self) -> bool:
        return not (self.subtitle or self.rows or self.settings)


@dataclass(frozen=True)
class Scene:
    """`cards` go with `layout.rects`. `start` is the card to show first."""

    diagram: Diagram
    cards: tuple[Card, ...]
    layout: GraphLayout
    start: int


@in_bulk()
def build_scene(
    graph: Graph, tensors: Mapping[str, Tensor], flat: Diagram | None = None, unfolded: Collection[Scope] = ()
) -> Scene:
    """The graph must have a node. `flat` is its diagram before any scope is folded."""
    diagram = fold(graph, flat or build_diagram(graph), unfolded)
    has_values = any(tensor.stored for tensor in tensors.values())
    outputs = _output_names(graph)
    cards = [
        Card(box.node, "output", outputs[box.node])
        if box.kind == "output"
        else _box_card(box, graph, tensors, has_values)
        for box in diagram.boxes
    ]
    offered: set[Scope] = {()}
    for number, scope in enumerate(enclosing_scopes(graph, diagram, unfolded) if unfolded else ()):
        rows = cards[number].rows
        if scope not in offered:  # on its first card only
            offered.add(scope)
            rows += (CardRow(f"\N{MINUS SIGN} fold {_scope_title(scope, MAX_FOLD_COLUMNS)}", folds=scope),)
        cards[number] = cards[number]._replace(rows=rows, folds=scope)
    layout = lay_out([_size(card) for card in cards], diagram.links)
    cards += [_stub_card(stub, diagram, graph) for stub in layout.stubs]
    return Scene(diagram, tuple(cards), layout, _start(graph, diagram, layout))


def _start(graph: Graph, diagram: Diagram, layout: GraphLayout) -> int:
    """The topmost input or, since plumbing pulls the inputs far from the layers, the model's topmost operator."""
    boxes = diagram.boxes
    nodes = graph.nodes
    if any(nodes[member].plumbing for box in boxes for member in box.members or (box.node,)):
        members = ((nodes[member] for member in box.members or (box.node,)) for box in boxes)
        fits = [any(node.kind == "operator" and not node.plumbing for node in own) for own in members]
    else:
        fits = [box.kind == "input" for box in boxes]
    return min(range(len(boxes)), key=lambda i: (not fits[i], layout.rects[i].y, i))


def _output_names(graph: Graph) -> dict[int, str]:
    """By node. An output that the format does not name is called as its node."""
    names: defaultdict[int, list[str]] = defaultdict(list)
    for edge, name in zip_longest(graph.outputs, graph.output_names):
        if 0 <= edge.node < len(graph.nodes):
            names[edge.node].append(name or graph.nodes[edge.node].name + (f":{edge.output}" if edge.output else ""))
    return {
        node: shortened(listed(list(dict.fromkeys(own)), 3), MAX_COLUMNS) or "output" for node, own in names.items()
    }


def _box_card(box: Box, graph: Graph, tensors: Mapping[str, Tensor], has_values: bool) -> Card:
    node = graph.nodes[box.node]
    name = shortened(box.name or node.name, MAX_COLUMNS)
    if box.kind == "input" and not box.parameters:
        return Card(box.node, "input", name)

    rows = _parameter_rows(box, graph, tensors, has_values)
    if box.kind == "scope":
        return _scope_card(box, graph, tensors, rows)
    if node.subgraphs:
        rows += (CardRow(counted(len(node.subgraphs), "subgraph")),)
    if box.kind == "operator":
        style, title = "plumbing" if node.plumbing else family(node.op), shortened(operator_title(node.op), MAX_COLUMNS)
        settings = shortened(_settings(node, box, graph, tensors), MAX_NOTE_COLUMNS)
        return Card(box.node, style, title, name, rows, settings=settings)
    return Card(box.node, box.kind, box.kind.capitalize(), name, rows)


def _settings(node: Node, box: Box, graph: Graph, tensors: Mapping[str, Tensor]) -> str:
    names = (parameter.tensor for parameter in box.parameters)
    return brief_settings(node, graph.notation, (tensors[name].shape for name in names if name and name in tensors))


def _layer_settings(model: Sequence[Node], style: str, box: Box, graph: Graph, tensors: Mapping[str, Tensor]) -> str:
    """Of a folded scope that is one layer: those of its main operator, and then its activation."""
    main, activations = ([node for node in model if family(node.op) == kind] for kind in (style, "activation"))
    if len(main) != 1 or len(box.members) > MAX_DESCRIBED:
        return ""
    after = _settings(activations[0], box, graph, {}) or activations[0].op if len(activations) == 1 else ""
    parts = [_settings(main[0], box, graph, tensors), "" if style == "activation" else after.lower()]
    return shortened(", ".join(filter(None, parts)), MAX_NOTE_COLUMNS)


def _parameter_rows(box: Box, graph: Graph, tensors: Mapping[str, Tensor], has_values: bool) -> tuple[CardRow, ...]:
    parts = [part for part in box.scope if not isinstance(part, Group)]
    owners = [separator.join(parts) for separator in "/._"] if box.scope else [graph.nodes[box.node].name]
    shown = box.parameters if len(box.parameters) <= MAX_ROWS else box.parameters[: MAX_ROWS - 1]
    rows = []
    for parameter in shown:
        holder = graph.nodes[parameter.node]
        tensor = None if parameter.tensor is None else tensors.get(parameter.tensor)
        name = holder.name if holder.kind == "parameter" else parameter.tensor or holder.name
        label = min((local_name(name, owner) for owner in owners), key=len)
        # In a graph opened without its weights, marking every parameter as absent would say nothing.
        absent = has_values and (tensor is None or not tensor.stored)
        note = tensor_note(tensor) if has_values else shape_text(tensor)
        rows.append(CardRow(shortened(label, MAX_COLUMNS), shortened(note, MAX_NOTE_COLUMNS), absent, parameter))
    if hidden := len(box.parameters) - len(shown):
        rows.append(CardRow(f"and {hidden:,} more"))
    return tuple(rows)


def _scope_card(box: Box, graph: Graph, tensors: Mapping[str, Tensor], rows: tuple[CardRow, ...]) -> Card:
    """Coloured and described by its main operator or, if it holds only plumbing, by what that is for."""
    members = (graph.nodes[member] for member in box.members)
    if model := list(islice((node for node in members if not node.plumbing), MAX_DESCRIBED)):
        summary, style = main_operator([node for node in model if node.kind == "operator"])
    else:
        purposes = Counter(str(graph.nodes[member].plumbing) for member in box.members)
        summary, style = purposes.most_common(1)[0][0], "plumbing"
    inner = innermost_scope(graph, box)
    # A scope that holds nothing but a series is named for that.
    named = inner if isinstance(inner[-1], Series) else box.scope
    if isinstance(named[-1], Group) and len(box.parameters) > MAX_ROWS:
        rows = (CardRow(counted(len(box.parameters), "tensor")),)
    subtitle = " · ".join(
        filter(None, [shortened(operator_title(summary), MAX_NOTE_COLUMNS), counted(len(box.members), "node")])
    )
    title, settings = f"+ {_scope_title(named, MAX_COLUMNS)}", _layer_settings(model, style, box, graph, tensors)
    return Card(box.node, f"scope {style}", title, subtitle, rows, inner, settings=settings)


def _scope_title(scope: Scope, most: int) -> str:
    """As many of the innermost parts as fit in `most` columns, and at least one."""
    parts = without_groups(scope)
    while len(parts) > 1 and columns(scope_name(parts)) > most:
        parts = parts[1:]
    return shortened(scope_name(parts), MAX_COLUMNS)


def _stub_card(stub: Stub, diagram: Diagram, graph: Graph) -> Card:
    """Names the far end of the undrawn link, and a click goes there."""
    box = diagram.boxes[stub.others[0]]
    name = scope_name(without_groups(box.scope)) if box.kind == "scope" else box.name or graph.nodes[box.node].name
    before = "to " if stub.outgoing else "from "
    after = f" +{len(stub.others) - 1}" if len(stub.others) > 1 else ""
    room = int((STUB_SIZE[0] - PADDING) / SMALL_CHARACTER) - len(before + after)
    return Card(box.node, "stub", before + shortened(name, room) + after)


def _size(card: Card) -> Size:
    small = max([columns(card.subtitle), *(columns(row.label) + 2 + columns(row.note) for row in card.rows)])
    beside = (columns(card.settings) + 1) * SMALL_CHARACTER if card.settings else 0
    width = max(columns(card.title) * TITLE_CHARACTER + beside, small * SMALL_CHARACTER, 40) + 2 * PADDING
    if card.is_pill:
        return round(width), PILL_HEIGHT
    return round(width), HEADER_HEIGHT + ROW_HEIGHT * len(card.rows) + (4 if card.rows else 0)
