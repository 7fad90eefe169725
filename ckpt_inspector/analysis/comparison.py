"""Compares the tensors of two checkpoints, a block at a time."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from ..core import progress
from ..core.dtypes import is_numeric, numpy_dtype
from ..core.tensor import Tensor
from .values import BLOCK_ELEMENTS

Status = Literal["same", "changed", "reshaped", "only_a", "only_b"]


class Difference(NamedTuple):
    """`max_abs_diff` is NaN where there is nothing to subtract, or where only one side has a NaN."""

    name: str
    status: Status
    max_abs_diff: float = math.nan


def compare(a: Mapping[str, Tensor], b: Mapping[str, Tensor]) -> list[Difference]:
    """A tensor with no stored values counts as absent. Sparse and dense storage of the same values are the same."""
    left, right = ({name: tensor for name, tensor in side.items() if tensor.stored} for side in (a, b))
    shared = [name for name, tensor in left.items() if name in right and tensor.shape == right[name].shape]
    with progress.task("Comparing", sum(left[name].dense_nbytes for name in shared)):
        found = {name: _difference(left[name], right[name]) for name in shared}
    return [
        found.get(name) or Difference(name, "only_a" if name not in right else "reshaped" if name in left else "only_b")
        for name in left | right
    ]


def _difference(a: Tensor, b: Tensor) -> Difference:
    types = a.parts()[2], b.parts()[2]
    if a.data is b.data and types[0] == types[1]:  # an edit left it alone
        progress.advance(a.dense_nbytes)
        return Difference(a.name, "same", 0.0)
    if not all(map(is_numeric, types)):
        is_same = types[0] == types[1] and _contents(a) == _contents(b)
        return Difference(a.name, "same", 0.0) if is_same else Difference(a.name, "changed")
    sources, size = (a.dense(), b.dense()), a.size or 0
    largest, is_same = 0.0, types[0] == types[1]
    for start in range(0, size, BLOCK_ELEMENTS):
        stop = min(start + BLOCK_ELEMENTS, size)
        x, y = (source.elements(numpy_dtype(dtype), start, stop) for source, dtype in zip(sources, types, strict=True))
        progress.advance(x.nbytes)
        if x.dtype == y.dtype and x.tobytes() == y.tobytes():
            continue
        with np.errstate(invalid="ignore", over="ignore"):
            if x.dtype == y.dtype and x.dtype.kind in "iu":  # as floats, large neighbours would be equal
                unequal = x != y
                gaps = (np.maximum(x, y) - np.minimum(x, y)).view(f"u{x.itemsize}")
            else:
                wide = np.complex128 if "c" in (x.dtype.kind, y.dtype.kind) else np.float64
                x, y = x.astype(wide), y.astype(wide)
                unequal = (x != y) & ~(np.isnan(x) & np.isnan(y))
                gaps = np.abs(x - y)
        if unequal.any():
            largest, is_same = float(np.maximum(largest, gaps[unequal].max())), False
    return Difference(a.name, "same" if is_same else "changed", largest)


def _contents(tensor: Tensor) -> object:
    if tensor.dtype != "string":
        return tensor.dense().read()
    return [item.encode() if isinstance(item, str) else item for item in tensor.array().ravel().tolist()]
