"""Bridges between sources and the file objects that the standard library works with."""

import io
import os
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, cast

from ..core.errors import UnreadableError
from ..core.source import FileSource, Source


class _SourceIO(io.RawIOBase):
    def __init__(self, source: Source) -> None:
        self._source = source
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._source.size)[whence]
        if position < 0:
            raise OSError("seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")[: max(0, self._source.size - self._position)]
        if len(view):
            self._source.fill(self._position, view)
        self._position += len(view)
        return len(view)


def as_file(source: Source) -> IO[bytes]:
    return cast(IO[bytes], io.BufferedReader(_SourceIO(source)))


def spooled(name: str, chunks: Iterable[bytes | memoryview]) -> Source:
    """Give random access to a stream through a temporary file, which lives as long as the source does."""
    descriptor, text = tempfile.mkstemp(prefix="ckpt-inspector-")
    path = Path(text)
    try:
        with os.fdopen(descriptor, "wb") as out:
            out.writelines(chunks)
        source = FileSource(path, name)
    except BaseException as error:
        path.unlink()
        if isinstance(error, OSError):
            raise UnreadableError(name, f"it could not be unpacked into {path.parent} ({error}).") from error
        raise
    weakref.finalize(source, path.unlink, missing_ok=True)
    return source
