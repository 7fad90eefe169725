"""Bytes that are read by position, when asked for: a file, a part of one, or something computed from one."""

import io
import os
import stat
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import progress
from .annex import annex_pointer
from .errors import DamagedError, SourceChangedError, TruncatedError, UnreadableError

CHUNK_BYTES = 1 << 20

# glibc keeps freed memory only up to twice the largest allocation that it has seen freed. Without this one, which is
# never touched, each block's temporary arrays would be handed back and faulted in again, doubling the time of a pass.
np.empty(8 * CHUNK_BYTES, np.uint8)


class Source(ABC):
    """`size` bytes with no read position, so threads can share one. `name` is the file to blame in errors."""

    __slots__ = ("__weakref__", "name", "size")

    def __init__(self, name: str, size: int) -> None:
        self.name = name
        self.size = size

    @abstractmethod
    def fill(self, offset: int, buffer: memoryview) -> None:
        """Fill the whole of a byte buffer. The caller has checked the range."""

    @property
    def is_seekable(self) -> bool:
        """Whether reading parts out of order costs no more, and checks no less, than reading them in order."""
        return False

    @property
    def version(self) -> str:
        """Of a whole file: changes whenever its bytes do, as far as that shows without reading them."""
        return ""

    def require(self, offset: int, count: int) -> None:
        """Compare a declared range with the real size, before anything is allocated for it."""
        if offset < 0 or count < 0:
            raise DamagedError(self.name, "it declares a negative size or offset, so it is damaged.")
        if offset + count > self.size:
            raise TruncatedError.at(self.name, self.size, offset + count)

    def read(self, offset: int = 0, count: int | None = None) -> bytes:
        return self._buffer(offset, self.size - offset if count is None else count).tobytes()

    def head(self, count: int) -> bytes:
        """The first bytes, or all if there are fewer."""
        return self.read(0, min(count, self.size))

    def elements(self, dtype: DTypeLike, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Elements `start` to `stop` of these bytes taken as a flat array."""
        width = np.dtype(dtype).itemsize
        stop = self.size // width if stop is None else stop
        return self._buffer(start * width, (stop - start) * width).view(dtype)

    def slice(self, offset: int, size: int) -> "Source":
        self.require(offset, size)
        return Slice(self, offset, size)

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        """The bytes in order. Every chunk but the last has `CHUNK_BYTES`, so none splits an element."""
        stop = self.size if stop is None else stop
        for offset in range(start, stop, CHUNK_BYTES):
            yield self._buffer(offset, min(CHUNK_BYTES, stop - offset)).data

    def copy_to(self, out: IO[bytes]) -> None:
        for chunk in self.chunks():
            out.write(chunk)
            progress.advance(len(chunk))
            del chunk  # so that the next gets the same memory, which is mapped and in the cache

    def _buffer(self, offset: int, count: int) -> NDArray[np.uint8]:
        self.require(offset, count)
        buffer = np.empty(count, np.uint8)
        if count:
            self.fill(offset, buffer.data)
        return buffer


class Slice(Source):
    __slots__ = ("offset", "whole")

    def __init__(self, whole: Source, offset: int, size: int, name: str = "") -> None:
        super().__init__(name or whole.name, size)
        self.whole = whole
        self.offset = offset

    def fill(self, offset: int, buffer: memoryview) -> None:
        self.whole.fill(self.offset + offset, buffer)

    @property
    def is_seekable(self) -> bool:
        return self.whole.is_seekable

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        return self.whole.chunks(self.offset + start, self.offset + (self.size if stop is None else stop))


class MemorySource(Source):
    __slots__ = ("_data",)
    is_seekable = True

    def __init__(self, name: str, data: bytes | bytearray) -> None:
        super().__init__(name, len(data))
        self._data = data

    def fill(self, offset: int, buffer: memoryview) -> None:
        buffer[:] = memoryview(self._data)[offset : offset + len(buffer)]


class FileSource(Source):
    """A local file. Each read opens it anew, so no handle stays open and a changed file is noticed.

    It is never mapped into memory: touching a mapped file that has shrunk kills the process.
    """

    is_seekable = True

    def __init__(self, path: Path, name: str = "") -> None:
        try:
            status = path.stat()
        except OSError as error:
            raise UnreadableError(name or str(path), _why_not(path, error)) from error
        if not stat.S_ISREG(status.st_mode):  # reading a pipe would wait for ever
            raise UnreadableError(name or str(path), "this is a folder, a pipe or a device, where a file is expected.")
        super().__init__(name or str(path), status.st_size)
        self.path = path
        self._identity = _identity(status)

    @property
    def version(self) -> str:
        return str(self._identity[-1])

    def fill(self, offset: int, buffer: memoryview) -> None:
        try:
            with io.FileIO(self.path) as file:
                file.seek(offset)
                while len(buffer) and (count := file.readinto(buffer)):
                    buffer = buffer[count:]
                unchanged = not len(buffer) and _identity(os.fstat(file.fileno())) == self._identity
        except FileNotFoundError:
            unchanged = False
        except OSError as error:
            raise UnreadableError(self.name, f"it cannot be read ({error.strerror}).") from error
        if not unchanged:
            raise changed(self.name)


def changed(name: str) -> SourceChangedError:
    return SourceChangedError(f"{name}: the file was changed or removed after it was opened. Open it again.")


def _why_not(path: Path, error: OSError) -> str:
    if not isinstance(error, FileNotFoundError):
        return f"it cannot be opened ({error.strerror})."
    if not path.is_symlink():
        return "this file is missing. Copy or download it into the same folder as the others."
    target = path.readlink().as_posix()
    return annex_pointer(target) or f"this is a link to {target}, which is missing. Restore that file."


def _identity(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


class Cursor:
    """Walks the headers of a source through a small window, stepping over the data between them."""

    def __init__(self, source: Source, position: int = 0, window_bytes: int = 8192) -> None:
        self._window_bytes = window_bytes
        self.source = source
        self.position = position
        self._window = b""
        self._window_start = 0

    @property
    def remaining(self) -> int:
        return self.source.size - self.position

    def take(self, count: int) -> bytes:
        start = self.position - self._window_start
        if start < 0 or count < 0 or start + count > len(self._window):
            self.source.require(self.position, count)
            self._window = self.source.read(self.position, max(count, min(self._window_bytes, self.remaining)))
            self._window_start, start = self.position, 0
        self.position += count
        return self._window[start : start + count]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def skip(self, count: int) -> Source:
        """Step over `count` bytes, and return them unread."""
        skipped = self.source.slice(self.position, count)
        self.position += count
        return skipped
