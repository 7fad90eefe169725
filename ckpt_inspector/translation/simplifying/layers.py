"""Finds the layers that a framework spells out in single operators."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from ...core.tensor import PartialShape
from ..emitting import OnnxNode
from .draft import Draft, given


def gather_bias(draft: Draft, node: OnnxNode) -> list[str] | None:
    """A convolution takes the vector that is added to its channels."""
    for x, bias in _either_way(node) if node.op == "Add" else ():
        layer = draft.producer(x, "Conv", "ConvTranspose")
        if not layer or given(layer, 2) or draft.uses[x] > 1 or not (kernel := draft.fixed_shape(layer.inputs[1])):
            continue
        channels = kernel[0] if layer.op == "Conv" else kernel[1] * layer.attributes.get("group", 1)
        shape = draft.fixed_shape(bias)
        if shape is not None and (1,) * (len(kernel) - len(shape)) + shape == (1, channels, *[1] * (len(kernel) - 2)):
            return draft.add_like(layer, [*layer.inputs[:2], _vector(draft, bias, channels)])
    return None


def _vector(draft: Draft, name: str, length: int) -> str:
    """Of a value with one long axis, which no transpose reorders."""
    while node := draft.producer(draft.unshaped(name), "Transpose"):
        if max(draft.fixed_shape(node.inputs[0]) or (0,)) != length:
            break
        name = node.inputs[0]
    return draft.reshaped(name, [length])


class _Scaling(NamedTuple):
    """`scale / sqrt(variance + epsilon)`"""

    scale: str | None
    variance: str
    epsilon: float


def gather_batch_norm(draft: Draft, node: OnnxNode) -> list[str] | None:
    """`x * factor + (offset - mean * factor)`, as `tf.nn.batch_normalization` and Keras 3 write it."""
    for scaled, shift in _either_way(node) if node.op == "Add" else ():
        for x, factor in _either_way(draft.producer(scaled, "Mul")):
            shape, spread = draft.shapes.get(x), draft.fixed_shape(factor)
            if not shape or not spread or len(shape) < max(2, len(spread)) or max(spread) != prod(spread):
                continue
            channels = max(spread)
            axis = len(shape) - 1 - spread[::-1].index(channels)
            scaling, centring = _scaling(draft, factor), _centring(draft, shift, factor)
            if not scaling or not centring or axis == 0 or shape[axis] != channels:
                continue
            vectors = [scaling.scale, *centring, scaling.variance]
            if any(name and draft.fixed_shape(name) != spread for name in vectors):
                continue
            if (dtype := _dtype(draft, scaling.variance)) is None:
                continue
            inputs = [
                draft.reshaped(name, [channels]) if name else draft.constant(np.full(channels, neutral), dtype)
                for name, neutral in zip(vectors, (1, 0, 0, 1), strict=True)
            ]
            order = [0, axis, *(each for each in range(1, len(shape)) if each != axis)]
            inputs.insert(0, draft.transposed(x, order))
            y = draft.add("BatchNormalization", inputs, tuple(shape[each] for each in order), epsilon=scaling.epsilon)
            return [draft.transposed(y, np.argsort(order).tolist())]
    return None


def gather_layer_norm(draft: Draft, node: OnnxNode) -> list[str] | None:
    """The same sum, or `(x - mean) * factor + offset`, with the mean and the variance of the last axis of x itself."""
    for scaled, shift in _either_way(node) if node.op == "Add" else ():
        for x, factor in _either_way(draft.producer(scaled, "Mul")):
            scaling, centring = _scaling(draft, factor), _centring(draft, shift, factor)
            if not centring and (difference := draft.producer(x, "Sub")):
                x, centring = difference.inputs[0], (shift, difference.inputs[1])
            shape = draft.shapes.get(x)
            if not shape or not shape[-1] or not scaling or not scaling.scale or not centring:
                continue
            offset, mean = centring
            if _averaged(draft, mean, len(shape)) != x or not _is_variance(draft, scaling.variance, x, len(shape)):
                continue
            vectors = [name for name in (scaling.scale, offset) if name]
            if all(draft.fixed_shape(name) == shape[-1:] and _dtype(draft, name) == "float32" for name in vectors):
                return [draft.add("LayerNormalization", [x, *vectors], shape, axis=-1, epsilon=scaling.epsilon)]
    return None


def _is_variance(draft: Draft, name: str, x: str, rank: int) -> bool:
    """Of the last axis: the mean square of the centred x. Keras 3 takes off their squared mean, and stops at 0."""

    def is_centred(value: str) -> bool:
        node = draft.producer(value, "Sub")
        return node is not None and node.inputs[0] == x and _averaged(draft, node.inputs[1], rank) == x

    def root(value: str) -> str:
        node = draft.producer(value, "Mul")
        return node.inputs[0] if node and len(set(node.inputs)) == 1 else ""

    name = next((a for a, b in _either_way(draft.producer(name, "Max")) if _scalar(draft, b) == 0), name)
    if (node := draft.producer(name, "Sub")) and is_centred(_averaged(draft, root(node.inputs[1]), rank)):
        name = node.inputs[0]
    return is_centred(root(_averaged(draft, name, rank)))


def gather_affine(draft: Draft, node: OnnxNode) -> list[str] | None:
    """A layer normalisation that has no scale and offset takes those that follow it, as in Keras 2."""
    for scaled, offset in _either_way(node) if node.op == "Add" else ():
        for normal, scale in _either_way(draft.producer(scaled, "Mul")):
            norm, shape = draft.producer(draft.unshaped(normal), "LayerNormalization"), draft.shapes.get(normal)
            if not norm or not shape or given(norm, 2) or not shape[-1]:
                continue
            ones = draft.builder.constants.get(norm.inputs[1])
            if ones is None or ones.shape != shape[-1:] or (ones != 1).any():
                continue
            if all(draft.fixed_shape(name) == shape[-1:] and _dtype(draft, name) for name in (scale, offset)):
                if x := _reshaped_from(draft, norm.inputs[0], shape):
                    return draft.add_like(norm, [x, scale, offset])
                reshape = draft.producer(normal, "Reshape")
                if reshape and reshape.attributes.get("allowzero"):  # so its sizes do not refer to its input
                    return draft.add_like(
                        reshape, [*draft.add_like(norm, [norm.inputs[0], scale, offset]), *reshape.inputs[1:]]
                    )
    return None


def gather_dense(draft: Draft, node: OnnxNode) -> list[str] | None:
    """`tensordot` reshapes to rows and back, which would part a matrix from its bias."""
    for y, bias in _either_way(node) if node.op == "Add" else ():
        reshape, shape = draft.producer(y, "Reshape"), draft.shapes.get(y)
        product = reshape and draft.producer(reshape.inputs[0], "MatMul")
        if not reshape or not product or not shape or max(draft.uses[y], draft.uses[reshape.inputs[0]]) > 1:
            continue
        rows, kernel = product.inputs
        matrix = draft.fixed_shape(kernel)
        if not matrix or len(matrix) != 2 or not matrix[1:] == shape[-1:] == draft.fixed_shape(bias):
            continue
        if x := _reshaped_from(draft, rows, (*shape[:-1], matrix[0])):
            return [draft.add("Add", [draft.add("MatMul", [x, kernel], shape), bias], shape)]
        biased = draft.add("Add", [reshape.inputs[0], bias], draft.shapes.get(reshape.inputs[0]))
        return draft.add_like(reshape, [biased, reshape.inputs[1]])
    return None


def _reshaped_from(draft: Draft, name: str, shape: PartialShape) -> str:
    """The first value with the same elements in this shape, or nothing. Two open sizes would not tell the shape."""
    if (node := draft.producer(name, "Reshape")) and (earlier := _reshaped_from(draft, node.inputs[0], shape)):
        return earlier
    return name if draft.shapes.get(name) == shape and shape.count(None) < 2 else ""


def gather_prelu(draft: Draft, node: OnnxNode) -> list[str] | None:
    """`relu(x) - slope * relu(-x)`, where the minus stands before either factor."""
    for positive, negative in _either_way(node) if node.op == "Add" else ():
        x = _under(draft, positive, "Relu")
        for a, b in _either_way(draft.producer(negative, "Mul")) if x else ():
            for slope, part in (_under(draft, a, "Neg"), b), (a, _under(draft, b, "Neg")):
                shape, spread = draft.shapes.get(x), draft.fixed_shape(slope) if slope else None
                if not shape or spread is None or _under(draft, part, "Relu", "Neg") != x or len(spread) > len(shape):
                    continue
                is_within = all(size in (1, own) for size, own in zip(spread[::-1], shape[::-1], strict=False))
                if is_within and _dtype(draft, slope) == "float32":
                    return [draft.add("PRelu", [x, slope], shape)]
    return None


def _under(draft: Draft, name: str, *ops: str) -> str:
    """What these operators, the last first, were applied to, or nothing."""
    for op in ops:
        node = draft.producer(name, op)
        name = node.inputs[0] if node else ""
    return name


def _averaged(draft: Draft, name: str, rank: int) -> str:
    """The value of whose last axis this is the mean, or nothing."""
    node = draft.producer(name, "ReduceMean")
    is_last = node and draft.integers(node, 1) in ([-1], [rank - 1]) and node.attributes.get("keepdims", 1)
    return node.inputs[0] if node and is_last else ""


def _either_way(node: OnnxNode | None) -> Iterator[list[str]]:
    if node:
        yield from (node.inputs, node.inputs[::-1])


def _dtype(draft: Draft, name: str) -> str | None:
    """Of a stored value, if it is a type that a runtime normalises."""
    name = draft.unshaped(name)
    stored = draft.weights.get(name) or draft.builder.constants.get(name)
    return str(stored.dtype) if stored is not None and str(stored.dtype) in ("float32", "float64") else None


def _scalar(draft: Draft, name: str) -> float | None:
    array = draft.builder.constants.get(name)
    return float(array) if array is not None and array.ndim == 0 else None


def _scaling(draft: Draft, factor: str) -> _Scaling | None:
    choices: list[tuple[str, str | None]] = [(a, b) for a, b in _either_way(draft.producer(factor, "Mul"))]
    for inverse, scale in choices or [(factor, None)]:
        node = draft.producer(inverse, "Reciprocal", "Div")
        if not node or (node.op == "Div" and _scalar(draft, node.inputs[0]) != 1):
            continue
        root = draft.producer(node.inputs[-1], "Sqrt")
        for variance, small in _either_way(root and draft.producer(root.inputs[0], "Add")):
            if (epsilon := _scalar(draft, small)) is not None and epsilon > 0:
                return _Scaling(scale, variance, epsilon)
    return None


def _centring(draft: Draft, shift: str, factor: str) -> tuple[str | None, str] | None:
    """The offset and the mean."""

    def multiplied(name: str) -> str:
        return next((other for same, other in _either_way(draft.producer(name, "Mul")) if same == factor), "")

    if (difference := draft.producer(shift, "Sub")) and (mean := multiplied(difference.inputs[1])):
        return difference.inputs[0], mean
    choices: list[tuple[str, str | None]] = [(a, b) for a, b in _either_way(draft.producer(shift, "Add"))]
    for product, offset in choices or [(shift, None)]:
        if negated := draft.producer(multiplied(product), "Neg"):
            return offset, negated.inputs[0]
    return None
