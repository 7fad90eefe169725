"""A Keras configuration as a graph of layers. The configuration is only read: nothing that it names is imported."""

from collections.abc import Sequence
from typing import Any

from ...core.graph import Edge, Graph, InputSpec, Node
from .ordering import operands, references
from .stored import StoredLayer, entries_of


def graph_view(model: Any, layers: Sequence[StoredLayer], is_nested: bool = False) -> Graph | None:
    if entries_of(model) is None:
        return None
    config, nodes = model["config"], []
    positions = {stored.name: position for position, stored in enumerate(layers)}
    for position, stored in enumerate(layers):
        name, layer = stored.name, stored.entry
        kind, settings = str(layer.get("class_name", "")), layer["config"] if isinstance(layer["config"], dict) else {}
        if "inbound_nodes" in layer:
            inputs = tuple(
                Edge(positions[source])
                for source in dict.fromkeys(each[0] for each in operands(layer["inbound_nodes"]))
                if source in positions
            )
        else:
            inputs = (Edge(position - 1),) if position else ()
        inner = graph_view(layer, stored.inner, is_nested=True)
        nodes.append(
            Node(
                name=name,
                op=kind,
                kind="input" if kind == "InputLayer" else "operator",
                inputs=inputs,
                attrs={key: value for key, value in settings.items() if key != "layers"},
                tensors=() if is_nested else tuple(stored.rows),
                subgraphs={"layers": inner} if inner else {},
            )
        )
    outputs = config.get("output_layers") if isinstance(config, dict) else None
    ends = [positions[name] for name, *_ in references(outputs) if name in positions]
    specs = tuple(input_spec(node) for node in nodes if node.kind == "input")
    return Graph(tuple(nodes), tuple(map(Edge, ends or range(len(nodes))[-1:])), specs, "keras")


def input_spec(node: Node) -> InputSpec:
    sizes, dtype = node.attrs.get("batch_shape") or node.attrs.get("batch_input_shape"), node.attrs.get("dtype")
    shape = tuple(size if isinstance(size, int) else None for size in sizes) if isinstance(sizes, list) else None
    return InputSpec(node.name, shape, dtype if isinstance(dtype, str) else None)
