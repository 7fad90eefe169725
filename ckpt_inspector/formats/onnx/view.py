"""A GraphProto as the graph that people see."""

from ...core.graph import Edge, Graph, Node
from ...wire.protobuf import Message
from .tensors import dtype_name, graphs

_MOST_ITEMS = 16


def graph_view(graph: Message, is_top: bool = True) -> Graph:
    """The nodes are the graph's own list, which has no inputs. So a node shows those that it reads as an attribute."""
    made = {
        name: Edge(position, output)
        for position, node in enumerate(graph.node)
        for output, name in enumerate(node.output)
        if name
    }
    weights = {tensor.name for tensor in graph.initializer} | {each.values.name for each in graph.sparse_initializer}
    inputs = [value.name for value in graph.input if value.name not in weights]
    nodes = []
    for node in graph.node:
        inner = {a.name: a.g for a in node.attribute if a.HasField("g")}
        captured = [name for body in inner.values() for g in graphs(body) for n in g.node for name in n.input]
        used = list(dict.fromkeys([*node.input, *captured]))
        attrs = {a.name: _text(a) for a in node.attribute if a.name not in inner}
        if fed := [name for name in used if name in inputs]:
            attrs["(graph inputs)"] = ", ".join(fed)
        nodes.append(
            Node(
                name=str(node.name or next(iter(node.output), "")),
                op=str(node.op_type),
                kind="operator",
                inputs=tuple(made[name] for name in used if name in made),
                attrs=attrs,
                tensors=tuple(name for name in used if name in weights and is_top),
                subgraphs={label: graph_view(body, is_top=False) for label, body in inner.items()},
            )
        )
    outputs = tuple(made[value.name] for value in graph.output if value.name in made)
    return Graph(tuple(nodes), outputs, other_inputs=tuple(inputs))


def described(value: Message) -> str:
    """An input or output, as in `image: float32 (batch, 3, 224, 224)`."""
    kind = value.type.tensor_type
    if not value.type.HasField("tensor_type"):
        return str(value.name)
    sizes = ", ".join(str(dim.dim_value if dim.dim_value > 0 else dim.dim_param or "?") for dim in kind.shape.dim)
    return f"{value.name}: {dtype_name(kind.elem_type)}" + (f" ({sizes})" if kind.HasField("shape") else "")


def _text(attribute: Message) -> str:
    for field, value in attribute.ListFields():
        match field.name:
            case "i" | "f":
                return f"{value:.7g}" if field.name == "f" else str(value)
            case "s":
                return str(value[:200].decode(errors="replace"))
            case "t":
                return f"a tensor of shape {tuple(value.dims)}"
            case "ints" | "floats" | "strings":
                return str(list(value[:_MOST_ITEMS])) + (" ..." if len(value) > _MOST_ITEMS else "")
    return ""
