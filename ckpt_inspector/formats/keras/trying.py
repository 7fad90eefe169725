"""How the real Keras is asked to load a model and run it."""

from typing import Any

from ...analysis.samples import seeded
from ...core.dtypes import is_numeric
from ...core.graph import Graph, InputSpec
from ...core.shapes import InputShapes
from ...core.trial import Trial
from .view import input_spec


def trial_of_model(file: str, model: Any, graph: Graph | None, given: InputShapes) -> Trial | None:
    """None where Keras would need code from the user, or would run code from the file."""
    if graph is None or _has_lambda(model):
        return None
    specs = list(graph.input_specs) or _implied_input(graph)
    # Keras looks indices up in float inputs too, and seeded floats would be negative.
    has_indices = any(each.get("class_name") == "Embedding" for each in _objects(model))
    shapes = {name: given.get(name, declared) for name, declared, _ in specs}
    feeds = {
        name: seeded(name, tuple(size or 1 for size in shape), dtype or "float32", (0, 2) if has_indices else None)
        for name, _, dtype in specs
        if (shape := shapes[name]) is not None and None not in shape[1:] and is_numeric(dtype or "float32")
    }
    nesting = _names(model["config"].get("input_layers")) if isinstance(model["config"], dict) else None
    can_run = bool(specs) and len(feeds) == len(specs)
    return Trial.beside(__file__, feeds if can_run else None, file=file, inputs=nesting or list(feeds))


def _implied_input(graph: Graph) -> list[InputSpec]:
    """An old Sequential has its input's shape in its first layer."""
    return [input_spec(node)._replace(name=f"{node.name}_input") for node in graph.nodes[:1]]


def _names(inputs: Any) -> Any:
    match inputs:
        case [str(name), int(), int(), *_]:
            return name
        case dict():
            return {key: _names(each) for key, each in inputs.items()}
        case list():
            return [_names(each) for each in inputs]
    return None


def _has_lambda(model: Any) -> bool:
    """Keras 2 runs the bytecode in an `.h5` without asking."""
    return any(each.get("class_name") in ("Lambda", "__lambda__") for each in _objects(model))


def _objects(config: Any) -> list[dict[str, Any]]:
    found, pending = [], [config]
    while pending:
        if isinstance(item := pending.pop(), dict):
            found.append(item)
            pending += item.values()
        elif isinstance(item, list):
            pending += item
    return found
