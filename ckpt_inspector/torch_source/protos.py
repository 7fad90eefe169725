"""What is read from ONNX's messages: attributes, types, and who takes which value."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, GraphProto, NodeProto, TypeProto, helper, numpy_helper

from ..core.dtypes import numpy_dtype
from ..core.tensor import PartialShape
from ..translation.emitting import Refusal
from .values import DTYPES, Value

Type = tuple[str, PartialShape | None]

UNKNOWN: Type = "", None
STANDARD = ("", "ai.onnx")
_SCALED = ("Resize", "Upsample")  # whose settings are vectors of floats, as weights are


def dtype_name(code: int) -> str:
    with suppress(KeyError):
        return "string" if code == onnx.TensorProto.STRING else helper.tensor_dtype_to_np_dtype(code).name
    return ""


def type_of(proto: TypeProto) -> Type:
    tensor = proto.tensor_type
    sizes = (dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None for dim in tensor.shape.dim)
    return dtype_name(tensor.elem_type), tuple(sizes) if tensor.HasField("shape") else None


def array_of(proto: onnx.TensorProto) -> np.ndarray:
    if proto.data_location == onnx.TensorProto.EXTERNAL:  # the library would open whatever path it names
        raise Refusal("has a constant whose values are in another file")
    try:
        return numpy_helper.to_array(proto)
    except (ValueError, TypeError, KeyError) as error:
        raise Refusal(f"has a constant that cannot be read ({error})") from error


def attribute_value(attribute: AttributeProto) -> Any:
    """A float is given by the fewest digits that stand for the same float32."""
    value = helper.get_attribute_value(attribute)
    match attribute.type:
        case AttributeProto.STRING:
            return value.decode(errors="replace")
        case AttributeProto.STRINGS:
            return [each.decode(errors="replace") for each in value]
        case AttributeProto.TENSOR:
            return array_of(value)
        case AttributeProto.FLOAT if abs(value) < 3.4e38:
            return float(str(np.float32(value)))
    return value


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    return (attribute.g for attribute in node.attribute if attribute.type == AttributeProto.GRAPH)


def reads(node: NodeProto) -> Iterator[str]:
    """Its inputs, and whatever its subgraphs take."""
    yield from filter(None, node.input)
    for graph in subgraphs(node):
        yield from (name for inner in graph.node for name in reads(inner))
        yield from (output.name for output in graph.output)


def needed(graph: GraphProto) -> list[tuple[int, NodeProto]]:
    """The nodes that the outputs depend on, with their positions."""
    used, kept = {output.name for output in graph.output}, []
    for position, node in reversed(list(enumerate(graph.node))):
        if not used.isdisjoint(node.output):
            kept.append((position, node))
            used.update(reads(node))
    return kept[::-1]


def malformation(node: NodeProto, opset: int) -> str | None:
    """Writers count on the inputs that the schema requires, and on numbers where it wants numbers."""
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = onnx.IR_VERSION, {"": opset}
    outline = helper.make_node(node.op_type, node.input, node.output)
    for attribute in node.attribute:  # a subgraph is looked at when it is walked, with the values around it
        is_graph = attribute.type == AttributeProto.GRAPH
        outline.attribute.append(helper.make_attribute(attribute.name, GraphProto(name="g")) if is_graph else attribute)
    try:
        onnx.checker.check_node(outline, context)
    except onnx.checker.ValidationError as error:
        return str(error).splitlines()[0].rstrip(".")
    except UnicodeDecodeError:  # the checker's complaint quotes the name
        return "it has a name that is not UTF-8"
    return None


def inferred(node: NodeProto, inputs: Iterable[tuple[str, Value]], opset: int) -> Sequence[Type]:
    """The types of its outputs by ONNX's own rule, which sees the values of small constants."""
    types, data = {}, {}
    for name, value in inputs:
        if value.dtype not in DTYPES:
            return [UNKNOWN] * len(node.output)
        types[name] = helper.make_tensor_type_proto(
            helper.np_dtype_to_tensor_dtype(numpy_dtype(value.dtype)), value.shape
        )
        array = value.array if node.op_type in _SCALED else value.constant
        if array is not None:
            data[name] = numpy_helper.from_array(array, name)
    found = {}
    with suppress(onnx.defs.SchemaError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        schema = onnx.defs.get_schema(node.op_type, opset)
        opsets = [helper.make_opsetid("", opset)]
        found = onnx.shape_inference.infer_node_outputs(schema, node, types, data, opset_imports=opsets)
    return [type_of(found[name]) if name in found else UNKNOWN for name in node.output]


def merged(first: Type, second: Type) -> Type:
    """What either knows. The first is believed."""
    dtype, shape, other = first[0] or second[0], first[1], second[1]
    if shape is None or other is None or len(shape) != len(other):
        return dtype, other if shape is None else shape
    return dtype, tuple(b if a is None else a for a, b in zip(shape, other, strict=True))
