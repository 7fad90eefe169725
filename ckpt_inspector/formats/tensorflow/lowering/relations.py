"""Proves how two sizes are related when neither is known, as that an output is twice as wide as its input.

Each size is traced through the emitted nodes to a sum of multiples of what cannot be traced further.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from math import prod

import numpy as np

from ....core.tensor import known_shape
from ....translation.emitting import OnnxNode, Size, Value
from .facts import Facts
from .folding import MOVING, computed

_DEEPEST = 64
_LONGEST = 32  # elements of a tensor of sizes


@dataclass(frozen=True)
class Sum:
    constant: int
    terms: dict[Hashable, int]  # the multiple of each unknown

    def __add__(self, other: "Sum") -> "Sum":
        terms = {key: self.terms.get(key, 0) + other.terms.get(key, 0) for key in self.terms | other.terms}
        return Sum(self.constant + other.constant, {key: count for key, count in terms.items() if count})

    def __sub__(self, other: "Sum") -> "Sum":
        return self + other.times(-1)

    def __mul__(self, other: "Sum") -> "Sum":
        if self.terms and other.terms:
            return _unknown(object())
        return self.times(other.constant) if self.terms else other.times(self.constant)

    def times(self, factor: int) -> "Sum":
        return Sum(self.constant * factor, {key: count * factor for key, count in self.terms.items() if factor})


def _unknown(key: Hashable) -> Sum:
    return Sum(0, {key: 1})


class Relations:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._producers: dict[str, OnnxNode] = {}
        self._traced: dict[str, np.ndarray | None] = {}

    def settled(self, size: Size) -> Size:
        """As a number, if its unknown parts cancel."""
        total = self._sum(size)
        return size if total.terms else total.constant

    def ratio(self, multiple: Size, size: Size) -> int | None:
        a, b = self._sum(multiple), self._sum(size)
        factors = [a.terms.get(key, 0) // count for key, count in b.terms.items()]
        return factors[0] if factors and a == b.times(factors[0]) else None

    def _sum(self, size: Size) -> Sum:
        if not isinstance(size, Value):
            return Sum(size, {})
        if size.name not in self._producers:
            self._producers = {name: node for node in self._facts.builder.nodes for name in node.outputs}
        sums = self._trace(size.name, 0)
        return _unknown(size.name) if sums is None else sums.item()

    def _trace(self, name: str, depth: int) -> np.ndarray | None:
        """An array of `Sum`, or None unless the value is a small tensor of integers."""
        if name not in self._traced:
            self._traced[name] = self._of_constant(name) if name in self._constants else self._of_node(name, depth)
        return self._traced[name]

    @property
    def _constants(self) -> dict[str, np.ndarray]:
        return self._facts.builder.constants

    def _of_constant(self, name: str) -> np.ndarray | None:
        array = self._constants[name]
        if array.dtype.kind != "i" or array.size > _LONGEST:
            return None
        return np.array([Sum(int(number), {}) for number in array.flat]).reshape(array.shape)

    def _of_node(self, name: str, depth: int) -> np.ndarray | None:
        node, shape = self._producers.get(name), known_shape(self._facts.shapes.get(name))
        if node is None or shape is None or prod(shape) > _LONGEST or depth > _DEEPEST:
            return None
        if node.op == "Shape":
            return self._sizes(node)
        opaque = np.array([_unknown((name, k)) for k in range(prod(shape))]).reshape(shape)
        if node.op == "Cast":
            inner = self._trace(node.inputs[0], depth + 1)
            return None if node.attributes["to"] not in (np.int32, np.int64) else opaque if inner is None else inner
        if node.op not in MOVING and node.op not in ("Add", "Sub", "Mul"):
            return opaque if node.op in ("Mod", "Div") and self._trace(node.inputs[0], depth + 1) is not None else None
        count = 1 if node.op in MOVING and node.op != "Concat" else len(node.inputs)
        operands = [self._trace(each, depth + 1) for each in node.inputs[:count]]
        if all(operand is None for operand in operands):
            return None
        settings = node.inputs[count:]
        if any(each is None for each in operands) or any(each and each not in self._constants for each in settings):
            return opaque
        results = computed(node.op, [*operands, *map(self._constants.get, settings)], node.attributes)
        return results[node.outputs.index(name)] if results else opaque

    def _origins(self, node: OnnxNode) -> list[int]:
        """For a node that only moves axes, the input's axis for each of the output's. A new one has a known size."""
        shape = self._facts.shapes.get(node.outputs[0])
        if node.op == "Unsqueeze" and shape and node.inputs[1] in self._constants:
            added, old = self._constants[node.inputs[1]] % len(shape), iter(range(len(shape)))
            return [0 if axis in added else next(old) for axis in range(len(shape))]
        return node.attributes.get("perm", []) if node.op == "Transpose" else []

    def _sizes(self, node: OnnxNode) -> np.ndarray | None:
        name = node.inputs[0]
        if (shape := self._facts.shapes.get(name)) is None:
            return None
        axes = list(range(len(shape)))
        while (earlier := self._producers.get(name)) and (origins := self._origins(earlier)):
            name, axes = earlier.inputs[0], [origins[axis] for axis in axes]
        sums = [_unknown(("size", name, a)) if n is None else Sum(n, {}) for a, n in zip(axes, shape, strict=True)]
        return np.array(sums[node.attributes.get("start") : node.attributes.get("end")])
