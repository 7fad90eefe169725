"""The shapes in a graph. They are those that the lowering finds, so an export and the screen never disagree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ....analysis.reachability import depth_first, reachable
from ....core.dtypes import is_numeric
from ....core.errors import CheckpointError
from ....core.graph import Graph
from ....core.shapes import Inference, InputShapes, Mismatch, fits, format_shape
from ....core.tensor import PartialShape, Tensor
from ....core.text import listed
from ....translation.emitting import Value
from ....translation.translated import Obstacle
from ....wire.protobuf import Message
from ..graphs.graph_file import GraphFile, attribute, node_name, placeholder_shape, split_input
from .graph import root_scope
from .layer_sizes import misfit, multiply_adds
from .scope import DEAD, Scope
from .signatures import output_types, plain, recorded_shape

_Shapes = tuple[PartialShape | None, ...]
_ONNX_MISFIT = "[ShapeInferenceError]"


def infer(name: str, file: GraphFile, graph: Graph, rows: Mapping[str, Tensor], inputs: InputShapes) -> Inference:
    """Of the model, its loss and what they take. Other plumbing, and the inside of a loop, stay unknown."""
    meta = file.meta
    records = meta.graph_def.node
    # No shape follows from the value of a variable, so none is read.
    tensors = {
        node.name: rows[row] if node.op == "Const" else replace(rows[row], data=None)
        for node in graph.nodes
        for row in node.tensors
        if row in rows
    }
    nodes = {record.name: record for record in records}
    positions = {node.name: position for position, node in enumerate(graph.nodes)}
    declared = {
        (node.name, output): shape
        for node in graph.nodes
        if node.kind == "input"
        for output, shape in enumerate(_fed_shapes(meta, nodes, nodes[node.name]))
    }
    mismatches, given = [], {}
    for text, shape in inputs.items():
        edge = split_input(text)
        wanted = declared.get(edge)
        if fits(shape, wanted):
            given[text] = tuple(b if a is None else a for a, b in zip(shape, wanted or shape, strict=True))
        else:
            message = f"{text} has the shape {format_shape(wanted)}, and not {format_shape(shape)}"
            mismatches.append(Mismatch(positions[edge[0]], message))
    scope = root_scope(name, meta, tensors, given, {}, file.held)
    for (source, output), wanted in declared.items():
        if nodes[source].op != "PlaceholderWithDefault":
            dtype = (output_types(nodes[source]) or ["float32"] * (output + 1))[output]
            scope.values.setdefault((source, output), Value(f"{source}:{output}", dtype, wanted))

    unknown: dict[str, list[str]] = defaultdict(list)
    for position in _model_in_order(graph, scope):
        record = records[position]
        obstacles = _lower(scope, record)
        if graph.nodes[position].plumbing == "loss":  # whose labels need not suit the inputs that are tried
            continue
        if inputs and (cause := _misfit(scope, record, obstacles)):  # as it was saved, TensorFlow has checked it
            mismatches.append(Mismatch(position, f"{record.name}: {cause}"))
        elif _loses_the_shape(scope, record):
            for op in dict.fromkeys(obstacle.op for obstacle in obstacles):
                unknown[op].append(record.name)

    outputs = [_output_shapes(scope, record) for record in records]
    named: dict[str, PartialShape | None] = {row: tensor.shape for row, tensor in rows.items()}
    for record, shapes in zip(records, outputs, strict=True):
        named |= {f"{record.name}:{output}": shape for output, shape in enumerate(shapes)}
    fed = {f"{source}:{output}".removesuffix(":0"): named.get(f"{source}:{output}") for source, output in declared}
    work = [
        None if node.subgraphs else multiply_adds(record, _input_shapes(scope, record), shapes)
        for node, record, shapes in zip(graph.nodes, records, outputs, strict=True)
    ]
    return Inference(named, fed, outputs, work, sorted(mismatches, key=lambda each: each.node), dict(unknown))


def _fed_shapes(meta: Message, nodes: Mapping[str, Message], node: Message) -> Sequence[PartialShape | None]:
    """As a placeholder, an iterator or a queue declares them."""
    if node.op.startswith("Placeholder"):
        return [placeholder_shape(meta, node)]
    count, shapes = len(output_types(node) or ()), plain(attribute(node, "output_shapes"))
    if node.op.startswith("Queue") and node.input and (queue := nodes.get(node_name(node.input[0]))):
        shapes = plain(attribute(queue, "shapes"))
        if "Many" in node.op or "UpTo" in node.op:
            shapes = [shape if shape is None else (None, *shape) for shape in shapes]
    recorded = [recorded_shape(node, output) for output in range(count)]
    return shapes if None in recorded and len(shapes) == count else recorded


def _model_in_order(graph: Graph, scope: Scope) -> list[int]:
    """Each node after those that it takes, down from the cuts. A loop is lowered as a whole, from its exits."""
    nodes, consumers = graph.nodes, defaultdict(list)
    for position, node in enumerate(nodes):
        for source in (*(edge.node for edge in node.inputs), *node.after):
            consumers[source].append(position)
    entries = [position for position, node in enumerate(nodes) if node.op in ("Enter", "RefEnter")]
    looped = set(reachable(entries, lambda k: [c for c in consumers[k] if nodes[c].op not in ("Exit", "RefExit")]))

    def sources(position: int) -> list[int]:
        is_cut = (nodes[position].name, 0) in scope.values
        return [] if is_cut else [edge.node for edge in reversed(nodes[position].inputs) if 0 <= edge.node < len(nodes)]

    order = depth_first((k for k, node in enumerate(nodes) if node.plumbing in (None, "loss")), sources)
    return [position for position in order if position not in looped]


def _lower(scope: Scope, node: Message) -> list[Obstacle]:
    """Gives what stood in the way. A shape that the file records serves where none was found."""
    obstacles, dtypes = scope.lowering.obstacles, output_types(node)
    if dtypes == []:
        return []
    obstacles.clear()
    try:
        scope.value(node.name)
    except CheckpointError:  # a damaged constant, which the diagnosis reports
        scope.values[node.name, 0] = Value(node.name, dtypes[0] if dtypes else "float32")
    for output in range(len(dtypes or [""])):
        value = scope.values.get((node.name, output), DEAD)
        if value is not DEAD and value.shape is None:
            scope.values[node.name, output] = value._replace(shape=recorded_shape(node, output))
    return list(obstacles.values())


def _misfit(scope: Scope, node: Message, obstacles: Sequence[Obstacle]) -> str | None:
    inputs = _input_shapes(scope, node)
    if cause := misfit(node, inputs, _output_shapes(scope, node)):
        return cause
    for obstacle in obstacles:
        if _ONNX_MISFIT in obstacle.cause:
            if obstacle.name != node.name:
                return f"inside it, {obstacle.name} {obstacle.cause}"
            reason = obstacle.cause.partition(_ONNX_MISFIT)[2].strip().rstrip(".")
            return f"{node.op} cannot take {listed(map(format_shape, inputs))}: {reason}"
    return None


def _loses_the_shape(scope: Scope, node: Message) -> bool:
    """Nobody asks for the shape of a handle or a text."""
    value = scope.values.get((node.name, 0), DEAD)
    return value.shape is None and is_numeric(value.dtype) and None not in _input_shapes(scope, node)


def _shape(scope: Scope, edge: tuple[str, int]) -> PartialShape | None:
    return scope.values.get(edge, DEAD).shape


def _input_shapes(scope: Scope, node: Message) -> Sequence[PartialShape | None]:
    return [_shape(scope, scope.edge(text)) for text in scope.sources(node)]


def _output_shapes(scope: Scope, node: Message) -> _Shapes:
    dtypes = output_types(node)
    return tuple(_shape(scope, (node.name, output)) for output in range(1 if dtypes is None else len(dtypes)))
