"""What shape inference adds to the screen. Its labels take no room, so a new input shape needs no new layout."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ...analysis.tracing import Wiring
from ...core.graph import Edge, Graph
from ...core.shapes import Inference
from ...core.tensor import PartialShape
from ...core.text import counted, listed
from .. import markup
from ..dimensions import shapes_text
from .diagram import Diagram
from .folding import nearest_holders

MAX_COLUMNS = 24


@dataclass(frozen=True)
class ShapeLabels:
    """By card: the shape to write where its arrows leave it, and which cannot take their inputs."""

    texts: Mapping[int, str] = field(default_factory=dict)
    failed: frozenset[int] = frozenset()


def label_shapes(
    graph: Graph, diagram: Diagram, inference: Inference | None, wiring: Wiring | None = None
) -> ShapeLabels:
    """A box has one label however many arrows leave it, and none if nothing is known. Reuse a `wiring` for speed."""
    if inference is None:
        return ShapeLabels(_declared_shapes(graph, diagram))
    exits = (wiring or Wiring(graph)).exits({i: box.members for i, box in enumerate(diagram.boxes) if box.members})
    labels = {}
    for number in {source for source, _ in diagram.links}:
        box = diagram.boxes[number]
        shapes: Iterable[PartialShape | None]
        if box.name:  # an input that is no node, as in ONNX
            shapes = [inference.inputs.get(box.name)]
        else:
            shapes = [shape_of(inference, e) for e in exits[number]] if box.members else inference.outputs[box.node]
        if label := _label(shapes):
            labels[number] = label
    failed = (card for mismatch in inference.mismatches for card in nearest_holders(graph, diagram, mismatch.node))
    return ShapeLabels(labels, frozenset(failed))


def fit_html(graph: Graph, inference: Inference, has_inputs: bool, hidden_inputs: int) -> str:
    """Whether the graph takes the input shapes that were typed. `hidden_inputs` have no field to type in."""
    if inference.mismatches:
        node = graph.nodes[inference.mismatches[0].node]
        badge, notes = markup.badge("fails", "error"), [f"at {node.name}."]
    elif has_inputs:
        shapes = [shape_of(inference, edge) for edge in graph.outputs]
        is_complete = not inference.unknown_operators and all(s is not None and None not in s for s in shapes)
        badge = markup.badge("fits", "safe") if is_complete else markup.badge("partly known", "info")
        notes = [f"Output {shapes_text(shapes)}."]
    else:
        badge, notes = "", ["Type a shape and press Enter to try it."]
    if inference.unknown_operators:
        notes.append(f"There is no shape rule for {listed(inference.unknown_operators)}.")
    if hidden_inputs:
        notes.append(f"No field is shown for {counted(hidden_inputs, 'more input')}.")
    return f"{badge} {markup.muted(' '.join(notes))}".lstrip()


def shape_of(inference: Inference, edge: Edge) -> PartialShape | None:
    """A damaged file may name a node or an output that does not exist."""
    outputs = inference.outputs[edge.node] if 0 <= edge.node < len(inference.outputs) else ()
    return outputs[edge.output] if 0 <= edge.output < len(outputs) else None


def _declared_shapes(graph: Graph, diagram: Diagram) -> dict[int, str]:
    """Of the inputs, as the file has them."""
    declared = {spec.name: _label([spec.shape]) for spec in graph.input_specs}
    inputs = ((i, box.name or graph.nodes[box.node].name) for i, box in enumerate(diagram.boxes) if box.kind == "input")
    return {number: declared[name] for number, name in inputs if declared.get(name)}


def _label(shapes: Iterable[PartialShape | None]) -> str:
    text = shapes_text([shape for shape in shapes if shape is not None])
    return text if len(text) <= MAX_COLUMNS else f"{text[: MAX_COLUMNS - 1]}…"
