"""Translates a whole graph, and gathers everything that stands in the way."""

from dataclasses import replace
from functools import partial

from ....core.errors import FixRefusedError
from ....core.shapes import Inference, InputShapes
from ....translation.builder import Builder, OnnxNode, Value
from ....translation.emitting import Size
from ....translation.obstacles import Obstacle, Refusal
from ....translation.translated import Translated
from ..contents import MXNetContents
from ..operators.lowering import Translation, translator_of
from ..operators.table import ShapeError
from ..rules.densify import densify
from ..rules.strip_training_head import inference_graph
from ..settings import SettingError
from ..symbol import Symbol, SymbolNode

_PROBE_SIZE = 1009  # a prime that no layer has by chance


def _prepared(contents: MXNetContents) -> tuple[MXNetContents, list[str]]:
    assert contents.symbol
    symbol, changes = inference_graph(contents.symbol.explicit())
    contents = replace(contents.without_states(), symbol=symbol)
    try:
        dense = densify(contents)
    except FixRefusedError:  # its sparse operators have no translation, which is said with the rest
        return contents, changes
    return dense.contents, [*changes, *dense.changes]


def translate(original: MXNetContents, inputs: InputShapes) -> tuple[Translated, MXNetContents]:
    """Also returns the model as it was translated: dense, and without its training heads.

    A node after an obstacle is still looked at, so that all unsupported operators are found at once.
    """
    contents, changes = _prepared(original)
    symbol = contents.symbol
    assert symbol and contents.symbol_name
    # A label goes with its head, unless the caller names it, and so means to feed it.
    labels = [
        Value(n, original.input_dtype(n), inputs[n])
        for n in original.input_names
        if n in inputs and n not in contents.variables
    ]
    inputs = {name: shape for name, shape in inputs.items() if name in contents.variables}
    inference = contents.infer(inputs)
    builder = Builder([*contents.variables, *(label.name for label in labels)])
    variables = {name: _variable(contents, name, inference) for name in contents.variables}
    failures = {mismatch.node: f"fails {mismatch.message}" for mismatch in inference.mismatches}
    values: list[list[Value] | None] = []
    obstacles = []
    for position, node in enumerate(symbol.nodes):
        values.append([variables[node.name]] if node.is_variable else None)
        try:
            if position in failures:
                raise Refusal(failures[position])
            if not node.is_variable:
                size = partial(_input_size, contents, inputs, variables, builder, position)
                values[-1] = _translate_node(builder, symbol, node, values, inference, position, size)
        except (Refusal, ShapeError, SettingError) as refusal:
            obstacles.append(Obstacle(position, node.name, node.op, str(refusal)))
    outputs = []
    for node_position, index, *_ in () if obstacles else symbol.heads:
        given, node = values[node_position] or [], symbol.nodes[node_position]
        if index >= len(given):
            cause = f"has an output {index} that is only for training"
            obstacles.append(Obstacle(node_position, node.name, node.op, cause, is_computed=True))
            continue
        outputs.append(builder.output(given[index], f"{node.name}_output{index or ''}"))
    fed = [*(variables[name] for name in contents.input_names), *labels]
    weights = [contents.tensor(name) for name, variable in contents.variables.items() if variable.is_parameter]
    translated = Translated(
        contents.symbol_name, builder, fed, outputs, weights, obstacles, changes, contents.sample_inputs
    )
    return translated, contents


def _variable(contents: MXNetContents, name: str, inference: Inference) -> Value:
    row = contents.by_name.get(name)
    return Value(name, (row and row.dtype) or contents.input_dtype(name), inference.named.get(name))


def _output(values: list[list[Value] | None], symbol: Symbol, entry: tuple[int, ...]) -> Value | None:
    outputs = values[entry[0]]
    if outputs is not None and entry[1] >= len(outputs):
        raise Refusal(f"takes output {entry[1]} of {symbol.nodes[entry[0]].name}, which is only for training")
    return None if outputs is None else outputs[entry[1]]


def _translate_node(
    builder: Builder,
    symbol: Symbol,
    node: SymbolNode,
    values: list[list[Value] | None],
    inference: Inference,
    position: int,
    input_size: "partial[Size]",
) -> list[Value] | None:
    if (translator := translator_of(node.op)) is None:
        raise Refusal("has no translation")
    inputs = []
    for entry in node.inputs:
        known = inference.outputs[entry[0]]
        shape = known[entry[1]] if entry[1] < len(known) else None
        if (value := _output(values, symbol, entry)) is None and shape is None:
            return None  # it cannot be judged until the obstacle before it is gone
        inputs.append(value or Value("", "float32", shape))
    shapes = inference.outputs[position]
    translation = Translation(builder, node, inputs, shapes, version=symbol.version or (0, 8, 0), input_size=input_size)
    result = translator.rule(translation)
    if unread := translation.settings.unread(translator.ignored):
        raise Refusal(f"has no translation for {', '.join(unread)}")
    outputs = [result] if isinstance(result, Value) else list(result)
    return [value._replace(shape=shapes[k]) if k < len(shapes) else value for k, value in enumerate(outputs)]


def _input_size(
    contents: MXNetContents,
    inputs: InputShapes,
    variables: dict[str, Value],
    builder: Builder,
    position: int,
    axis: int,
) -> Size:
    """MXNet infers a start state's batch size backwards. Find the input that it comes from by trying each."""
    for name in contents.input_names:
        shape = variables[name].shape or ()
        for source in (source for source, size in enumerate(shape) if size is None):
            probe = {**inputs, name: (*shape[:source], _PROBE_SIZE, *shape[source + 1 :])}
            found = contents.infer(probe).outputs[position][0]
            if found is not None and found[axis] == _PROBE_SIZE:
                size = Value(builder.fresh(f"{name}/size"), "int64", (1,))
                builder.nodes.append(OnnxNode("Shape", [name], [size.name], {"start": source, "end": source + 1}))
                return size
    raise Refusal("has a size that no input fixes")
