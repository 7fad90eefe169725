"""Tensors that are transposed, joined or cut as they are read, in bounded memory. No value is converted."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import prod
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from ..core.computed import Blockwise, Elementwise, as_bytes, joined
from ..core.dtypes import itemsize
from ..core.source import CHUNK_BYTES, Source
from ..core.tensor import Shape, Tensor

BLOCK_BYTES = 32 << 20  # of the result. Each block may take a pass over the source, so it is far larger than a chunk.
WINDOW_BYTES = 2 << 20  # of the source, read at once
GAP_BYTES = 64 << 10  # a longer stretch that is not needed costs more to read than another read does
_MOST_HELD = 8


def transposed(tensor: Tensor, axes: tuple[int, ...]) -> Tensor:
    """`axes` is a permutation, as in NumPy, with no negative number."""
    _, shape, dtype = tensor.parts()
    (sizes, strides), data = _turned(shape, axes), tensor.dense()
    return replace(tensor, shape=sizes, data=_View(data, itemsize(dtype), sizes, strides, 0) if strides else data)


@lru_cache  # very many tensors have few shapes
def _turned(shape: Shape, axes: tuple[int, ...]) -> tuple[Shape, Shape]:
    """The new shape, and its strides among the old elements: none, if those stay in their order."""
    moved = [axis for axis in axes if shape[axis] != 1]
    strides = () if 0 in shape or moved == sorted(moved) else tuple(_strides(shape)[axis] for axis in axes)
    return tuple(shape[axis] for axis in axes), strides


def section(tensor: Tensor, axis: int, start: int, length: int) -> Tensor:
    _, shape, dtype = tensor.parts()
    sizes, strides, width = (*shape[:axis], length, *shape[axis + 1 :]), _strides(shape), itemsize(dtype)
    count = prod(sizes)
    if prod(shape[:axis]) > 1 and count > 0:
        data: Source = _View(tensor.dense(), width, sizes, strides, start * strides[axis])
    else:
        data = tensor.dense().slice(start * strides[axis] * width if count else 0, count * width)
    return replace(tensor, shape=sizes, data=data)


def concatenated(tensors: Sequence[Tensor], axis: int) -> Tensor:
    """They have one type, and differ at most in the length of `axis`. The result is stored like the first."""
    shapes, parts = [tensor.parts()[1] for tensor in tensors], [tensor.dense() for tensor in tensors]
    before, after = shapes[0][:axis], shapes[0][axis + 1 :]
    shape = (*before, sum(each[axis] for each in shapes), *after)
    is_end_to_end = prod(before) == 1 or not prod(shape)
    data = joined(parts[0].name, parts) if is_end_to_end else _side_by_side(parts, prod(before))
    return replace(tensors[0], shape=shape, data=data)


def _side_by_side(parts: Sequence[Source], rows: int) -> Source:
    """Each row of the result is that row of each part."""
    name, widths = parts[0].name, [part.size // rows for part in parts]
    total, pairs = sum(widths), list(zip(parts, widths, strict=True))
    if total > CHUNK_BYTES:
        return Blockwise(name, [total] * rows, lambda row: joined(name, [p.slice(row * w, w) for p, w in pairs]))

    def compute(start: int, stop: int) -> np.ndarray:
        return np.hstack([p.elements(np.uint8, start * w, stop * w).reshape(stop - start, w) for p, w in pairs])

    return Elementwise(name, rows, total, compute)


@lru_cache
def _strides(shape: Shape) -> Shape:
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


class _View(Source):
    """The elements that `strides` reach from `start`, in C order. They are gathered a block at a time.

    A block is let go when its end has been read. Of those that are left half read, as by a preview, few are kept.
    """

    __slots__ = ("_shape", "_source", "_start", "_strides", "_width")

    _held: ClassVar[WeakKeyDictionary[Source, tuple[int, memoryview]]] = WeakKeyDictionary()
    _lock = threading.Lock()

    def __init__(self, source: Source, width: int, shape: Shape, strides: Shape, start: int) -> None:
        super().__init__(source.name, prod(shape) * width)
        self._source, self._width, self._shape, self._strides, self._start = source, width, shape, strides, start

    def fill(self, offset: int, buffer: memoryview) -> None:
        while len(buffer):
            with self._lock:
                begin, block = self._held.pop(self, (0, memoryview(b"")))
            if not begin <= offset < begin + len(block):
                begin, block = self._block_at(offset)
            count = min(len(buffer), begin + len(block) - offset)
            buffer[:count] = block[offset - begin : offset - begin + count]
            offset, buffer = offset + count, buffer[count:]
            if offset < begin + len(block):
                with self._lock:
                    self._held[self] = begin, block
                    for oldest in list(self._held)[:-_MOST_HELD]:
                        del self._held[oldest]

    def _block_at(self, offset: int) -> tuple[int, memoryview]:
        """Where the block with this byte begins, and its bytes."""
        shape, own = self._shape, _strides(self._shape)
        # A block has one index of each axis before `axis`, `steps` of that one, and all of those after it.
        axis = next(each for each, count in enumerate(own) if count * self._width <= BLOCK_BYTES)
        steps = BLOCK_BYTES // (own[axis] * self._width)
        index = [offset // self._width // own[each] % shape[each] for each in range(axis + 1)]
        index[axis] -= index[axis] % steps
        element = f"u{self._width}" if self._width in (1, 2, 4, 8) else f"V{self._width}"
        block = np.empty((min(steps, shape[axis] - index[axis]), *shape[axis + 1 :]), element)
        strides = self._strides[axis:]
        order = sorted(range(block.ndim), key=lambda each: -strides[each])
        start = self._start + sum(at * self._strides[each] for each, at in enumerate(index))
        _gather(self._source, start, [strides[each] for each in order], block.transpose(order))
        return sum(at * own[each] for each, at in enumerate(index)) * self._width, as_bytes(block)


def _gather(source: Source, start: int, strides: Sequence[int], out: np.ndarray) -> None:
    """Fills `out`, whose axes are in the source's order, reading front to back."""
    width = out.itemsize
    inner = 1 + sum((size - 1) * stride for size, stride in zip(out.shape[1:], strides[1:], strict=True))
    if inner * width > WINDOW_BYTES:
        for at, row in enumerate(out):
            _gather(source, start + at * strides[0], strides[1:], row)
        return
    is_far_apart = (strides[0] - inner) * width > GAP_BYTES
    step = 1 if is_far_apart else max(1, WINDOW_BYTES // (strides[0] * width))
    for at in range(0, len(out), step):
        rows, first = out[at : at + step], start + at * strides[0]
        window = source.elements(out.dtype, first, first + (len(rows) - 1) * strides[0] + inner)
        rows[...] = np.ndarray(rows.shape, out.dtype, window, 0, [stride * width for stride in strides])
