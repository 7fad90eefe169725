"""The values of the small tensors from which shapes are computed. They are float64, with NaN for an unknown element."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ...core.tensor import PartialShape, Shape
from ...wire.protobuf import Message

MOST_FOLDED = 64  # elements
_LARGEST = np.nextafter(2.0**63, 0)  # of the floats that int64 holds
_RESHAPING = ("Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze", "Flatten")
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Neg": np.negative,
    "Abs": np.abs,
    "Sqrt": np.sqrt,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.rint,
    "Reciprocal": np.reciprocal,
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Not": np.logical_not,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Where": np.where,
    "Min": lambda *values: reduce(np.minimum, values),
    "Max": lambda *values: reduce(np.maximum, values),
}


def setting(node: Message, name: str, default: Any = None) -> Any:
    """An attribute that is an integer, or a list of them."""
    return next((list(each.ints) or each.i for each in node.attribute if each.name == name), default)


def whole(values: np.ndarray) -> np.ndarray:
    """Exporters end a slice at the largest int64, which a float cannot hold."""
    if np.isnan(values).any():
        raise ValueError("an element is unknown")
    return np.asarray(np.clip(values, -_LARGEST, _LARGEST), np.int64)


def measured(node: Message, shape: PartialShape) -> np.ndarray:
    """What Shape or Size gives."""
    sizes = np.array(shape, float)
    return np.asarray(sizes.prod()) if node.op_type == "Size" else sizes[setting(node, "start") : setting(node, "end")]


def folded(node: Message, inputs: Sequence[Any], shape: Shape, dtype: str) -> np.ndarray | None:
    """The node's output, whose shape and type are known. An input that is left out is None."""
    try:
        with np.errstate(all="ignore"):
            if (result := _computed(node, inputs, shape)) is None:
                return None
            result = np.asarray(result, float).reshape(shape)
            if dtype in ("float16", "float32", "float64"):
                return result.astype(dtype).astype(float)
            if dtype == "bool":
                return np.asarray(np.sign(np.abs(result)))
            return np.asarray(np.trunc(result)) if dtype in ("int32", "int64") else None
    except (ValueError, IndexError, TypeError, AttributeError):  # a faulty node, which inference has let pass
        return None


def _computed(node: Message, inputs: Sequence[Any], shape: Shape) -> Any:
    op, first = node.op_type, inputs[0]
    if op in _RESHAPING:
        return first
    if op in _ELEMENTWISE:
        is_unknown = reduce(np.logical_or, map(np.isnan, inputs[:1] if op == "Where" else inputs))
        return np.where(is_unknown, np.nan, _ELEMENTWISE[op](*inputs))
    match op:
        case "Mod":
            return (np.fmod if setting(node, "fmod") else np.mod)(*inputs)
        case "Gather":
            return np.take(first, whole(inputs[1]), setting(node, "axis", 0))
        case "Concat":
            return np.concatenate(inputs, setting(node, "axis", 0))
        case "Transpose":
            return first.transpose(setting(node, "perm"))
        case "Expand":
            return np.broadcast_to(first, shape)
        case "Range":
            return first + inputs[2] * np.arange(shape[0])
        case "ReduceProd":
            return first.prod()  # which fits the shape only if every axis is reduced
        case "Slice":
            return _sliced(node, inputs)
    return None


def _sliced(node: Message, inputs: Sequence[Any]) -> np.ndarray:
    """Before opset 10 the bounds are attributes."""
    given: list[Any] = [None if each is None else whole(each).tolist() for each in inputs[1:]]
    given = given or [setting(node, name) for name in ("starts", "ends", "axes")]
    starts, ends, axes, steps = given + [None] * (4 - len(given))
    index = [slice(None)] * inputs[0].ndim
    for axis, *bounds in zip(axes or range(len(starts)), starts, ends, steps or [1] * len(starts), strict=True):
        index[axis] = slice(*bounds)
    return np.asarray(inputs[0][tuple(index)])
