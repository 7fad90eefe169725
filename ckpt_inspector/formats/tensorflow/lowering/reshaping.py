"""Gives a Reshape constant sizes where TensorFlow computes them, as every Flatten does for the size of its batch."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from ....core.tensor import PartialShape
from ....translation.emitting import OnnxNode, Value
from .folding import MOVING, computed

_HIGHEST_RANK = 64


class Origins:
    """For the elements of shape vectors, the axis of which value they measure: by a number, or 0 if that is unknown."""

    def __init__(self, constants: Mapping[str, np.ndarray]) -> None:
        self._constants = constants
        self._axes: dict[tuple[str, int], int] = {}
        self._vectors: dict[str, np.ndarray] = {}

    def learn(self, node: OnnxNode, inputs: Sequence[Value], output: Value) -> None:
        if node.op == "Shape" and inputs[0].shape is not None:
            axes = range(len(inputs[0].shape))[node.attributes.get("start") : node.attributes.get("end")]
            numbers = [self._axes.setdefault((inputs[0].name, axis), len(self._axes) + 1) for axis in axes]
            self._vectors[output.name] = np.array(numbers, int)
        elif not any(value.name in self._vectors for value in inputs):
            return
        elif node.op == "Cast" and output.dtype in ("int32", "int64"):
            self._vectors[output.name] = self._vectors[inputs[0].name]
        elif node.op in MOVING:
            moved = len(inputs) if node.op == "Concat" else 1
            arrays = [*map(self._of, inputs[:moved]), *(self._constants.get(value.name) for value in inputs[moved:])]
            if all(array is not None for array in arrays) and (results := computed(node.op, arrays, node.attributes)):
                self._vectors[output.name] = results[0]

    def fixed_sizes(self, x: Value, vector: Value, sizes: PartialShape) -> list[int] | None:
        """In ONNX's terms, where 0 copies a size of `x` and -1 takes the rest. `sizes` are those known of `vector`."""
        if None not in sizes or 0 in sizes:
            return None
        if sizes.count(None) == 1 and -1 not in sizes:
            return [-1 if size is None else size for size in sizes]
        numbers, copied = self._of(vector), [axis for axis, size in enumerate(sizes) if size is None]
        if x.shape is None or numbers is None or any(numbers[k] != self._axes.get((x.name, k)) for k in copied):
            return None
        result = [size or 0 for size in sizes]
        rest = [size for axis, size in enumerate(x.shape) if axis not in copied]
        count, stated = prod(size or 0 for size in rest), prod(size for size in result if size > 0)
        if -1 in result and count and not count % stated:
            result[result.index(-1)] = count // stated
            return [size or -1 for size in result] if len(copied) == 1 else result
        return result

    def _of(self, value: Value) -> np.ndarray | None:
        if value.name in self._vectors or value.shape is None or len(value.shape) != 1:
            return self._vectors.get(value.name)
        (length,) = value.shape
        return np.zeros(length, int) if length is not None and length <= _HIGHEST_RANK else None
