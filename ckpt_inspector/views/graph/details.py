"""All that is known of one node, as HTML."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...analysis.tracing import bodies_of
from ...core.errors import CheckpointError
from ...core.findings import Finding
from ...core.graph import Edge, Graph, Node
from ...core.shapes import Inference
from ...core.tensor import Tensor
from ...core.text import counted
from .. import markup
from ..dimensions import compact
from .attributes import attribute_texts
from .diagram import Parameter, parameters_of
from .labels import tensor_note
from .level import Level
from .shape_labels import shape_of

MAX_LINES = 200
MAX_FINDINGS = 20
MAX_CHARACTERS = 1000


def details_html(level: Level, tensors: Mapping[str, Tensor], position: int, inference: Inference | None = None) -> str:
    graph = level.graph
    node = graph.nodes[position]
    parameters = parameters_of(graph, level.flat, position)
    folded = {parameter.node for parameter in parameters} - {position}
    attributes = _section("Attributes", list(attribute_texts(graph, node).items()))
    sections = {
        "Output": _output_lines(inference, position) if inference and node.kind != "parameter" else [],
        "Inputs": [_input_line(graph, edge, inference) for edge in node.inputs if edge.node not in folded],
        "Runs after": [_input_line(graph, Edge(other)) for other in node.after],
        "Parameters" if node.kind == "operator" else "Tensor": [_tensor_line(graph, tensors, p) for p in parameters],
        "Operators inside": [(op, f"{count:,}") for op, count in _inner_operators(node).most_common()],
        "Subgraphs": [(name, counted(len(body.nodes), "node")) for name, body in node.subgraphs.items()],
    }
    if node.kind != "operator":
        sections["Used by"] = _user_lines(level, position)
    kind = node.op if node.kind == "operator" else node.kind.capitalize()
    purpose = f' <span class="ckpt-graph-note">plumbing: {brief_text(node.plumbing)}</span>' if node.plumbing else ""
    mismatches = [mismatch for mismatch in inference.mismatches if mismatch.node == position] if inference else []
    faults = "".join(f'<div class="mismatch">Fails {brief_text(mismatch.message)}.</div>' for mismatch in mismatches)
    faults += "".join(map(_finding, level.findings_of(position)[:MAX_FINDINGS]))
    if not level.changed.isdisjoint({position, *folded}):
        purpose += ' <span class="changed">changed by the last fix</span>'
    body = "".join(_section(title, lines) for title, lines in sections.items())
    return (
        f'<div class="ckpt-graph-details"><div class="heading"><b>{brief_text(kind)}</b> '
        f"<code>{brief_text(node.name)}</code>{purpose}</div>{attributes}{faults}{body}</div>"
    )


def brief_text(text: str) -> str:
    """HTML that shows text from a file as it is, up to a length."""
    return markup.text(_clipped(text))


def error_text(error: Exception) -> str:
    return str(error) if isinstance(error, CheckpointError) else f"{type(error).__name__}: {error}"


def _clipped(text: str) -> str:
    return f"{text[:MAX_CHARACTERS]}… ({len(text):,} characters)" if len(text) > MAX_CHARACTERS else text


def _finding(finding: Finding) -> str:
    brief = replace(finding, message=_clipped(finding.message))
    return f'<div class="finding {finding.severity}">{markup.finding(brief)}</div>'


def _user_lines(level: Level, position: int) -> list[tuple[str, str]]:
    """The model's operators, also behind a read. Plumbing is only counted, unless it is drawn."""
    nodes, flat = level.graph.nodes, level.flat
    readers = level.wiring.consumers(position)
    boxes = (flat.boxes[box].node for box in flat.holders.get(position, ()))
    users = dict.fromkeys([*(node for node in boxes if node != position), *readers])
    hidden = {node for node in users if nodes[node].plumbing and not level.shows_plumbing}
    lines = [(nodes[node].name, nodes[node].op) for node in users if node not in hidden] or [("no operator", "")]
    return lines + ([(counted(len(hidden), "plumbing node"), "")] if hidden else [])


def _inner_operators(node: Node) -> Counter[str]:
    inside = (inner for body in bodies_of(node) for inner in body.nodes)
    return Counter(inner.op for inner in inside if inner.kind == "operator" and not inner.subgraphs)


def _input_line(graph: Graph, edge: Edge, inference: Inference | None = None) -> tuple[str, str]:
    if not 0 <= edge.node < len(graph.nodes):
        return f"node {edge.node}", "not in the graph"
    source = graph.nodes[edge.node]
    kind = source.op if source.kind == "operator" else source.kind
    origin = f"{kind}, output {edge.output}" if edge.output else kind
    shape = shape_of(inference, edge) if inference else None
    return source.name, origin if shape is None else f"{compact(shape)}, {origin}"


def _output_lines(inference: Inference, position: int) -> list[tuple[str, str]]:
    shapes = inference.outputs[position]
    lines = [(f"shape {index}" if len(shapes) > 1 else "shape", compact(shape)) for index, shape in enumerate(shapes)]
    if count := inference.multiply_adds[position]:
        lines.append(("multiply-adds", f"{count:,}"))
    return lines


def _tensor_line(graph: Graph, tensors: Mapping[str, Tensor], parameter: Parameter) -> tuple[str, str]:
    if parameter.tensor is None:
        return graph.nodes[parameter.node].name, tensor_note(None)
    tensor = tensors.get(parameter.tensor)
    return parameter.tensor, tensor_note(tensor) + (f", {tensor.dtype}" if tensor and tensor.dtype else "")


def _section(title: str, lines: Sequence[tuple[str, str]]) -> str:
    if not lines:
        return ""
    if len(lines) > MAX_LINES:
        lines = [*lines[:MAX_LINES], (f"and {len(lines) - MAX_LINES:,} more", "")]
    pairs = "".join(f"<div><dt>{brief_text(key)}</dt><dd>{brief_text(value)}</dd></div>" for key, value in lines)
    return f'<section><div class="caption">{title}</div><dl>{pairs}</dl></section>'
