"""A tensor with one axis longer or shorter, worked out as it is read."""

from dataclasses import replace
from functools import lru_cache
from math import prod

import numpy as np

from ..core.computed import Blockwise, Deferred, Elementwise, joined, repeated
from ..core.dtypes import numpy_dtype
from ..core.source import Source
from ..core.tensor import Tensor
from .values import BLOCK_ELEMENTS


def resized(tensor: Tensor, axis: int, size: int, *, with_mean: bool) -> Tensor:
    """Cut at the end of `axis`, or extended there with zeros or with the mean along it."""
    _, shape, dtype = tensor.parts()
    axis %= len(shape)
    # The elements are `count` slabs, each of rows of `width`. The axis runs over the rows of a slab.
    count, rows, width = prod(shape[:axis]), shape[axis], prod(shape[axis + 1 :])
    slabs = _many_at_once if max(rows, size) * width <= BLOCK_ELEMENTS else _one_by_one
    data = slabs(tensor.dense(), numpy_dtype(dtype), (count, rows, width), size, with_mean)
    return replace(tensor, shape=(*shape[:axis], size, *shape[axis + 1 :]), data=data)


def _many_at_once(source: Source, dtype: np.dtype, shape: tuple[int, int, int], size: int, with_mean: bool) -> Source:
    count, rows, width = shape

    def compute(start: int, stop: int) -> np.ndarray:
        first, last = start // (size * width), -(-stop // (size * width))
        old = source.elements(dtype, first * rows * width, last * rows * width).reshape(last - first, rows, width)
        new = np.zeros((last - first, size, width), dtype)
        new[:, :rows] = old[:, :size]
        if with_mean and size > rows:
            new[:, rows:] = old.astype(np.float64).mean(axis=1, keepdims=True).astype(dtype)
        return new.reshape(-1)[start - first * size * width :][: stop - start]

    def in_runs(start: int, stop: int) -> np.ndarray:  # a few kept elements may stand for very many stored ones
        step = max(1, BLOCK_ELEMENTS * size // max(rows, size))
        return np.concatenate([compute(at, min(at + step, stop)) for at in range(start, stop, step)])

    return Elementwise(source.name, count * size * width, dtype.itemsize, in_runs)


def _one_by_one(source: Source, dtype: np.dtype, shape: tuple[int, int, int], size: int, with_mean: bool) -> Source:
    count, rows, width = shape
    row_bytes, added = width * dtype.itemsize, (size - rows) * width

    @lru_cache(maxsize=4)  # a slab is read in many chunks, which share its mean
    def slab(index: int) -> Source:
        old = source.slice(index * rows * row_bytes, rows * row_bytes)
        if size <= rows:
            return old.slice(0, size * row_bytes)
        if not with_mean:
            return joined(source.name, [old, repeated(source.name, np.zeros(1, dtype), added)])
        return joined(source.name, [old, Deferred(source.name, added * dtype.itemsize, lambda: means(old))])

    def means(old: Source) -> Source:
        total, step = np.zeros(width), max(1, BLOCK_ELEMENTS // width)
        for row in range(0, rows, step):
            block = old.elements(dtype, row * width, min(row + step, rows) * width)
            total += block.astype(np.float64).reshape(-1, width).sum(axis=0)
        mean = (total / rows).astype(dtype)
        return Elementwise(source.name, added, dtype.itemsize, lambda start, stop: mean[np.arange(start, stop) % width])

    return Blockwise(source.name, [size * row_bytes] * count, slab)
