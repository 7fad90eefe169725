"""Sources whose bytes are worked out when they are read."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import IO

import numpy as np

from .casting import as_type
from .source import Source


def as_bytes(array: np.ndarray) -> memoryview:
    """The C-order bytes of an array. Unlike `memoryview(array)` this takes bfloat16 and its kin."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


class Elementwise(Source):
    """`count` elements of `width` bytes, of which `compute(start, stop)` gives any run."""

    def __init__(self, name: str, count: int, width: int, compute: Callable[[int, int], np.ndarray]) -> None:
        super().__init__(name, count * width)
        self._width = width
        self._compute = compute

    def fill(self, offset: int, buffer: memoryview) -> None:
        start, skipped = divmod(offset, self._width)
        stop = -(-(offset + len(buffer)) // self._width)
        buffer[:] = as_bytes(self._compute(start, stop))[skipped : skipped + len(buffer)]


class Blockwise(Source):
    """Blocks of known sizes, end to end; `block(i)` gives the source of block i."""

    def __init__(self, name: str, sizes: Iterable[int], block: Callable[[int], Source]) -> None:
        self._starts = [0, *accumulate(sizes)]
        super().__init__(name, self._starts[-1])
        self._block = block

    def fill(self, offset: int, buffer: memoryview) -> None:
        while len(buffer):
            index = bisect_right(self._starts, offset) - 1
            count = min(len(buffer), self._starts[index + 1] - offset)
            self._block(index).fill(offset - self._starts[index], buffer[:count])
            offset, buffer = offset + count, buffer[count:]

    def copy_to(self, out: IO[bytes]) -> None:
        for index in range(len(self._starts) - 1):
            self._block(index).copy_to(out)


class Deferred(Source):
    """`prepare` runs at the first read, and must return `size` bytes."""

    def __init__(self, name: str, size: int, prepare: Callable[[], Source]) -> None:
        super().__init__(name, size)
        self._prepare, self._lock = cache(prepare), threading.Lock()

    def _prepared(self) -> Source:
        with self._lock:  # tied tensors are read side by side
            return self._prepare()

    def fill(self, offset: int, buffer: memoryview) -> None:
        self._prepared().fill(offset, buffer)

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        return self._prepared().chunks(start, stop)


def joined(name: str, parts: Sequence[Source]) -> Source:
    return Blockwise(name, (part.size for part in parts), parts.__getitem__)


def converted(source: Source, stored: np.dtype, wanted: np.dtype) -> Source:
    """The same elements in another type or byte order."""
    if stored == wanted:
        return source
    return Elementwise(
        source.name,
        source.size // stored.itemsize,
        wanted.itemsize,
        lambda start, stop: as_type(source.elements(stored, start, stop), wanted),
    )


def repeated(name: str, value: np.ndarray, count: int) -> Source:
    """One element, `count` times."""
    return Elementwise(name, count, value.itemsize, lambda start, stop: np.repeat(value, stop - start))
