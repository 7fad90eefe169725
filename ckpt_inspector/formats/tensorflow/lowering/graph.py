"""From a graph with its tensors to what the writer of an ONNX model takes."""

from collections.abc import Mapping, Sequence

import numpy as np

from ....analysis.samples import seeded_inputs
from ....core.dtypes import numpy_dtype
from ....core.graph import InputSpec
from ....core.shapes import InputShapes
from ....core.tensor import PartialShape, Tensor
from ....translation.emitting import Builder, OnnxNode, Value
from ....translation.model import needed
from ....translation.translated import Translated
from ....wire.protobuf import Message
from ..graphs.graph_file import split_input
from .facts import Facts
from .scope import Lowering, Scope
from .signatures import output_types


def root_scope(
    name: str, meta: Message, tensors: Mapping[str, Tensor], inputs: InputShapes, constants: Mapping[str, object]
) -> Scope:
    """Nothing is lowered until the scope is asked for a value. `tensors` are by the name of their node."""
    nodes = meta.graph_def.node
    builder = Builder([*(node.name for node in nodes), *(tensor.name for tensor in tensors.values()), *inputs])
    is_frozen = not meta.HasField("saver_def")
    scope = Lowering(meta, Facts(builder, name, is_frozen), tensors).root({})

    def dtype_of(text: str) -> str:
        node, output = split_input(text)
        return (output_types(scope.nodes[node]) or ["float32"] * (output + 1))[output]

    for text, shape in inputs.items():
        value = scope.values[split_input(text)] = Value(text.removesuffix(":0"), dtype_of(text), tuple(shape))
        scope.lowering.inputs.append(value)
    for text, given in constants.items():
        scope.values[split_input(text)] = builder.constant(np.asarray(given, numpy_dtype(dtype_of(text))))
    return scope


def lower(
    name: str,
    meta: Message,
    tensors: Mapping[str, Tensor],
    inputs: InputShapes,
    outputs: Sequence[str],
    constants: Mapping[str, object],
) -> Translated:
    scope = root_scope(name, meta, tensors, inputs, constants)
    lowering, builder = scope.lowering, scope.facts.builder
    values = [scope.value(text) for text in outputs]
    taken = {value.name for value in lowering.inputs} | scope.facts.weights.keys()
    results = []
    for text, value in zip(outputs, values, strict=True):
        stem = text.removesuffix(":0")
        results.append(value._replace(name=builder.fresh(stem) if stem in taken else stem))
        taken.add(stem)
        builder.nodes.append(OnnxNode("Identity", [value.name], [results[-1].name], {}))
    _, used = needed(builder.nodes, {value.name for value in results})
    return Translated(
        name,
        builder,
        [value for k, value in enumerate(lowering.inputs) if k < len(inputs) or value.name in used],
        results,
        [tensor for key, tensor in scope.facts.weights.items() if key in used],
        list(dict.fromkeys(obstacle for key, obstacle in lowering.obstacles.items() if key in used)),
        lowering.changes,
        _samples,
    )


def _samples(declared: Mapping[str, tuple[PartialShape, str]]) -> dict[str, np.ndarray] | None:
    return seeded_inputs((InputSpec(name, *kind) for name, kind in declared.items()), {})
