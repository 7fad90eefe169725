"""What a lowering writes ONNX nodes with."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from ..core.dtypes import is_float, numpy_dtype
from ..core.tensor import PartialShape
from ..core.text import fresh_name

OPSET = 21
NEEDS_RANK = "needs to know the rank of its inputs"  # which the shapes of the graph's inputs may settle

_RESULT_TYPES = {
    **dict.fromkeys(["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"], "bool"),
    **dict.fromkeys(["Shape", "Size", "ArgMax", "ArgMin", "NonMaxSuppression"], "int64"),
}


class Refusal(Exception):
    """This use of an operator has no translation. The text follows the operator's name."""


class Value(NamedTuple):
    """A tensor of the ONNX graph. `shape` is None where it was not inferred."""

    name: str
    dtype: str
    shape: PartialShape | None = None


Size = int | Value  # a known size, or an int64 vector of one element that holds it at run time


class OnnxNode(NamedTuple):
    op: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]

    @property
    def subgraphs(self) -> list["Subgraph"]:
        return [value for value in self.attributes.values() if isinstance(value, Subgraph)]

    @property
    def captured(self) -> list[str]:
        """The values that its subgraphs take by name from the graphs around them. These are not among `inputs`."""
        return [name for subgraph in self.subgraphs for name in subgraph.captured]


@dataclass
class Subgraph:
    """The body of a Loop or a branch of an If, as an attribute of that node."""

    inputs: list[Value] = field(default_factory=list)
    nodes: list[OnnxNode] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)

    @property
    def captured(self) -> list[str]:
        own = {"", *(value.name for value in self.inputs), *(name for node in self.nodes for name in node.outputs)}
        taken = (name for node in self.nodes for name in (*node.inputs, *node.captured))
        return [name for name in dict.fromkeys(taken) if name not in own]


class Builder:
    """Collects the nodes and constants of an ONNX graph, as plain data."""

    def __init__(self, reserved: Sequence[str]) -> None:
        self.nodes: list[OnnxNode] = []
        self.constants: dict[str, np.ndarray] = {}
        self._uses = dict.fromkeys(reserved, 1)
        self._known: dict[tuple[str, tuple[int, ...], bytes], Value] = {}

    def fresh(self, stem: str) -> str:
        return fresh_name(stem, self._uses)

    def output(self, value: Value, stem: str) -> Value:
        """A value under a name of its own, which an output of the graph needs."""
        named = value._replace(name=self.fresh(stem))
        self.nodes.append(OnnxNode("Identity", [value.name], [named.name], {}))
        return named

    @contextmanager
    def subgraph(self) -> Iterator[Subgraph]:
        """Nodes go to a new subgraph meanwhile. Constants stay in the main graph, and names are unique across all."""
        subgraph, outer = Subgraph(), self.nodes
        self.nodes = subgraph.nodes
        try:
            yield subgraph
        finally:
            self.nodes = outer

    def constant(self, array: np.ndarray) -> Value:
        key = array.dtype.name, array.shape, array.tobytes()
        if key not in self._known:
            self._known[key] = Value(self.fresh("constant"), array.dtype.name, array.shape)
            self.constants[self._known[key].name] = np.array(array)
        return self._known[key]


def floating(value: Value) -> Value:
    if not is_float(value.dtype):
        raise Refusal(f"has no translation for an input of type {value.dtype}")
    return value


class Emitter:
    """Emits the ONNX nodes for one node of the source, and names them after it. Any size may be dynamic."""

    def __init__(self, builder: Builder, name: str) -> None:
        self._builder = builder
        self._name = name

    def op(self, op: str, *inputs: Value | None, **attributes: Any) -> Value:
        """Emit a node with one output. Most have the type of their first input, and Where that of its choices."""
        dtypes = (value.dtype for value in (inputs[1:] if op == "Where" else inputs) if value)
        return self.ops(op, [_RESULT_TYPES.get(op) or next(dtypes, "float32")], *inputs, **attributes)[0]

    def ops(self, op: str, dtypes: Sequence[str], *inputs: Value | None, **attributes: Any) -> list[Value]:
        """Emit a node with an output for each of `dtypes`. None leaves an input or an attribute out."""
        outputs = [Value(self._builder.fresh(f"{self._name}/{op}"), dtype) for dtype in dtypes]
        given = {name: value for name, value in attributes.items() if value is not None}
        names = [value.name if value else "" for value in inputs]
        self._builder.nodes.append(OnnxNode(op, names, [value.name for value in outputs], given))
        return outputs

    def constant(self, values: Any, dtype: str = "int64") -> Value:
        return self._builder.constant(np.asarray(values, numpy_dtype(dtype)))

    def number(self, value: float, dtype: str) -> Value:
        """A scalar, converted as C does: cut to a whole number, or infinite if too large for a float."""
        if is_float(dtype) or dtype == "bool":
            with np.errstate(over="ignore"):
                return self.constant(value, dtype)
        if not (math.isfinite(value) and np.iinfo(dtype).min <= int(value) <= np.iinfo(dtype).max):
            raise Refusal(f"has the number {value}, which does not fit {dtype}")
        return self.constant(int(value), dtype)

    def with_number(self, op: str, x: Value, value: float) -> Value:
        return self.op(op, x, self.number(value, x.dtype))

    def cast(self, value: Value, dtype: str) -> Value:
        if value.dtype == dtype:
            return value
        return self.ops("Cast", [dtype], value, to=numpy_dtype(dtype))[0]._replace(shape=value.shape)

    def shape(self, value: Value) -> PartialShape:
        """Of an input, whose rank has to be known."""
        if value.shape is None:
            raise Refusal(NEEDS_RANK)
        return value.shape

    def rank(self, value: Value) -> int:
        return len(self.shape(value))

    def size(self, value: Value, axis: int) -> Size:
        if value.shape is not None and (known := value.shape[axis]) is not None:
            return known
        return self.op("Shape", value, start=axis, end=axis + 1 or None)

    def sizes_of(self, value: Value) -> list[Size]:
        return [self.size(value, axis) for axis in range(self.rank(value))]

    def sizes(self, sizes: Sequence[Size]) -> Value:
        """As one int64 vector, such as Reshape takes."""
        if all(isinstance(size, int) for size in sizes):
            return self.constant(sizes)
        return self.op("Concat", *(self.constant([s]) if isinstance(s, int) else s for s in sizes), axis=0)

    def calculate(self, op: str, a: Size, b: Size) -> Size:
        """`Add`, `Sub`, `Mul` or `Div` (rounding down) of two sizes: now if both are known, else at run time."""
        if isinstance(a, int) and isinstance(b, int):
            return a + b if op == "Add" else a - b if op == "Sub" else a * b if op == "Mul" else a // b
        return self.op(op, self.sizes([a]), self.sizes([b]))

    def product(self, sizes: Sequence[Size]) -> Size:
        return reduce(partial(self.calculate, "Mul"), sizes) if sizes else 1

    def as_scalar(self, size: Size) -> Value:
        return self.constant(size) if isinstance(size, int) else self.op("Squeeze", size)

    def count_to(self, count: Size) -> Value:
        return self.op("Range", self.constant(0), self.as_scalar(count), self.constant(1))

    def reshape(self, value: Value, sizes: Sequence[Size]) -> Value:
        """A 0 is a size, and -1 takes the rest."""
        is_empty = any(size == 0 for size in sizes)
        return self.op("Reshape", value, self.sizes(sizes), allowzero=1 if is_empty else None)

    def unsqueeze(self, value: Value, axes: Iterable[int]) -> Value:
        added = list(axes)
        return self.op("Unsqueeze", value, self.constant(added)) if added else value

    def along(self, values: Value, axis: int, rank: int) -> Value:
        """Shaped so that their last axis broadcasts against this axis of a tensor."""
        return self.unsqueeze(values, range(axis + 1 - rank, 0))

    def part(self, value: Value, start: int, end: int = 1 << 62, axis: int = -1) -> Value:
        return self.op("Slice", value, self.constant([start]), self.constant([end]), self.constant([axis]))

    def permuted(self, value: Value, axes: Iterable[int]) -> Value:
        order = list(axes)
        if order == sorted(order):
            return value
        shape = value.shape and tuple(value.shape[axis] for axis in order)
        return self.op("Transpose", value, perm=order)._replace(shape=shape)
