"""A weight with its low-rank update added, worked out a block of rows at a time."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...core.computed import Elementwise, as_bytes
from ...core.dtypes import numpy_dtype
from ...core.parallel import most_threads
from ...core.source import CHUNK_BYTES
from ...core.tensor import Tensor

_BLOCK_ROWS = 32  # so that a block stays in the processor's cache through all of its steps
# OpenBLAS shares a larger product among threads of its own, which is a hundred times slower if the cores are busy.
_MOST_MULTIPLICATIONS = 1 << 18
_SPAN_BYTES = 3 * CHUNK_BYTES
_MOST_THREADS = 4  # more would wait for the disk


@dataclass(frozen=True, eq=False)
class Update:
    """`weight` + `scale` B A. `is_transposed` if the weight has a column, and not a row, for each output."""

    weight: Tensor
    down: Tensor
    up: Tensor
    scale: float
    is_transposed: bool
    magnitude: Tensor | None


def updated(update: Update, dtype: str) -> Tensor:
    """Computed in float32, or float64 for such a weight, and rounded to `dtype` once."""
    weight = update.weight
    values = _Updated(update, numpy_dtype(dtype))
    return Tensor(name=weight.name, shape=weight.shape, dtype=dtype, data=values, role=weight.role)


def shifted(bias: Tensor, shift: Tensor, scale: float, dtype: str) -> Tensor:
    """`bias` + `scale` `shift`."""
    result = numpy_dtype(dtype)

    def compute(start: int, stop: int) -> np.ndarray:
        own, added = (each.array().reshape(-1)[start:stop].astype(_working_type(bias)) for each in (bias, shift))
        return np.asarray(own + scale * added).astype(result)

    values = Elementwise(bias.dense().name, bias.size or 0, result.itemsize, compute)
    return Tensor(name=bias.name, shape=bias.shape, dtype=dtype, data=values)


class _Updated(Elementwise):
    def __init__(self, update: Update, dtype: np.dtype) -> None:
        super().__init__(update.weight.dense().name, update.weight.size or 0, dtype.itemsize, self._elements)
        self._update, self._dtype = update, dtype

    def _elements(self, start: int, stop: int) -> np.ndarray:
        factors = _factors(self._update)
        first, last = start // factors.width, -(-stop // factors.width)
        rows = factors.stored_rows(first, last)
        out = rows if rows.dtype == self._dtype else np.empty(rows.shape, self._dtype)  # fresh memory is slow to touch
        for at, block in factors.blocks(rows, first):
            out[at - first : at - first + len(block)] = factors.stretched(block, at)
        return out.reshape(-1)[start - first * factors.width : stop - first * factors.width]

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        for span in self._spans(start, self.size if stop is None else stop):
            yield from (span[at : at + CHUNK_BYTES] for at in range(0, len(span), CHUNK_BYTES))

    def _span(self, start: int, stop: int) -> memoryview:
        first, skipped = divmod(start, self._dtype.itemsize)
        return as_bytes(self._elements(first, -(-stop // self._dtype.itemsize)))[skipped : skipped + stop - start]

    def _spans(self, start: int, stop: int) -> Iterator[memoryview]:
        """Threads work a few spans ahead of the caller, who is writing the last one."""
        if stop - start <= _SPAN_BYTES:
            yield self._span(start, stop)
            return
        _factors(self._update)  # once, and not in each thread
        threads = min(most_threads(), _MOST_THREADS) if self._update.weight.dense().is_seekable else 1
        ahead = deque[Future[memoryview]]()
        with ThreadPoolExecutor(threads, thread_name_prefix="ckpt-inspector") as pool:
            for offset in range(start, stop, _SPAN_BYTES):
                ahead.append(pool.submit(self._span, offset, min(offset + _SPAN_BYTES, stop)))
                if len(ahead) > threads:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()


class _Factors:
    """An update's small matrices in memory, such that the update is left times right in the weight's own layout."""

    def __init__(self, update: Update) -> None:
        self._weight, self._type = update.weight, _working_type(update.weight)
        down, up = (half.array().astype(self._type, copy=False) for half in (update.down, update.up))
        down, up = down.reshape(len(down), -1), up.reshape(len(up), -1) * self._type(update.scale)
        self._left: np.ndarray = down.T if update.is_transposed else up
        right: np.ndarray = up.T if update.is_transposed else down
        rank = len(right)
        self.width: int = right.shape[1]
        columns = min(max(_MOST_MULTIPLICATIONS // (_BLOCK_ROWS * rank), 1), self.width)
        padded = np.pad(right, ((0, 0), (0, -self.width % columns)))
        self._right_tiles = np.ascontiguousarray(padded.reshape(rank, -1, columns).swapaxes(0, 1))

        magnitude = update.magnitude.array().astype(self._type).reshape(-1) if update.magnitude else None
        self._row_magnitudes = None if update.is_transposed else magnitude
        self._column_stretch = None
        if magnitude is not None and update.is_transposed:
            self._column_stretch = _stretch(magnitude, self._column_squares())

    def stored_rows(self, first: int, last: int) -> np.ndarray:
        stored = numpy_dtype(self._weight.parts()[2])
        return self._weight.dense().elements(stored, first * self.width, last * self.width).reshape(-1, self.width)

    def blocks(self, rows: np.ndarray, first: int) -> Iterator[tuple[int, np.ndarray]]:
        """The stored rows from `first` on, plus the update: each block with the number of its first row."""
        tiles, _, columns = self._right_tiles.shape
        for at in range(0, len(rows), _BLOCK_ROWS):
            block = _widened(rows[at : at + _BLOCK_ROWS], self._type)
            left = np.ascontiguousarray(self._left[first + at : first + at + len(block)])
            product = np.empty((len(block), tiles, columns), self._type)
            np.matmul(left, self._right_tiles, out=product.swapaxes(0, 1))
            block += product.reshape(len(block), -1)[:, : self.width]
            yield first + at, block

    def stretched(self, block: np.ndarray, first: int) -> np.ndarray:
        """DoRA gives the weights of each output the length that it has learnt."""
        if self._column_stretch is not None:
            block *= self._column_stretch
        elif self._row_magnitudes is not None:
            block *= _stretch(self._row_magnitudes[first : first + len(block)], np.square(block).sum(axis=1))[:, None]
        return block

    def _column_squares(self) -> np.ndarray:
        """A column's length needs every row, so such a weight is read twice."""
        count, step, squares = len(self._left), max(CHUNK_BYTES // self.width, 1), np.zeros(self.width)
        for first in range(0, count, step):
            for _, block in self.blocks(self.stored_rows(first, min(first + step, count)), first):
                squares += np.square(block).sum(axis=0)
        return squares


# Tensors are written one after another, so the adapter need not fit in memory either.
_factors = lru_cache(maxsize=4)(_Factors)


def _working_type(tensor: Tensor) -> type[np.floating]:
    return np.float64 if tensor.dtype == "float64" else np.float32


def _widened(rows: np.ndarray, wider: type[np.floating]) -> np.ndarray:
    if rows.dtype.type.__name__ == "bfloat16":  # it is the upper half of a float32, and shifting is faster than casting
        return np.asarray(np.left_shift(rows.view(np.uint16), 16, dtype=np.uint32)).view(np.float32)
    return rows.astype(wider, copy=False)


def _stretch(magnitude: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """An output whose weights are all zero has no direction, and stays zero."""
    return np.asarray(magnitude / np.sqrt(np.where(squares == 0, 1, squares)), magnitude.dtype)
