"""What follows from the shapes around one node: its work, and the misfits that ONNX's rules let pass."""

from collections.abc import Sequence
from math import prod

from ....core.shapes import format_shape
from ....core.tensor import PartialShape, known_shape
from ....wire.protobuf import Message
from ..graphs.graph_file import attribute
from .signatures import definition

_Shapes = Sequence[PartialShape | None]
_CONVOLUTIONS = ("Conv2D", "Conv3D", "DepthwiseConv2dNative")
_TRANSPOSED = ("Conv2DBackpropInput", "Conv3DBackpropInputV2")
_PRODUCTS = {"MatMul": "transpose_a", **dict.fromkeys(("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"), "adj_x")}
_UNCOUNTED = ("Einsum", "Conv", "MatMul", "LSTM", "GRU", "RNN")  # parts of names


def multiply_adds(node: Message, inputs: _Shapes, outputs: _Shapes) -> int | None:
    """Of convolutions and matrix products. None where there may be such work, of an unknown amount."""
    op = node.op
    if op not in (*_CONVOLUTIONS, *_TRANSPOSED, *_PRODUCTS):
        return None if definition(op) is None or any(part in op for part in _UNCOUNTED) else 0
    first, kernel, third = map(known_shape, (*inputs, None, None, None)[:3])
    result = known_shape(outputs[0])
    if op in _TRANSPOSED:
        return prod(third) * prod(kernel[:-1]) if third and kernel else None
    if op in _PRODUCTS:
        depth = -2 if attribute(node, _PRODUCTS[op]).b else -1
        return prod(result) * first[depth] if result and first and len(first) > 1 else None
    return prod(result) * prod(kernel[: -2 if op.startswith("Depthwise") else -1]) if result and kernel else None


def misfit(node: Message, inputs: _Shapes, outputs: _Shapes) -> str | None:
    if not inputs or not outputs or (x := inputs[0]) is None:
        return None
    if node.op == "Reshape":
        before, after = known_shape(x), known_shape(outputs[0])
        if before is not None and after is not None and prod(before) != prod(after):
            return f"{format_shape(before)} cannot be reshaped to {format_shape(after)}"
    is_first, window = attribute(node, "data_format").s.startswith(b"NC"), list(attribute(node, "ksize").list.i)
    kernel = known_shape(inputs[1]) if node.op in _CONVOLUTIONS and len(inputs) > 1 else None
    if kernel and len(x) == len(kernel) > 2:
        channels, taken = x[1 if is_first else -1], kernel[-2]
        if channels and taken and (channels != taken if node.op.startswith("Depthwise") else channels % taken):
            return f"its input has {channels} channels, and its kernel takes {taken}"
        window = [1, 1, *kernel[:-2]] if is_first else [1, *kernel[:-2], 1]
    if attribute(node, "padding").s == b"VALID":
        axes = zip(x, window, attribute(node, "dilations").list.i or [1] * len(x), strict=False)
        if any(size is not None and size <= (width - 1) * dilation for size, width, dilation in axes if width > 1):
            return f"its input {format_shape(x)} is too small for its window"
    return None
