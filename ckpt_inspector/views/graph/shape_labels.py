"""What shape inference adds to a scene. It takes no room, so a new input shape needs no new layout."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ...analysis.tracing import Wiring
from ...core.graph import Edge, Graph
from ...core.shapes import Inference
from ...core.tensor import PartialShape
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
        return ShapeLabels()
    exits = (wiring or Wiring(graph)).exits({i: box.members for i, box in enumerate(diagram.boxes) if box.members})
    labels = {}
    for number in {source for source, _ in diagram.links}:
        box = diagram.boxes[number]
        shapes = [shape_of(inference, edge) for edge in exits[number]] if box.members else inference.outputs[box.node]
        if label := _label(shapes):
            labels[number] = label
    failed = (card for mismatch in inference.mismatches for card in nearest_holders(graph, diagram, mismatch.node))
    return ShapeLabels(labels, frozenset(failed))


def shape_of(inference: Inference, edge: Edge) -> PartialShape | None:
    """A damaged file may name a node or an output that does not exist."""
    outputs = inference.outputs[edge.node] if 0 <= edge.node < len(inference.outputs) else ()
    return outputs[edge.output] if 0 <= edge.output < len(outputs) else None


def _label(shapes: Iterable[PartialShape | None]) -> str:
    text = shapes_text([shape for shape in shapes if shape is not None])
    return text if len(text) <= MAX_COLUMNS else f"{text[: MAX_COLUMNS - 1]}…"
