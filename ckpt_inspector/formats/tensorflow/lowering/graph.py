"""From a graph with its tensors to what the writer of an ONNX model takes."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....analysis.samples import seeded_inputs
from ....core.conversion import OwnValue
from ....core.dtypes import is_numeric
from ....core.errors import OptionError
from ....core.graph import InputSpec
from ....core.shapes import InputShapes, format_shape
from ....core.source import Source
from ....core.tensor import PartialShape, Tensor
from ....core.text import listed, suggestion
from ....translation.emitting import Builder, OnnxNode, Value
from ....translation.export import as_constant
from ....translation.pruning import needed
from ....translation.simplifying import simplified
from ....translation.translated import Obstacle, Translated
from ....wire.protobuf import Message
from ..graphs.graph_file import placeholder_shape, split_input
from .ends import inner_nodes, signature_ends, upstream
from .facts import Facts
from .scope import DEAD, UNTRANSLATED, Lowering, Scope
from .signatures import output_types, recorded_shape


def root_scope(
    name: str,
    meta: Message,
    tensors: Mapping[str, Tensor],
    inputs: InputShapes,
    constants: Mapping[str, Any],
    held: Mapping[str, Source],
) -> Scope:
    """Nothing is lowered until the scope is asked for a value. `tensors` are by the name of their node."""
    names = [node.name for node in meta.graph_def.node]
    builder = Builder([*names, *(tensor.name for tensor in tensors.values()), *inputs])
    lowering = Lowering(meta, Facts(builder, name, is_frozen=not meta.HasField("saver_def")), tensors, held)
    scope = lowering.root({})
    given = [text.removesuffix(":0") for text in (*inputs, *constants)]
    if twice := [text for text in dict.fromkeys(given) if given.count(text) > 1]:
        raise OptionError(f"{listed(twice)} is named twice in 'inputs' and 'constants'.")
    for text in (*inputs, *constants):
        node, dtype = _find(name, scope, text)
        declared = placeholder_shape(meta, node) if node.op.startswith("Placeholder") else None
        if text in inputs:
            value = Value(text.removesuffix(":0"), dtype, tuple(inputs[text]))
            lowering.inputs.append(value)
        elif is_numeric(dtype):
            value = builder.constant(as_constant(text, np.asarray(constants[text]), dtype))
        else:
            raise OptionError(f"{name}: {text} is of type {dtype}, and a constant has to be a number.")
        if declared is not None and len(declared) != len(value.shape or ()):
            raise OptionError(f"{name}: {text} has the shape {format_shape(declared)}, and not {value.shape}.")
        (scope.values if node.name in scope.nodes else lowering.inner_cuts)[split_input(text)] = value
    return scope


def _find(file: str, scope: Scope, text: str) -> tuple[Message, str]:
    """The node of a value that the user names, and its type. It may lie in a function that the signature calls."""
    (name, output), meta = split_input(text), scope.lowering.meta
    nodes = scope.nodes
    if name not in nodes:
        nodes = ChainMap(dict(nodes), inner_nodes(meta, upstream(nodes, signature_ends(meta)[1])))
    if name not in nodes or output < 0:
        raise OptionError(f"{file} has no node {name!r}. {suggestion(name, nodes)}")
    types = output_types(nodes[name])
    if types is not None and output >= len(types):
        raise OptionError(f"{file}: {name} ({nodes[name].op}) has no output {output}.")
    return nodes[name], "float32" if types is None else types[output]


def lower(
    name: str,
    meta: Message,
    tensors: Mapping[str, Tensor],
    inputs: InputShapes,
    outputs: Sequence[str],
    constants: Mapping[str, Any],
    keeps_loops: bool = False,
    keeps_values: bool = False,
    held: Mapping[str, Source] = {},
) -> Translated:
    scope = root_scope(name, meta, tensors, inputs, constants, held)
    scope.lowering.keeps_loops = keeps_loops
    lowering, facts, builder = scope.lowering, scope.facts, scope.facts.builder
    values = [_output(name, scope, text) for text in outputs]
    taken = {value.name for value in lowering.inputs} | facts.weights.keys()
    results = []
    for text, value in zip(outputs, values, strict=True):
        stem = text.removesuffix(":0")
        is_free = stem not in taken and split_input(text)[0] in scope.nodes
        results.append(value._replace(name=stem if is_free else builder.fresh(stem)))
        taken.add(stem)
        builder.nodes.append(OnnxNode("Identity", [value.name], [results[-1].name], {}))
    builder.nodes, used = needed(builder.nodes, {value.name for value in results})
    order = signature_ends(meta)[0] + list(scope.nodes)
    found = [value for value in lowering.inputs[len(inputs) :] if value.name in used]
    found.sort(key=lambda value: order.index(value.name if value.name in order else split_input(value.name)[0]))
    fed = [*lowering.inputs[: len(inputs)], *found]
    obstacles = list(dict.fromkeys(obstacle for key, obstacle in lowering.obstacles.items() if key in used))
    if not obstacles and all(value.shape is not None for value in fed):  # ONNX declares the rank of every output
        cause = "has a rank that only a run would show; give more of the sizes in 'inputs'"
        obstacles = [Obstacle(0, value.name, "The output", cause) for value in results if value.shape is None]
    weights = [tensor for key, tensor in facts.weights.items() if key in used]
    changes = [f"Fixed {text} at {np.asarray(value).tolist()}." for text, value in constants.items()]
    if updates := dict.fromkeys(lowering.updates):
        changes.append(f"Left out the updates {listed(updates)}: every run starts from the stored variables.")
    cut = _cut(lowering, fed, values) if obstacles else []
    translated = Translated(name, builder, fed, results, weights, obstacles, changes + lowering.changes, _samples, cut)
    holders = {value.name: scope.nodes.get(value.name) for value in fed}
    shapes = {key: placeholder_shape(meta, n) for key, n in holders.items() if n and n.op.startswith("Placeholder")}
    translated = replace(translated, declared={key: shape for key, shape in shapes.items() if shape is not None})
    if obstacles or translated.unshaped:
        return translated
    if keeps_values:
        named = lowering.named.items()
        own = [OwnValue(f"{node}:{k}".removesuffix(":0"), value.name, node) for (node, k), value in named]
        return replace(translated, values=own)
    return simplified(translated, facts.shapes | {value.name: value.shape for value in (*fed, *results)})


def _output(file: str, scope: Scope, text: str) -> Value:
    node, _ = _find(file, scope, text)
    if node.name in scope.nodes:
        value = scope.value(text)
    else:
        for end in signature_ends(scope.lowering.meta)[1]:
            scope.value(end)
        value = scope.lowering.named.get(split_input(text), DEAD)
    if value is DEAD:
        raise OptionError(f"{file}: {text} is not computed exactly once with these constants. Choose another output.")
    if value.shape is None and (recorded := recorded_shape(node, split_input(text)[1])) is not None:
        value = value._replace(shape=(None,) * len(recorded))
    if not is_numeric(value.dtype) and value.name not in scope.lowering.doubtful:
        return scope.obstacle(node.name, node.op, f"gives a value of type {value.dtype}", [value], [("bool", None)])[0]
    return value


def _cut(lowering: Lowering, inputs: Sequence[Value], outputs: Sequence[Value]) -> list[str]:
    """The last values before the obstacles: what they take, and the outputs that do without them."""
    blocked, computed, edge = set[str](), {value.name for value in inputs}, [value.name for value in outputs]
    weighted = set(lowering.facts.weights)
    for node in lowering.facts.builder.nodes:
        taken = [*node.inputs, *node.captured]
        if not weighted.isdisjoint(taken):
            weighted.update(node.outputs)
        if _is_untranslated(node) or not blocked.isdisjoint(taken):
            blocked.update(node.outputs)
            edge += taken
        elif node.op != "Shape" and not computed.isdisjoint(taken):
            computed.update(node.outputs)
    computed -= {value.name for value in inputs}
    if weighted:  # what precedes every layer is no model
        computed &= weighted
    named = reversed(lowering.named.items())  # of the names that a value has, the first is that of its maker
    names = {value.name: f"{node}:{k}".removesuffix(":0") for (node, k), value in named}
    return [names[name] for name in dict.fromkeys(edge) if name in computed and name in names]


def _is_untranslated(node: OnnxNode) -> bool:
    return node.op == UNTRANSLATED or any(_is_untranslated(each) for body in node.subgraphs for each in body.nodes)


def _samples(declared: Mapping[str, tuple[PartialShape, str]]) -> dict[str, np.ndarray] | None:
    return seeded_inputs((InputSpec(name, *kind) for name, kind in declared.items()), {})
