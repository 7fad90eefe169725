"""Bytes as Python 3 pickles them for Python 2: one character for each byte, stored as UTF-8."""

from collections.abc import Iterator

import numpy as np

from ...core.computed import Blockwise, Deferred
from ...core.errors import DamagedError
from ...core.source import CHUNK_BYTES, MemorySource, Source


def from_utf8(utf8: Source, size: int) -> Source:
    """The `size` bytes that a text stands for. Nothing is read until they are."""
    damaged = DamagedError(utf8.name, f"a pickled array does not hold the {size:,} bytes of its shape: it is damaged.")
    if not size <= utf8.size <= 2 * size:
        raise damaged

    def decoded(span: tuple[int, int]) -> Source:
        try:
            return MemorySource(utf8.name, utf8.read(*span).decode().encode("latin-1"))
        except UnicodeError as error:
            raise damaged from error

    def indexed() -> Source:
        spans = list(_whole_characters(utf8))
        data = Blockwise(utf8.name, (decoded(span).size for span in spans), lambda index: decoded(spans[index]))
        if data.size != size:
            raise damaged
        return data

    return Deferred(utf8.name, size, indexed)


def _whole_characters(utf8: Source) -> Iterator[tuple[int, int]]:
    start = 0
    while start < utf8.size:
        stop = min(start + CHUNK_BYTES, utf8.size)
        if stop < utf8.size and utf8.read(stop, 1)[0] >> 6 == 0b10:
            stop += 1
        yield start, stop - start
        start = stop


def to_utf8(data: Source) -> Source:
    """The text for these bytes. They are read once here, to learn its size."""

    def encoded(index: int) -> Source:
        start = index * CHUNK_BYTES
        return MemorySource(data.name, data.read(start, min(CHUNK_BYTES, data.size - start)).decode("latin-1").encode())

    sizes = (len(chunk) + int(np.count_nonzero(np.frombuffer(chunk, np.uint8) > 127)) for chunk in data.chunks())
    return Blockwise(data.name, sizes, encoded)
