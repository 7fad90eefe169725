"""Nodes that need no code: what is computed from small constants, and what only rearranges a stored weight."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from math import prod
from typing import Any

import numpy as np

from ..analysis.rearranging import transposed
from ..core.dtypes import is_float, numpy_dtype
from ..core.tensor import Tensor, known_shape
from .node import Node
from .values import DTYPES, SMALL, Value, in_memory

_RESHAPING = ("Reshape", "Squeeze", "Unsqueeze", "Flatten")
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Sqrt": np.sqrt,
    "Not": np.invert,
    "Equal": np.equal,
    "Less": np.less,
    "Greater": np.greater,
    "Where": np.where,
    "Reciprocal": np.reciprocal,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Cast": np.asarray,
    "Div": lambda a, b: a / b if is_float(a.dtype.name) else (a - np.fmod(a, b)) // b,
    "Max": lambda *arrays: reduce(np.maximum, arrays),
    "Min": lambda *arrays: reduce(np.minimum, arrays),
}


def rearranged(n: Node) -> Tensor | None:
    """The first input as the node gives it, if it is stored and the node only moves its elements."""
    tensor = n.inputs[0].tensor if n.inputs else None
    shape = known_shape(n.outputs[0].shape)
    if tensor is None or shape is None or prod(shape) != tensor.size:
        return None
    if n.op == "Transpose":
        return transposed(tensor, tuple(n.attribute("perm", range(len(shape))[::-1])))
    if n.op in _RESHAPING:
        n.ignore("axes", "axis", "allowzero")
        return replace(tensor, shape=shape)
    return None


def folded(n: Node) -> Value | None:
    shape, dtype = known_shape(n.outputs[0].shape), n.outputs[0].dtype
    if shape is None or prod(shape) > SMALL or dtype not in DTYPES or not n.inputs:
        return None
    arrays = [array for value in n.inputs if (array := value.constant) is not None]
    if len(arrays) < len(n.inputs):
        return None
    try:
        with np.errstate(all="ignore"):
            result = _computed(n, arrays, shape)
            if result is None:
                return None
            array = np.broadcast_to(result, shape).astype(numpy_dtype(dtype))
    except (IndexError, ValueError):  # the model fails when it runs, and so will the module
        return None
    return n.scope.program.members.stored(in_memory("constant", array), "derived")


def _computed(n: Node, arrays: list[np.ndarray], shape: tuple[int, ...]) -> Any:
    if n.op in _ELEMENTWISE:
        n.ignore("to", "saturate")
        return _ELEMENTWISE[n.op](*arrays)
    match n.op:
        case "Concat":
            return np.concatenate(arrays, n.attribute("axis"))
        case "Gather":
            return np.take(arrays[0], arrays[1], n.attribute("axis", 0))
        case "Mod":
            return (np.fmod if n.attribute("fmod") else np.mod)(*arrays)
        case "Expand":
            return arrays[0]
        case "ConstantOfShape" if len(shape) < 2 and not is_float(n.outputs[0].dtype):
            return n.attribute("value").reshape(())
        case "Slice":
            return _sliced(n, arrays[0])
    return None


def _sliced(n: Node, array: np.ndarray) -> np.ndarray:
    starts, ends, axes, steps = (
        n.constant(value).tolist() if (value := n.input(index)) else n.attribute(name)
        for index, name in enumerate(("starts", "ends", "axes", "steps"), 1)
    )
    index = [slice(None)] * array.ndim
    for axis, *bounds in zip(axes or range(len(starts)), starts, ends, steps or [1] * len(starts), strict=True):
        index[axis] = slice(*bounds)
    return array[tuple(index)]
