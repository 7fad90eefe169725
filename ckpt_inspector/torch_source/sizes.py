"""Arithmetic on shapes, which ONNX does with tensors and a person does with Python's integers."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ..core.dtypes import numpy_dtype
from ..core.tensor import known_shape
from ..translation.emitting import Refusal
from .node import Node
from .program import BATCH
from .values import Size, Value, in_memory

_INTEGERS = ("int32", "int64")
_BY_ELEMENT = ("ScatterND", "ScatterElements", "Scatter", "GatherND", "GatherElements")
_LONGEST = 16
_SIGNS = {"Add": "+", "Sub": "-", "Mul": "*"}


def as_sizes(n: Node) -> Value | None:
    """The node's output, if it can be had without a tensor."""
    if len(n.outputs) != 1 or n.outputs[0].dtype not in _INTEGERS or not n.inputs:
        return None
    if n.op == "Shape":
        return _shape(n)
    if not all(map(_is_plain, n.inputs)) or all(value.sizes is None for value in n.inputs):
        return None
    shape = n.outputs[0].shape
    if shape is None or len(shape) > 1:
        return None
    sizes = _computed(n, [n.ints(value) or [] for value in n.inputs])
    return None if sizes is None else _value(n, sizes, n.outputs[0].dtype, is_scalar=not shape)


def _is_plain(value: Value) -> bool:
    if value.dtype not in _INTEGERS or value.shape is None or len(value.shape) > 1:
        return False
    return value.sizes is not None or (value.constant is not None and value.constant.size <= _LONGEST)


def _shape(n: Node) -> Value | None:
    x = n.inputs[0]
    if x.shape is None:
        return None
    axes = range(x.rank)[n.attribute("start", 0) : n.attribute("end")]
    sizes = [_open_size(n, x, axis) if (known := x.shape[axis]) is None else known for axis in axes]
    return _value(n, sizes, "int64", is_scalar=False)


def _open_size(n: Node, x: Value, axis: int) -> str:
    is_batch = axis == 0 and x.code == n.scope.program.first_input
    return BATCH if is_batch else n.let(f"{x}.shape[{axis}]", "size")


def _computed(n: Node, inputs: list[list[Size]]) -> Sequence[Size] | None:
    first, *others = inputs
    settings = [[size for size in sizes if isinstance(size, int)] for sizes in others]
    if n.op in ("Cast", "Squeeze", "Unsqueeze", "Reshape"):
        n.ignore("to", "saturate", "axes", "allowzero")
        return first
    if n.op == "Concat":
        n.ignore("axis")
        return [size for sizes in inputs for size in sizes]
    if n.op in ("Add", "Sub", "Mul", "Div", "Max", "Min") and len(inputs) == 2:
        a, b = (sizes * len(other) if len(sizes) == 1 else sizes for sizes, other in (inputs, inputs[::-1]))
        return [_calculated(n, *pair) for pair in zip(a, b, strict=True)] if len(a) == len(b) else None
    if settings != others:
        return None
    if n.op == "ReduceProd" and (n.attribute("axes") or any(settings) or not n.attribute("noop_with_empty_axes")):
        n.ignore("keepdims", "noop_with_empty_axes")
        known = prod(size for size in first if isinstance(size, int))
        factors = [size for size in first if isinstance(size, str)] + [str(known)] * (known != 1)
        return [n.let(" * ".join(factors), "size")]
    if n.op == "Gather" and all(-len(first) <= index < len(first) for index in settings[0]):
        n.ignore("axis")
        return [first[index] for index in settings[0]]
    if n.op == "Slice":
        starts, ends = settings[:2] or (n.attribute("starts"), n.attribute("ends"))
        n.ignore("axes")
        if len(starts) == 1 and (n.input(4) is None or settings[-1] == [1]):
            return first[starts[0] : ends[0]]
    return None


def _calculated(n: Node, a: Size, b: Size) -> Size:
    if isinstance(a, int) and isinstance(b, int) and (b or n.op != "Div"):
        quotient = int(a / b) if b else 0
        return {"Add": a + b, "Sub": a - b, "Mul": a * b, "Div": quotient, "Max": max(a, b), "Min": min(a, b)}[n.op]
    if (n.op, b) in (("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1)):
        return a
    if (n.op, a) in (("Add", 0), ("Mul", 1)):
        return b
    if n.op in _SIGNS:
        return n.let(f"{a} {_SIGNS[n.op]} {b}", "size")
    # ONNX divides towards zero, and `//` downwards.
    return n.let(f"int({a} / {b})" if n.op == "Div" else f"{n.op.lower()}({a}, {b})", "size")


def _value(n: Node, sizes: Sequence[Size], dtype: str, is_scalar: bool) -> Value:
    shape = () if is_scalar else (len(sizes),)
    if all(isinstance(size, int) for size in sizes):
        array = np.array(sizes, numpy_dtype(dtype)).reshape(shape)
        return n.scope.program.members.stored(in_memory("sizes", array), "derived")
    elements = sizes[0] if is_scalar else f"[{', '.join(map(str, sizes))}]"
    typed = "" if dtype == "int64" else f", dtype=torch.{dtype}"
    code = n.let(f"torch.tensor({elements}{typed}, device={n.device})", "sizes")
    return Value(code, dtype, shape, sizes=tuple(sizes))


def open_batch(n: Node) -> None:
    """A model that was traced with one batch has its size in the shapes that it reshapes to, and in its indices."""
    program = n.scope.program
    if not (program.has_opened_batch and program.traced_batch and program.first_input):
        return
    if n.op in _BY_ELEMENT and (n.inputs[0].shape or ())[:1] == (None,) and known_shape(n.inputs[1].shape):
        raise Refusal("has indices for only the batch that it was traced with")
    if n.op != "Reshape":
        return
    x, target = n.inputs
    sizes = target.constant if target.shape else None
    if sizes is None or not x.shape or None not in x.shape:
        return
    starts_with_batch = list(sizes[:1]) == [program.traced_batch]
    if starts_with_batch and x.shape[0] is None:
        program.has_replaced_batch = True
        n.replace_input(1, _value(n, [BATCH, *map(int, sizes[1:])], "int64", is_scalar=False))
    elif starts_with_batch or all(sizes > 0):
        raise Refusal("has a shape that suits only the batch that it was traced with")


def reshaped(n: Node) -> tuple[int | None, ...] | None:
    """The shape of a result whose sizes are an input, which ONNX's rules see only if all of them are constant."""
    if n.op not in ("Reshape", "Expand", "ConstantOfShape") or not n.inputs:
        return None
    target = n.inputs[-1]
    if not target.shape or target.shape[0] is None or (n.op == "Expand" and n.inputs[0].shape is None):
        return None
    sizes = target.sizes or (None,) * target.shape[0]
    least = 2 if n.op == "Expand" else 1  # below that, a number stands for another size
    shape = tuple(size if isinstance(size, int) and size >= least else None for size in sizes)
    return (None,) * (n.inputs[0].rank - len(shape)) + shape if n.op == "Expand" else shape
