"""A GraphProto as the graph that people see."""

from ...core.attributes import Attribute, LazyAttributes, TensorAttribute, comparable
from ...core.graph import Edge, Graph, InputSpec, Node
from ...wire.protobuf import Message
from .tensors import dtype_name, graphs, initializers


def graph_view(graph: Message, is_top: bool = True) -> Graph:
    """The nodes are the graph's own list, which has no inputs. So a node shows those that it reads as an attribute."""
    made = {
        name: Edge(position, output)
        for position, node in enumerate(graph.node)
        for output, name in enumerate(node.output)
        if name
    }
    weights = {tensor.name for tensor in initializers(graph)}
    inputs = tuple(input_spec(value) for value in graph.input if value.name not in weights)
    input_names = {spec.name for spec in inputs}
    nodes = []
    readers: dict[str, list[int]] = {}
    for position, node in enumerate(graph.node):
        inner = {a.name: a.g for a in node.attribute if a.HasField("g")}
        captured = [name for body in inner.values() for g in graphs(body) for n in g.node for name in n.input]
        used = list(dict.fromkeys([*node.input, *captured]))
        for name in used:
            if name in input_names:
                readers.setdefault(name, []).append(position)
        nodes.append(
            Node(
                name=node_name(node),
                op=str(node.op_type),
                kind="operator",
                inputs=tuple(made[name] for name in used if name in made),
                attrs=LazyAttributes(_attributes, node, used, input_names),
                tensors=tuple(name for name in used if name in weights and is_top),
                subgraphs={label: graph_view(body, is_top=False) for label, body in inner.items()},
            )
        )
    outputs = [value.name for value in graph.output if value.name in made]
    return Graph(
        tuple(nodes),
        tuple(made[name] for name in outputs),
        inputs,
        "onnx",
        output_names=tuple(map(str, outputs)),
        input_readers={str(name): tuple(positions) for name, positions in readers.items()},
    )


def node_name(node: Message) -> str:
    return str(node.name or next(iter(node.output), ""))


def input_spec(value: Message) -> InputSpec:
    kind = value.type.tensor_type
    shape = tuple(dim.dim_value if dim.dim_value > 0 else None for dim in kind.shape.dim)
    dtype = dtype_name(kind.elem_type) if kind.elem_type else None
    return InputSpec(value.name, shape if kind.HasField("shape") else None, dtype)


def described(value: Message) -> str:
    """An input or output, as in `image: float32 (batch, 3, 224, 224)`."""
    kind = value.type.tensor_type
    if not value.type.HasField("tensor_type"):
        return str(value.name)
    sizes = ", ".join(str(dim.dim_value if dim.dim_value > 0 else dim.dim_param or "?") for dim in kind.shape.dim)
    return f"{value.name}: {dtype_name(kind.elem_type)}" + (f" ({sizes})" if kind.HasField("shape") else "")


def _attributes(node: Message, used: list[str], input_names: set[str]) -> dict[str, Attribute]:
    found = {attribute.name: _value(attribute) for attribute in node.attribute if not attribute.HasField("g")}
    if fed := [name for name in used if name in input_names]:
        found["(graph inputs)"] = ", ".join(fed)
    return found


def _value(attribute: Message) -> Attribute:
    for field, value in attribute.ListFields():
        match field.name:
            case "i":
                return int(value)
            case "f":
                return comparable(value)
            case "s":
                return bytes(value)
            case "t":
                return TensorAttribute(tuple(value.dims), dtype_name(value.data_type))
            case "floats":
                return tuple(map(comparable, value))
            case "ints" | "strings":
                return tuple(value)
    return None
