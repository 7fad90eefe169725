"""Follows types, shapes and small values through a graph, a node at a time.

The rules are the onnx package's, which is asked about a model of one node. Values are folded in between, since its
own propagation stops at Div, Where and the like. No weight is read.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from ...core.dtypes import is_numeric, numpy_dtype
from ...core.errors import CheckpointError
from ...core.shapes import InputShapes
from ...core.source import Source
from ...core.tensor import PartialShape, known_shape
from ...wire.isolation import Process, borrowed
from ...wire.protobuf import Message
from . import inferrer
from .examining import copy_without_weights, domain_of
from .folding import MOST_FOLDED, folded, measured, setting, whole
from .ordering import bodies, reads
from .tensors import DTYPES, dtype_name, graphs, onnx_package, read_tensor

_PREAMBLE = re.compile(r"\[\w+InferenceError\] |Inference error\(s\): |\(op_type:[^)]*\): ")
_CONSTANT_TYPES = {"value_int": "int64", "value_ints": "int64", "value_float": "float32", "value_floats": "float32"}


@dataclass(frozen=True, eq=False)
class Value:
    """As much as is known. `elements` are as `folding.py` has them. `other` is the type of what is no tensor."""

    dtype: str | None = None
    shape: PartialShape | None = None
    elements: np.ndarray | None = None
    other: Message | None = None

    @classmethod
    def of(cls, kind: Message) -> "Value":
        if not kind.HasField("tensor_type"):
            return cls(other=kind if kind.WhichOneof("value") else None)
        tensor = kind.tensor_type
        shape = tuple(d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else None for d in tensor.shape.dim)
        dtype = dtype_name(tensor.elem_type)
        return cls(dtype if dtype in DTYPES else None, shape if tensor.HasField("shape") else None)

    def declare(self, kind: Message) -> None:
        kind.Clear()
        if self.other is not None:
            kind.CopyFrom(self.other)
        elif self.dtype:
            kind.tensor_type.elem_type = DTYPES.index(self.dtype) + 1
            if self.shape is not None:
                kind.tensor_type.shape.SetInParent()
                for size in self.shape:
                    kind.tensor_type.shape.dim.add(dim_value=size)

    @property
    def integers(self) -> list[int] | None:
        """Its elements, if all are known."""
        return None if self.elements is None or np.isnan(self.elements).any() else whole(self.elements).ravel().tolist()


UNKNOWN = Value()


class Solver:
    """`step` takes the nodes in topological order. `values` has what is known so far."""

    def __init__(self, model: Message, files: Mapping[str, Source], inputs: InputShapes, process: Process) -> None:
        self._model, self._files, self._process = model, files, process
        self._onnx = onnx_package(model.graph.name)
        self._opsets = {domain_of(each): each.version for each in model.opset_import}
        self._functions = {(each.domain, each.name) for each in model.functions}
        self._answers: dict[bytes, list[Value] | str] = {}
        graph = model.graph
        self._declared = {value.name: Value.of(value.type) for value in (*graph.value_info, *graph.output)}
        self.values = {value.name: Value.of(value.type) for value in graph.input}
        self.values |= {proto.name: self._stored(proto) for proto in graph.initializer}
        self.values |= {s.values.name: self._stored(s.values, tuple(s.dims)) for s in graph.sparse_initializer}
        self.values |= {name: Value(self[name].dtype, tuple(shape)) for name, shape in inputs.items()}

    def __getitem__(self, name: str) -> Value:
        return self.values.get(name, UNKNOWN)

    def has_rule(self, node: Message) -> bool:
        domain = domain_of(node)
        version = min(max(self._opsets.get(domain, 0), 0), 1 << 30)
        return (node.domain, node.op_type) in self._functions or self._onnx.defs.has(node.op_type, version, domain)

    def step(self, node: Message) -> str:
        """Why the node cannot take its inputs, if it cannot. It may be stepped again after a change."""
        found = self._outputs(node)
        results = [] if isinstance(found, str) else found
        for position, name in enumerate(node.output):
            value = results[position] if position < len(results) else UNKNOWN
            # A declared shape may be stale, or for other inputs.
            self.values[name] = value if value.dtype or value.other else Value(self._declared.get(name, value).dtype)
        self.values.pop("", None)
        return found if isinstance(found, str) else ""

    def _stored(self, proto: Message, dense_shape: PartialShape | None = None) -> Value:
        dtype, shape, elements = dtype_name(proto.data_type), tuple(proto.dims), None
        if dense_shape is None and prod(shape) <= MOST_FOLDED and is_numeric(dtype) and "complex" not in dtype:
            with suppress(CheckpointError), np.errstate(all="ignore"):  # the reader has reported it
                elements = read_tensor(proto.name, proto, self._files, "").array().astype(float)
        return Value(dtype if dtype in DTYPES else None, dense_shape or shape, elements)

    def _outputs(self, node: Message) -> list[Value] | str:
        op = "" if domain_of(node) else node.op_type
        if op == "Constant" and (constant := self._constant(node)):
            return [constant]
        taken = [self[name] for name in node.input if name]
        if not self.has_rule(node) or not all(value.dtype or value.other for value in taken):
            return []
        found = self._asked(node)
        if isinstance(found, str) or not found or not taken or not op:
            return found
        first, source = found[0], taken[0]
        if op == "Reshape" and len(taken) == 2:
            first = _reshaped(node, source, taken[1], first)
            old, new = known_shape(source.shape), known_shape(first.shape)
            if old is not None and new is not None and prod(old) != prod(new):
                return f"{old} cannot be reshaped to {new}"
        shape, elements = known_shape(first.shape), None
        if op in ("Shape", "Size") and source.shape is not None:
            elements = measured(node, source.shape)
        elif shape is not None and prod(shape) <= MOST_FOLDED and all(v.elements is not None for v in taken):
            if op == "ConstantOfShape":
                fill = self._stored(node.attribute[0].t).elements if node.attribute else np.zeros(1)
                elements = None if fill is None or fill.size != 1 else np.full(shape, fill.item())
            else:
                elements = folded(node, [self[name].elements for name in node.input], shape, first.dtype or "")
        return [replace(first, elements=elements), *found[1:]]

    def _constant(self, node: Message) -> Value | None:
        for attribute in node.attribute:
            if attribute.HasField("t"):
                return self._stored(attribute.t)
            if dtype := _CONSTANT_TYPES.get(attribute.name):
                plain = attribute.i if dtype == "int64" else attribute.f
                values = np.array([*attribute.ints, *attribute.floats] if attribute.name[-1] == "s" else plain, float)
                return Value(dtype, values.shape, values if values.size <= MOST_FOLDED else None)
        return None

    @cached_property
    def _function_outlines(self) -> list[Message]:
        copies = [type(function)() for function in self._model.functions]
        for function, copy in zip(self._model.functions, copies, strict=True):
            copy_without_weights(function, copy)
        return copies

    def _alone(self, node: Message) -> bytes:
        """A model of this node. Like nodes give the same bytes, unless a subgraph needs their names."""
        opsets = [{"domain": domain, "version": version} for domain, version in self._opsets.items()]
        model = self._onnx.ModelProto(ir_version=self._onnx.IR_VERSION, opset_import=opsets)
        copy = model.graph.node.add(op_type=node.op_type, domain=domain_of(node), overload=node.overload)
        for attribute in node.attribute:
            copy_without_weights(attribute, copy.attribute.add())
        inner = [graph for body in bodies(copy) for graph in graphs(body)]
        for graph in inner:
            forget_shapes(graph)
        names = {n: n if inner else f"in{k}" for k, n in enumerate(sorted(reads(node)) if inner else node.input) if n}
        copy.input.extend(names.get(name, "") for name in node.input)
        copy.output.extend(name and (name if inner else f"out{k}") for k, name in enumerate(node.output))
        for name, alias in names.items():
            value = self[name]
            if value.elements is not None and value.dtype and not np.isnan(value.elements).any():
                elements = whole(value.elements) if "int" in value.dtype else value.elements
                array = elements.astype(numpy_dtype(value.dtype))
                model.graph.initializer.append(self._onnx.numpy_helper.from_array(array, alias))
            else:
                value.declare(model.graph.input.add(name=alias).type)
        for name in filter(None, copy.output):
            model.graph.output.add(name=name)
        if inner or (node.domain, node.op_type) in self._functions:
            model.functions.extend(self._function_outlines)
        return bytes(model.SerializeToString())

    def _asked(self, node: Message) -> list[Value] | str:
        try:
            question = self._alone(node)
        except (ValueError, TypeError):  # a text that is not UTF-8, or a size beyond 64 bits
            return []
        if question not in self._answers:
            self._process.send(b"%d\n%b" % (len(question), question))
            if not self._process.is_usable or (frame := self._process.receive()) is None:
                return "the onnx package's inference crashed on it"
            if frame[0] == b"E":
                fault = _PREAMBLE.sub("", frame[1].decode().strip().partition("\n")[0]).rstrip(". ")[:400]
                self._answers[question] = [] if "external tensor" in fault else fault
            else:
                typed = (Value.of(value.type) for value in self._onnx.GraphProto.FromString(frame[1]).output)
                self._answers[question] = [next(typed) if name else UNKNOWN for name in node.output]
        return self._answers[question]


def _reshaped(node: Message, data: Value, target: Value, inferred: Value) -> Value:
    """The onnx package makes nothing of a target that is known in part."""
    if target.elements is None or target.integers is not None:
        return inferred
    sizes: list[Any] = [int(size) if 0 <= size < 1 << 62 else None for size in target.elements.ravel()]
    if not setting(node, "allowzero"):
        copied = dict(enumerate(data.shape or ()))
        sizes = [copied.get(axis) if size == 0 else size for axis, size in enumerate(sizes)]
    return Value(data.dtype, tuple(sizes))


def forget_shapes(graph: Message) -> None:
    """Of a subgraph, whose declared sizes may be those of other inputs. Ranks and types stay."""
    for value in (*graph.input, *graph.output, *graph.value_info):
        for dim in value.type.tensor_type.shape.dim:
            dim.Clear()


@contextmanager
def solver(model: Message, files: Mapping[str, Source], inputs: InputShapes) -> Iterator[Solver]:
    with borrowed(inferrer.__file__) as process:
        yield Solver(model, files, inputs, process)
