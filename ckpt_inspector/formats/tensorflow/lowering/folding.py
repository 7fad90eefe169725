"""ONNX operators on small arrays, for what can be computed before the model runs."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

Array = np.ndarray


def _divide(a: Array, b: Array) -> Any:
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _slice(x: Array, starts: Array, ends: Array, axes: Array | None = None, steps: Array | None = None) -> Array:
    index = [slice(None)] * x.ndim
    for k, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        axis = k if axes is None else int(axes[k])
        index[axis] = slice(max(start, -x.shape[axis]), end, 1 if steps is None else int(steps[k]))
    return x[tuple(index)]


def _reshape(x: Array, shape: Array, allowzero: int = 0) -> Array:
    return x.reshape([size if size or allowzero else x.shape[k] for k, size in enumerate(shape.tolist())])


def _split(x: Array, split: Array | None = None, axis: int = 0, num_outputs: int = 1) -> list[Array]:
    return np.split(x, num_outputs if split is None else np.cumsum(split)[:-1], axis)


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    def reduced(x: Array, axes: Array | None = None, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Any:
        chosen = () if axes is None else tuple(axes.tolist())
        return function(x, axis=chosen if chosen or noop_with_empty_axes else None, keepdims=bool(keepdims))

    return reduced


# These only move the elements of their first input, or for Concat of all.
MOVING: dict[str, Callable[..., Any]] = {
    "Identity": lambda x: x,
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Expand": lambda x, shape: np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape.tolist()))),
    "Gather": lambda x, indices, axis=0: np.take(x, indices, axis),
    "Reshape": _reshape,
    "Slice": _slice,
    "Split": _split,
    "Squeeze": lambda x, axes=None: np.squeeze(x, None if axes is None else tuple(axes.tolist())),
    "Tile": np.tile,
    "Transpose": lambda x, perm=None: np.transpose(x, perm),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes.tolist())),
}
ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": _divide,
    "Pow": np.power,
    "Neg": np.negative,
    "Abs": np.abs,
    "Sign": np.sign,
    "Sqrt": np.sqrt,
    "Reciprocal": np.reciprocal,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.rint,
    "Exp": np.exp,
    "Log": np.log,
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Where": np.where,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Xor": np.logical_xor,
    "Not": np.logical_not,
    "Cast": lambda x, to: x.astype(to),
    "Max": lambda *parts: reduce(np.maximum, parts),
    "Min": lambda *parts: reduce(np.minimum, parts),
    "Mod": lambda a, b, fmod=0: np.fmod(a, b) if fmod else np.mod(a, b),
}
_ALL: dict[str, Callable[..., Any]] = {
    **MOVING,
    **ELEMENTWISE,
    "Range": np.arange,
    "ReduceMax": _reduction(np.max),
    "ReduceMin": _reduction(np.min),
    "ReduceProd": _reduction(np.prod),
    "ReduceSum": _reduction(np.sum),
}


def can_fold(op: str) -> bool:
    return op in _ALL


def computed(op: str, inputs: Sequence[Array | None], attributes: Mapping[str, Any]) -> list[Array] | None:
    """None if the inputs do not suit the operator, which is then left for the runtime to refuse."""
    try:
        with np.errstate(all="ignore"):
            result = _ALL[op](*inputs, **attributes)
    except (ValueError, IndexError, TypeError, ZeroDivisionError):
        return None
    return [np.asarray(part) for part in (result if isinstance(result, list) else [result])]
