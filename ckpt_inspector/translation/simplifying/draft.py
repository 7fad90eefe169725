"""A graph while it is rewritten, one node after another."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np

from ...core.tensor import PartialShape, known_shape
from ..emitting import OnnxNode
from ..pruning import needed
from ..translated import Translated

RESHAPING = frozenset({"Reshape", "Squeeze", "Unsqueeze"})


class Draft:
    """A value that is replaced stays defined under its name, for subgraphs and outputs. What is unused is dropped."""

    def __init__(self, translated: Translated, shapes: Mapping[str, PartialShape | None]) -> None:
        self.builder = copy(translated.builder)
        self.weights = {weight.name: weight for weight in translated.weights}
        self.shapes = {**shapes, **{value.name: value.shape for value in translated.inputs}}
        self.shapes |= {name: weight.shape for name, weight in self.weights.items()}
        self.shapes |= {name: array.shape for name, array in self.builder.constants.items()}
        self.uses: Counter[str] = Counter()
        self._outputs = {value.name for value in translated.outputs}
        self._producers: dict[str, OnnxNode] = {}
        self._same: dict[str, str] = {}
        self._rearranged: dict[tuple[object, ...], str] = {}
        self._fixed = {"", *self.weights, *self.builder.constants}

    def rewrite(self, rule: "Callable[[Draft, OnnxNode], Sequence[str] | None]") -> None:
        """A rule gives the values that stand for a node's outputs, or None to keep the node."""
        nodes, _ = needed(self.builder.nodes, self._outputs)
        self.uses = Counter([*self._outputs, *(name for node in nodes for name in (*node.inputs, *node.captured))])
        self.builder.nodes, self._producers, self._same, self._rearranged = [], {}, {}, {}
        for written in nodes:
            node = written._replace(inputs=[self._same.get(name, name) for name in written.inputs])
            results = self._known_result(node) or rule(self, node)
            if results is None:
                self._append(node)
                continue
            for name, result in zip(node.outputs, results, strict=True):
                self._same[name] = result
                self.uses[result] += self.uses[name] - (result in node.inputs)
                if self.shapes.get(result) is None:
                    self.shapes[result] = self.shapes.get(name)
                self.builder.nodes.append(OnnxNode("Identity", [result], [name], {}))

    def _known_result(self, node: OnnxNode) -> list[str] | None:
        if node.op == "Identity":
            return node.inputs
        earlier = self._rearranged.get(_key(node))
        return [earlier] if earlier else None

    def _append(self, node: OnnxNode) -> None:
        self.builder.nodes.append(node)
        self._producers |= dict.fromkeys(node.outputs, node)
        if node.op == "Transpose" or node.op in RESHAPING:
            self._rearranged[_key(node)] = node.outputs[0]
        if not node.subgraphs and self._fixed.issuperset(node.inputs):
            self._fixed.update(node.outputs)

    def add_like(self, node: OnnxNode, inputs: Sequence[str], **attributes: Any) -> list[str]:
        """A copy of a node, with other inputs and some other attributes."""
        outputs = [self.builder.fresh(name) for name in node.outputs]
        self._append(OnnxNode(node.op, list(inputs), outputs, node.attributes | attributes))
        return outputs

    def add(self, op: str, inputs: Sequence[str], shape: PartialShape | None, **attributes: Any) -> str:
        node = OnnxNode(op, list(inputs), [], attributes)
        if earlier := self._rearranged.get(_key(node)):
            return earlier
        name = self.builder.fresh(f"{inputs[0]}/{op}")
        self._append(node._replace(outputs=[name]))
        self.shapes[name] = shape
        return name

    def constant(self, values: Any, dtype: Any = np.int64) -> str:
        value = self.builder.constant(np.asarray(values, dtype))
        self.shapes[value.name] = value.shape
        self._fixed.add(value.name)
        return value.name

    def transposed(self, name: str, axes: Sequence[int]) -> str:
        """Two transposes in a row become one, or none."""
        if (earlier := self.producer(name, "Transpose")) and "perm" in earlier.attributes:
            name, axes = earlier.inputs[0], [earlier.attributes["perm"][axis] for axis in axes]
        if list(axes) == sorted(axes):
            return name
        shape = self.shapes.get(name)
        return self.add("Transpose", [name], shape and tuple(shape[axis] for axis in axes), perm=list(axes))

    def reshaped(self, name: str, shape: Sequence[int]) -> str:
        name = self.unshaped(name)
        if self.shapes.get(name) == tuple(shape):
            return name
        return self.add("Reshape", [name, self.constant(shape)], tuple(shape))

    def unshaped(self, name: str) -> str:
        """The value that has the same elements in the same order, above any reshaping."""
        while node := self.producer(name, *RESHAPING):
            name = node.inputs[0]
        return name

    def producer(self, name: str, *ops: str) -> OnnxNode | None:
        node = self._producers.get(name)
        return node if node and node.op in ops else None

    def integers(self, node: OnnxNode, position: int) -> list[int] | None:
        """The values of an input, if it is a constant."""
        array = self.builder.constants.get(given(node, position))
        return None if array is None else array.ravel().tolist()

    def fixed_shape(self, name: str) -> tuple[int, ...] | None:
        """The shape of a value that depends on no input of the model."""
        return known_shape(self.shapes.get(name)) if name in self._fixed else None


def given(node: OnnxNode, position: int) -> str:
    """The name of an optional input, which is empty if it is left out."""
    return node.inputs[position] if position < len(node.inputs) else ""


def _key(node: OnnxNode) -> tuple[object, ...]:
    return node.op, *node.inputs, *node.attributes.get("perm", ()), node.attributes.get("allowzero")
