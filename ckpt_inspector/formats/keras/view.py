"""A Keras configuration as a graph of layers. The configuration is only read: nothing that it names is imported."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ...core import limits
from ...core.graph import Edge, Graph, InputSpec, Node


def graph_view(model: Any, rows: Sequence[str], depth: int = 0) -> Graph | None:
    """`rows` are the paths of the weights."""
    config = model.get("config") if isinstance(model, dict) else None
    listed = config.get("layers") if isinstance(config, dict) else config  # Keras 2.1 lists a Sequential's layers bare
    if not isinstance(listed, list) or depth > limits.NESTING.value:
        return None
    layers = [layer for layer in listed if isinstance(layer, dict) and isinstance(layer.get("config"), dict)]
    names = [str(layer.get("name") or layer["config"].get("name", "")) for layer in layers]
    positions = {name: position for position, name in enumerate(names)}
    owned, seen, nodes = _by_layer(rows), Counter[str](), []
    for position, (layer, name) in enumerate(zip(layers, names, strict=True)):
        kind = str(layer.get("class_name", ""))
        # Keras 3 stores weights under the class's name and a count, whatever the layer is called.
        folder = _snake_case(kind) + (f"_{seen[kind]}" if seen[kind] else "")
        seen[kind] += 1
        if "inbound_nodes" in layer:
            inputs = tuple(
                Edge(positions[source])
                for source in dict.fromkeys(_sources(layer["inbound_nodes"]))
                if source in positions
            )
        else:
            inputs = (Edge(position - 1),) if position else ()
        inner = graph_view(layer, (), depth + 1) if "layers" in layer["config"] else None
        nodes.append(
            Node(
                name=name,
                op=kind,
                kind="input" if kind == "InputLayer" else "operator",
                inputs=inputs,
                attrs={key: value for key, value in layer["config"].items() if key != "layers"},
                tensors=tuple(owned.get(f"layers/{folder}") or owned.get(name, ())),
                subgraphs={"layers": inner} if inner else {},
            )
        )
    outputs = config.get("output_layers") if isinstance(config, dict) else None
    ends = [positions[name] for name in _sources(outputs) if name in positions]
    specs = tuple(_input_spec(node) for node in nodes if node.kind == "input")
    return Graph(tuple(nodes), tuple(map(Edge, ends or range(len(nodes))[-1:])), specs, "keras")


def _input_spec(node: Node) -> InputSpec:
    sizes, dtype = node.attrs.get("batch_shape") or node.attrs.get("batch_input_shape"), node.attrs.get("dtype")
    shape = tuple(size if isinstance(size, int) else None for size in sizes) if isinstance(sizes, list) else None
    return InputSpec(node.name, shape, dtype if isinstance(dtype, str) else None)


def _by_layer(rows: Sequence[str]) -> dict[str, list[str]]:
    owned: dict[str, list[str]] = {}
    for row in rows:
        parts = row.removeprefix("model_weights/").split("/")
        owned.setdefault("/".join(parts[: 2 if parts[0] == "layers" else 1]), []).append(row)
    return owned


def _sources(value: Any) -> Iterator[str]:
    """The layers in any nesting of `[name, node, output]`, which Keras 3 wraps in a keras_history."""
    pending = [value]
    while pending:
        match pending.pop():
            case [str(name), int(), int(), *_]:
                yield name
            case list(items):
                pending += reversed(items)
            case dict(entries):
                pending += reversed(entries.values())


def _snake_case(name: str) -> str:
    return re.sub(r"([a-z])([A-Z])", r"\1_\2", re.sub(r"(.)([A-Z][a-z]+)", r"\1_\2", name)).lower()
