"""Writes a translated graph as an ONNX model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.contents import Output
from ..core.conversion import NamedShapes, OnnxModel
from ..core.dtypes import numpy_dtype
from ..core.extras import import_extra
from ..core.source import Source
from ..core.tensor import Tensor
from ..wire.hollow import hold
from ..wire.protobuf import copied
from .emitting import OPSET, OnnxNode, Subgraph, Value
from .pruning import needed
from .streaming import streamed, within_limit
from .translated import Translated

_IR_VERSION = 10  # that of the opset


def onnx_model(translated: Translated, inputs: NamedShapes) -> OnnxModel:
    """`inputs` may give names to dynamic sizes."""
    return OnnxModel(*_model(import_extra("onnx", "onnx", translated.name), translated, inputs))


def model_files(model: OnnxModel, file_name: str) -> list[Output]:
    """Values are read only as they are written, so a preview reads none."""
    proto, held = copied(model.proto), dict[str, Source]()
    for tensor in (tensor for tensor in proto.graph.initializer if tensor.name in model.weights):
        tensor.raw_data = hold(model.weights[tensor.name].dense(), held)
    proto, data = within_limit(proto, held, f"{file_name}.data", lambda each: each.graph.initializer)
    return [Output.copied(*each) for each in {file_name: streamed(file_name, proto, held), **data}.items()]


def _model(onnx: Any, translated: Translated, inputs: NamedShapes) -> tuple[Any, dict[str, Tensor]]:
    """The model, whose stored weights have no values yet, and those values."""
    helper, builder = onnx.helper, translated.builder

    def code(dtype: str) -> Any:
        return helper.np_dtype_to_tensor_dtype(numpy_dtype(dtype))

    def declared(value: Value, labels: Sequence[object] = ()) -> Any:
        sizes = value.shape and [
            size if size is not None else labels[axis] if labels and labels[axis] else f"{value.name}_{axis}"
            for axis, size in enumerate(value.shape)
        ]
        return helper.make_tensor_value_info(value.name, code(value.dtype), sizes)

    def attribute(value: Any) -> Any:
        if isinstance(value, Subgraph):
            inputs, outputs = (
                [helper.make_tensor_value_info(end.name, code(end.dtype), end.shape) for end in ends]
                for ends in (value.inputs, value.outputs)
            )
            return helper.make_graph([written(node) for node in value.nodes], outputs[0].name, inputs, outputs)
        return code(value.name) if isinstance(value, np.dtype) else value

    def written(node: OnnxNode) -> Any:
        attributes = {name: attribute(value) for name, value in node.attributes.items()}
        return helper.make_node(node.op, node.inputs, node.outputs, node.outputs[0], **attributes)

    nodes, used = needed(builder.nodes, {value.name for value in translated.outputs})
    weights = [weight for weight in translated.weights if weight.name in used]
    graph = helper.make_graph(
        [written(node) for node in nodes],
        translated.name,
        [declared(value, inputs.get(value.name, ())) for value in translated.inputs],
        [declared(value) for value in translated.outputs],
        [onnx.TensorProto(name=w.name, dims=w.shape, data_type=code(w.dtype or "")) for w in weights]
        + [onnx.numpy_helper.from_array(array, name) for name, array in builder.constants.items() if name in used],
    )
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="ckpt_inspector")
    return model, {weight.name: weight for weight in weights}
