"""Sparse storage, and conversions to and from it that hold one block in memory at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from . import progress
from .computed import Blockwise, Elementwise
from .dtypes import itemsize, numpy_dtype
from .errors import UnreadableError
from .source import CHUNK_BYTES, MemorySource, Source

Entries = tuple[NDArray[np.int64], NDArray[np.int64], np.ndarray]  # rows, columns, values
INDEX = np.dtype("<i8")
_STRIDE = 1024  # of ascending row numbers, only one in so many is kept in memory


class RowIndex:
    """Finds where stored rows lie. Frameworks write their numbers in order; only others are all held, to sort them."""

    def __init__(self, numbers: Source, bound: int) -> None:
        self._numbers, self._count = numbers, numbers.size // INDEX.itemsize
        self._order: NDArray[np.intp] | None = None
        kept, previous, run = [np.empty(0, INDEX)], -1, CHUNK_BYTES // INDEX.itemsize
        for start in range(0, self._count, run):
            rows = within(numbers.elements(INDEX, start, min(start + run, self._count)), bound, numbers)
            if rows[0] <= previous or np.any(rows[:-1] >= rows[1:]):
                rows = within(numbers.elements(INDEX), bound, numbers)
                self._order = np.argsort(rows, kind="stable")
                kept = [rows[self._order]]
                break
            kept.append(rows[::_STRIDE].copy())
            previous = rows[-1]
        self._kept = np.concatenate(kept)

    def between(self, first: int, last: int) -> tuple[NDArray[np.int64], range | NDArray[np.intp]]:
        """Ascending row numbers, and the position of each among the stored rows: a range if they lie side by side."""
        low, high = map(int, np.searchsorted(self._kept, [first, last]))
        if self._order is not None:
            return self._kept[low:high], self._order[low:high]
        start = max(0, low - 1) * _STRIDE
        nearby = self._numbers.elements(INDEX, start, min(high * _STRIDE, self._count))
        low, high = map(int, np.searchsorted(nearby, [first, last]))
        return nearby[low:high], range(start + low, start + high)


def within(indices: NDArray[np.int64], bound: int, source: Source) -> NDArray[np.int64]:
    if len(indices) and (indices.min() < 0 or indices.max() >= bound):
        raise UnreadableError(source.name, "an index of a sparse array lies outside the array, so it is damaged.")
    return indices


@dataclass(frozen=True)
class RowSparse:
    """Whole rows (slices of the first axis) with their int64 row numbers."""

    stype: ClassVar[str] = "row_sparse"
    values: Source
    rows: Source

    @property
    def nbytes(self) -> int:
        return self.values.size + self.rows.size

    def densified(self, shape: tuple[int, ...], dtype: str) -> Source:
        element, width = numpy_dtype(dtype), prod(shape[1:])
        index = cache(lambda: RowIndex(self.rows, shape[0]))

        def compute(start: int, stop: int) -> np.ndarray:
            first, last = start // width, -(-stop // width)
            rows, positions = index().between(first, last)
            if isinstance(positions, range) and width <= stop - start:
                block = np.zeros((last - first, width), element)
                stored = self.values.elements(element, positions.start * width, positions.stop * width)
                block[rows - first] = stored.reshape(-1, width)
                return block.reshape(-1)[start - first * width : stop - first * width]
            # Rows out of order, or wider than the run asked for, are read one at a time.
            run = np.zeros(stop - start, element)
            for row, position in zip(rows.tolist(), positions, strict=True):
                shift = (int(position) - row) * width
                begin, end = max(start, row * width), min(stop, (row + 1) * width)
                run[begin - start : end - start] = self.values.elements(element, begin + shift, end + shift)
            return run

        return Elementwise(self.values.name, prod(shape), element.itemsize, compute)

    def entries(self, shape: tuple[int, ...], dtype: str) -> Iterator[Entries]:
        """The stored elements in bounded blocks. Axes after the first count as one."""
        width, count = prod(shape[1:]), self.values.size // itemsize(dtype)
        for start, stop in _runs(count, CHUNK_BYTES // INDEX.itemsize):
            kept, columns = np.divmod(np.arange(start, stop), width)
            rows = within(self.rows.elements(INDEX, int(kept[0]), int(kept[-1]) + 1), shape[0], self.rows)
            yield rows[kept - kept[0]], columns, self.values.elements(numpy_dtype(dtype), start, stop)


@dataclass(frozen=True)
class Csr:
    """Compressed sparse rows of a matrix, with int64 indices."""

    stype: ClassVar[str] = "csr"
    values: Source
    indptr: Source
    columns: Source

    @property
    def nbytes(self) -> int:
        return self.values.size + self.indptr.size + self.columns.size

    def densified(self, shape: tuple[int, ...], dtype: str) -> Source:
        element, width = numpy_dtype(dtype), shape[1]

        def compute(start: int, stop: int) -> np.ndarray:
            run = np.zeros(stop - start, element)
            for rows, columns, values in self._entries_of_rows(start // width, -(-stop // width), width, dtype):
                places = rows * width + columns - start
                inside = (places >= 0) & (places < len(run))
                run[places[inside]] = values[inside]
            return run

        return Elementwise(self.values.name, prod(shape), element.itemsize, compute)

    def entries(self, shape: tuple[int, ...], dtype: str) -> Iterator[Entries]:
        """The stored elements in bounded blocks."""
        for first, last in _runs(shape[0], CHUNK_BYTES // INDEX.itemsize):
            yield from self._entries_of_rows(first, last, shape[1], dtype)

    def _entries_of_rows(self, first: int, last: int, width: int, dtype: str) -> Iterator[Entries]:
        if not self.values.size:  # with nothing stored, a writer may leave indptr empty or unset
            return
        indptr = within(self.indptr.elements(INDEX, first, last + 1), self.columns.size // 8 + 1, self.indptr)
        if np.any(indptr[:-1] > indptr[1:]):
            raise UnreadableError(self.indptr.name, "the row offsets of a csr array run backwards, so it is damaged.")
        for start, stop in _runs(int(indptr[-1]), CHUNK_BYTES // INDEX.itemsize, int(indptr[0])):
            rows = first - 1 + np.searchsorted(indptr, np.arange(start, stop), side="right")
            columns = within(self.columns.elements(INDEX, start, stop), width, self.columns)
            yield rows, columns, self.values.elements(numpy_dtype(dtype), start, stop)


@dataclass(frozen=True)
class Coo:
    """Slices at any places along the first `dims` axes.

    `places()` are their ascending positions, counted as if those axes were one. `values` may go on with zeros.
    """

    stype: ClassVar[str] = "coo"
    values: Source
    places: Callable[[], Source]
    dims: int
    index_bytes: int

    @property
    def nbytes(self) -> int:
        return self.values.size + self.index_bytes

    def densified(self, shape: tuple[int, ...], dtype: str) -> Source:
        @cache
        def dense() -> Source:
            rows, flat = self._as_rows(shape, dtype)
            return rows.densified(flat, dtype)

        element = numpy_dtype(dtype)
        return Elementwise(
            self.values.name, prod(shape), element.itemsize, lambda a, b: dense().elements(element, a, b)
        )

    def entries(self, shape: tuple[int, ...], dtype: str) -> Iterator[Entries]:
        rows, flat = self._as_rows(shape, dtype)
        for places, columns, values in rows.entries(flat, dtype):
            first, rest = np.divmod(places * flat[1] + columns, prod(shape[1:]))
            yield first, rest, values

    def _as_rows(self, shape: tuple[int, ...], dtype: str) -> tuple[RowSparse, tuple[int, int]]:
        places, flat = self.places(), (prod(shape[: self.dims]), prod(shape[self.dims :]))
        return RowSparse(self.values.slice(0, places.size // INDEX.itemsize * flat[1] * itemsize(dtype)), places), flat


def coo(values: Source, indices: Source, shape: tuple[int, ...], dims: int, dtype: str) -> Coo:
    """`indices` has a row for each of the first `dims` axes. Entries come in any order, and repeated ones add up.

    Reading it holds its entries in memory.
    """
    element = numpy_dtype(dtype)

    @cache
    def merged() -> tuple[NDArray[np.int64], np.ndarray]:
        try:
            places = np.ravel_multi_index(tuple(indices.elements(INDEX).reshape(dims, -1)), shape[:dims])
        except ValueError as error:
            raise UnreadableError(
                indices.name, "an index of a sparse tensor lies outside it, so it is damaged."
            ) from error
        given = values.elements(element).reshape(len(places), prod(shape[dims:]))
        unique, first, inverse = np.unique(places, return_index=True, return_inverse=True)
        sums, is_repeat = np.zeros_like(given), np.ones(len(places), bool)
        sums[: len(unique)], is_repeat[first] = given[first], False
        np.add.at(sums, inverse[is_repeat], given[is_repeat])
        return unique.astype(INDEX), sums.ravel()

    sums = Elementwise(
        values.name, values.size // itemsize(dtype), element.itemsize, lambda start, stop: merged()[1][start:stop]
    )
    return Coo(sums, lambda: MemorySource(indices.name, merged()[0].tobytes()), dims, indices.size)


Sparse = RowSparse | Csr | Coo


def sparsified(dense: Source, shape: tuple[int, ...], dtype: str, stype: str) -> Sparse:
    """Read `dense` once to count what is kept; the kept values are read again when they are wanted."""
    width = prod(shape[1:])
    # Comparing bit patterns keeps -0.0, so that densifying gives the same bytes back.
    bits = np.dtype(f"<u{itemsize(dtype)}")
    runs = list(_runs(shape[0], max(1, CHUNK_BYTES // max(1, width * bits.itemsize))))

    def block(index: int) -> np.ndarray:
        first, last = runs[index]
        return dense.elements(bits, first * width, last * width).reshape(last - first, width)

    def lazily(counts: list[int], item_bytes: int, pick: Callable[[int], np.ndarray]) -> Source:
        sizes = (count * item_bytes for count in counts)
        return Blockwise(dense.name, sizes, lambda index: MemorySource(dense.name, pick(index).tobytes()))

    per_row = []
    for index in range(len(runs)):
        values = block(index)
        per_row.append(np.count_nonzero(values, axis=1) if stype == Csr.stype else values.any(axis=1))
        progress.advance(values.nbytes)
    counts = [int(row_counts.sum()) for row_counts in per_row]
    if stype == RowSparse.stype:
        return RowSparse(
            values=lazily(counts, width * bits.itemsize, lambda i: block(i)[per_row[i]]),
            rows=lazily(counts, INDEX.itemsize, lambda i: (runs[i][0] + np.flatnonzero(per_row[i])).astype(INDEX)),
        )
    return Csr(
        values=lazily(counts, bits.itemsize, lambda i: (values := block(i))[values != 0]),
        indptr=MemorySource(dense.name, np.concatenate([[0], *per_row]).cumsum().astype(INDEX).tobytes()),
        columns=lazily(counts, INDEX.itemsize, lambda i: np.nonzero(block(i))[1].astype(INDEX)),
    )


def _runs(stop: int, length: int, start: int = 0) -> Iterator[tuple[int, int]]:
    return ((first, min(first + length, stop)) for first in range(start, stop, length))
