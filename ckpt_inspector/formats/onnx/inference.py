"""The types and shapes of a whole graph, and the work of its nodes."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from ...core.bulk import in_bulk
from ...core.shapes import Inference, InputShapes, Mismatch, fits, format_shape
from ...core.source import Source
from ...core.tensor import known_shape
from ...wire.protobuf import Message
from .folding import setting
from .ordering import bodies, in_order, reads
from .solving import UNKNOWN, Value, solver
from .tensors import initializers
from .view import described, input_spec, node_name

_RECURRENT = ("LSTM", "GRU", "RNN")
_WEIGHT_AT = {"Conv": 1, "ConvInteger": 1, "QLinearConv": 3, "ConvTranspose": 1}
_PRODUCTS = ("MatMul", "MatMulInteger", "QLinearMatMul", "Gemm")


class Solution(NamedTuple):
    values: Mapping[str, Value]  # of the top-level graph
    mismatches: list[Mismatch]
    unknown_operators: Mapping[str, list[str]]


@in_bulk()
def solve(model: Message, files: Mapping[str, Source], inputs: InputShapes) -> Solution:
    """`inputs` replace the shapes that the graph declares."""
    mismatches, unknown = [], dict[str, list[str]]()
    with solver(model, files, inputs) as found:
        for position in in_order(model.graph):
            node = model.graph.node[position]
            if fault := found.step(node):
                mismatches.append(Mismatch(position, failure(node, found.values, fault)))
            elif not found.has_rule(node):
                unknown.setdefault(node.op_type, []).append(node_name(node))
    return Solution(found.values, mismatches, unknown)


def failure(node: Message, values: Mapping[str, Value], fault: str) -> str:
    shapes = ", ".join(format_shape(values.get(name, UNKNOWN).shape) for name in node.input[:6] if name)
    return f"at {node_name(node)} ({node.op_type}), which takes {shapes or 'nothing'}: {fault}"


def infer(model: Message, files: Mapping[str, Source], inputs: InputShapes) -> Inference:
    """A size that `inputs` leaves open is the declared one. One that contradicts it fails at the first reader."""
    graph, given, refused = model.graph, {}, []
    for value in (value for value in graph.input if value.name in inputs):
        shape, declared = tuple(inputs[value.name]), input_spec(value).shape
        if fits(shape, declared):
            shape = tuple(old if new is None else new for new, old in zip(shape, declared or shape, strict=True))
        elif graph.node:
            reader = next((position for position, node in enumerate(graph.node) if value.name in reads(node)), 0)
            message = f"the input {described(value)} refuses {format_shape(shape)}; set-input-size changes that"
            refused.append(Mismatch(reader, message))
        given[value.name] = shape
    values, mismatches, unknown = solve(model, files, given)
    weights = {proto.name for proto in initializers(graph)}
    return Inference(
        named={name: value.shape for name, value in values.items()},
        inputs={value.name: values[value.name].shape for value in graph.input if value.name not in weights},
        outputs=[tuple(values.get(name, UNKNOWN).shape for name in node.output) for node in graph.node],
        multiply_adds=[None if node.op_type in unknown else _multiply_adds(node, values) for node in graph.node],
        mismatches=[*refused, *mismatches],
        unknown_operators=unknown,
    )


def _multiply_adds(node: Message, values: Mapping[str, Value]) -> int | None:
    """Of convolutions, matrix products and recurrent layers. None where there is such work, of an unknown amount."""
    op = node.op_type
    if op not in (*_WEIGHT_AT, *_PRODUCTS, *_RECURRENT):
        return None if op in ("Einsum", "Attention", "DeformConv") or node.domain or any(bodies(node)) else 0
    taken = dict(enumerate(known_shape(values.get(name, UNKNOWN).shape) for name in node.input))
    data, result = taken.get(0), known_shape(values.get(next(iter(node.output), ""), UNKNOWN).shape)
    if op in _RECURRENT:
        weights, recurrent = taken.get(1), taken.get(2)
        return prod(data[:2]) * (prod(weights) + prod(recurrent)) if data and weights and recurrent else None
    if not data or result is None:
        return None
    if op in _PRODUCTS:
        return prod(result) * data[0 if setting(node, "transA") else -1]
    kernel = taken.get(_WEIGHT_AT[op])
    return prod(data if op == "ConvTranspose" else result) * prod(kernel[1:]) if kernel else None
