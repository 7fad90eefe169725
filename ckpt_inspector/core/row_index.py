"""Finds where the stored rows of a sparse array lie, without holding all their numbers."""

import numpy as np
from numpy.typing import NDArray

from .errors import UnreadableError
from .source import CHUNK_BYTES, Source

INDEX = np.dtype("<i8")
_STRIDE = 1024  # of ascending row numbers, only one in so many is kept in memory


class RowIndex:
    """Frameworks write row numbers in ascending order. Only numbers in another order are all held, to sort them."""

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
