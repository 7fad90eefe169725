"""Writes a translated graph as an ONNX model."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import IO, Any

import numpy as np

from ..core.contents import Output
from ..core.conversion import NamedShapes, OnnxModel
from ..core.dtypes import numpy_dtype
from ..core.extras import import_extra
from ..core.source import Source
from ..core.tensor import Tensor
from .emitting import OPSET, OnnxNode, Subgraph, Value
from .pruning import needed
from .translated import Translated

INLINE_BYTES = (1 << 31) - (1 << 26)  # a protobuf ends at 2 GiB, and the graph needs some of that

_IR_VERSION = 10  # that of the opset
_PAGE = 4096


def onnx_model(translated: Translated, inputs: NamedShapes) -> OnnxModel:
    """`inputs` may give names to dynamic sizes."""
    return OnnxModel(*_model(import_extra("onnx", "onnx", translated.name), translated, inputs))


def model_files(model: OnnxModel, file_name: str) -> list[Output]:
    sources = {name: weight.dense() for name, weight in model.weights.items()}
    return _outputs(import_extra("onnx", "onnx", file_name), deepcopy(model.proto), sources, file_name)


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


def _outputs(onnx: Any, model: Any, weights: Mapping[str, Source], name: str) -> list[Output]:
    """Past the limit of a protobuf, the weights stream into a file beside the model."""
    is_inline = sum(source.size for source in weights.values()) <= INLINE_BYTES
    inline, placed, end = [], list[tuple[int, Source]](), 0
    for proto in (proto for proto in model.graph.initializer if proto.name in weights):
        source = weights[proto.name]
        if is_inline or source.size < _PAGE:  # shape inference reads small tensors, and only from the model
            inline.append(proto)
            continue
        placed.append((end + -end % _PAGE, source))
        end = placed[-1][0] + source.size
        proto.data_location = onnx.TensorProto.EXTERNAL
        for key, value in {"location": f"{name}.data", "offset": placed[-1][0], "length": source.size}.items():
            proto.external_data.add(key=key, value=str(value))

    def write_model(out: IO[bytes]) -> None:
        """Only now are values read, so that a preview reads none."""
        for proto in inline:
            proto.raw_data = weights[proto.name].read()
        out.write(model.SerializeToString())

    def write_data(out: IO[bytes]) -> None:
        for offset, source in placed:
            out.write(bytes(offset - out.tell()))
            source.copy_to(out)

    main = Output(name, model.ByteSize() + sum(weights[proto.name].size for proto in inline), write_model)
    return [main, Output(f"{name}.data", end, write_data)] if placed else [main]
