"""Whether the stored weights have the number and the shapes that the configuration gives each layer."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...core.findings import Finding
from ...core.rules import Question, check
from ...core.text import listed
from .contents import KerasContents
from .layers.shapes import Sizes, output_shape, weight_shapes
from .ordering import references
from .stored import StoredLayer

# The configuration is any JSON. Where it is unlike what Keras writes, nothing is known of that layer.
_ODD = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


class Disagreement(NamedTuple):
    layer: str
    wanted: Sequence[Sizes]
    stored: Sequence[Sizes]

    def __str__(self) -> str:
        return f"{self.layer} takes {_spelt(self.wanted)} and has {_spelt(self.stored)}"


def _spelt(shapes: Sequence[Sizes]) -> str:
    return " + ".join(f"({', '.join(str(size or '?') for size in shape)})" for shape in shapes) or "no weights"


def disagreements(contents: KerasContents) -> list[Disagreement]:
    """A size that depends on a layer whose output's shape is not known here is taken as stored."""
    found = []
    for layer, given in _with_input_shapes(contents.layers, None):
        rows = sorted(layer.rows) if contents.is_archive else layer.rows
        stored = [contents.by_name[row].shape or () for row in rows if row in contents.by_name]
        with suppress(*_ODD):
            if rows and (wanted := weight_shapes(layer.entry, given)) is not None and not _fit(wanted, stored):
                found.append(Disagreement(layer.name, wanted, stored))
    return found


def _fit(wanted: Sequence[Sizes], stored: Sequence[Sizes]) -> bool:
    return len(wanted) == len(stored) and all(
        len(own) == len(other) and all(size in (None, kept) for size, kept in zip(own, other, strict=True))
        for own, other in zip(wanted, stored, strict=True)
    )


def _with_input_shapes(layers: Sequence[StoredLayer], last: Sizes | None) -> Iterator[tuple[StoredLayer, Sizes | None]]:
    """Each layer at any depth. One with no links follows the last, as in a Sequential."""
    outputs: dict[str, Sizes | None] = {}
    for layer in layers:
        inputs, nodes, result = [last], layer.entry.get("inbound_nodes"), None
        with suppress(*_ODD):
            if nodes:
                inputs = [None]
                links = references(nodes[0]["args"] if isinstance(nodes[0], dict) else nodes[0])
                inputs = [None if link[2] else outputs.get(link[0]) for link in links] or inputs
            config = layer.entry["config"]
            declared = config.get("batch_shape") or config.get("batch_input_shape")
            if declared and (layer.entry["class_name"] == "InputLayer" or (layer is layers[0] and not last)):
                inputs = [tuple(declared)]
            if len(nodes or ()) <= 1:  # each call of a shared layer may give another shape
                result = inputs[0] if layer.entry["class_name"] == "InputLayer" else output_shape(layer.entry, inputs)
        yield from _with_input_shapes(layer.inner, None) if layer.inner else [(layer, inputs[0])]
        outputs[layer.name] = last = result


@check(
    "unlike-layers",
    "Keras builds each layer from the configuration, and then wants stored weights of the same number and shapes.",
)
def _detect(contents: KerasContents, question: Question) -> Iterator[Finding]:
    if not contents.damage and (found := disagreements(contents)):
        message = (
            f"The weights of {contents.name} do not fit its own configuration: {listed([str(e) for e in found], 4)}. "
            "One of the two was edited after saving. Undo that, or build the model in code and call load_weights."
        )
        yield Finding("unlike-layers", "warning", message, tuple(each.layer for each in found))
