"""Collects the nodes and constants of an ONNX graph, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.tensor import PartialShape

OPSET = 21


class Value(NamedTuple):
    """A tensor of the ONNX graph. `shape` is None where it was not inferred."""

    name: str
    dtype: str
    shape: PartialShape | None = None


@dataclass(frozen=True)
class DataType:
    """An attribute that names an element type, such as Cast's `to`."""

    dtype: str


class OnnxNode(NamedTuple):
    op: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class Builder:
    def __init__(self, reserved: Sequence[str]) -> None:
        self.nodes: list[OnnxNode] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self._uses = dict.fromkeys(reserved, 1)
        self._known: dict[tuple[str, tuple[int, ...], bytes], Value] = {}

    def fresh(self, stem: str) -> str:
        name = stem
        while name in self._uses:
            self._uses[stem] += 1
            name = f"{stem}_{self._uses[stem]}"
        self._uses[name] = 1
        return name

    def output(self, value: Value, stem: str) -> Value:
        """A value under a name of its own, which an output of the graph needs."""
        named = value._replace(name=self.fresh(stem))
        self.nodes.append(OnnxNode("Identity", [value.name], [named.name], {}))
        return named

    def constant(self, array: NDArray[Any]) -> Value:
        key = array.dtype.name, array.shape, array.tobytes()
        if key not in self._known:
            self._known[key] = Value(self.fresh("constant"), array.dtype.name, array.shape)
            self.constants[self._known[key].name] = np.array(array)
        return self._known[key]
