"""Runs h5py for another process, since the HDF5 library can hang or crash on a damaged file.

It is started as a script, and imports nothing of ours. A job is a line of JSON, and the answer a run of frames:
requests for the file's bytes, then items or values, and last `DONE`, with the text of an error if there was one.
"""

import faulthandler
import io
import json
import struct
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import prod
from typing import Any

FRAME, RANGE = struct.Struct("<cQ"), struct.Struct("<QQ")
READ, ITEM, VALUES, DONE = b"R", b"I", b"V", b"D"
ERRORS = (OSError, RuntimeError, KeyError, ValueError, TypeError, OverflowError, MemoryError)  # h5py's, for a bad file

_BLOCK_BYTES = 16 << 20
_MOST_MEMORY = 4 << 30


def blocks(shape: Sequence[int], itemsize: int) -> Iterator[tuple[int | slice, ...]]:
    """Indices of moderate pieces, which cover an array in C order."""
    row_bytes = prod(shape[1:]) * itemsize
    if not shape:
        yield ()
    elif row_bytes > _BLOCK_BYTES:
        yield from ((row, *rest) for row in range(shape[0]) for rest in blocks(shape[1:], itemsize))
    elif row_bytes:
        step = _BLOCK_BYTES // row_bytes
        yield from ((slice(row, min(row + step, shape[0])),) for row in range(0, shape[0], step))


class _Parent(io.RawIOBase):
    """The file, as the parent serves it. The process ends itself if one step takes `seconds`, waiting left out."""

    def __init__(self, size: int, seconds: float) -> None:
        self._size, self._seconds, self._position = size, seconds, 0
        self._watch(seconds)

    def _watch(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        faulthandler.dump_traceback_later(max(seconds, 0.001), exit=True)  # which needs no interpreter lock

    def send(self, kind: bytes, payload: bytes) -> None:
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.buffer.writelines([FRAME.pack(kind, len(payload)), payload])
        sys.stdout.buffer.flush()
        if kind in (ITEM, VALUES):
            self._watch(self._seconds)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if (count := min(len(buffer), self._size - self._position, _BLOCK_BYTES)) <= 0 or self._position < 0:
            return 0
        left = self._deadline - time.monotonic()
        self.send(READ, RANGE.pack(self._position, count))
        buffer[:count] = sys.stdin.buffer.read(count)
        self._position += count
        self._watch(left)
        return count


def _items(h5py: Any, file: Any) -> Iterator[dict[str, Any]]:
    pending, seen = [("", file["/"])], set()
    while pending:
        path, item = pending.pop()
        try:
            if isinstance(item, h5py.Dataset):
                yield {"path": path, "dataset": _dataset(h5py, item), "attributes": _attributes(h5py, item)}
            elif item.id in seen:
                raise _Refusal("is a group that repeats another")
            elif isinstance(item, h5py.Group):
                seen.add(item.id)
                names = list(item)
                yield {"path": path, "attributes": _attributes(h5py, item)}
                for name in reversed(names):
                    inner = f"{path}/{_text(name)}" if path else _text(name)
                    try:
                        pending.append((inner, _linked(h5py, item, name)))
                    except (_Refusal, *ERRORS) as error:
                        yield _refused(inner, error)
        except (_Refusal, *ERRORS) as error:
            if not path:
                raise
            yield _refused(path, error)


class _Refusal(Exception):
    pass


def _refused(path: str, error: BaseException) -> dict[str, str]:
    return {"path": path, "refused": str(error) if isinstance(error, _Refusal) else f"is damaged ({error})"}


def _linked(h5py: Any, group: Any, name: str | bytes) -> Any:
    if not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise _Refusal("is a link, which is not followed")
    return group[name]


def _text(name: str | bytes) -> str:
    return name if isinstance(name, str) else name.decode(errors="surrogateescape")


def _dataset(h5py: Any, item: Any) -> dict[str, Any]:
    # First, because even asking a virtual dataset for its shape can open the files that it names.
    if item.is_virtual or item.external:
        raise _Refusal("keeps its values in other files, which are not opened")
    if item.shape is None or item.dtype.kind not in "biufc":
        raise _Refusal("is not an array of numbers")
    is_native = item.id.get_type() == h5py.h5t.py_create(item.dtype, logical=True)
    return {
        "shape": item.shape,
        "dtype": item.dtype.str,
        "offset": item.id.get_offset() if is_native else None,
        "stored": item.id.get_storage_size(),
        "is_filtered": bool(item.id.get_create_plist().get_nfilters()),
    }


def _attributes(h5py: Any, item: Any) -> dict[str, Any]:
    """None for one that holds neither numbers nor text."""
    import numpy as np

    found: dict[str, Any] = {}
    for name in item.attrs:
        header = item.attrs.get_id(name)
        text = h5py.check_string_dtype(header.dtype)
        found[_text(name)] = None
        if header.shape is not None and (text or header.dtype.kind in "biufc"):
            array = np.array(item.attrs[name], header.dtype)
            values = list(map(_text, array.flat)) if array.dtype.hasobject else array.tobytes().hex()
            found[_text(name)] = {"shape": array.shape, "dtype": array.dtype.str, "text": text, "values": values}
    return found


def _work(job: dict[str, Any], parent: _Parent) -> None:
    import h5py

    with h5py.File(io.BufferedReader(parent), "r") as file:
        if "path" not in job:
            for item in _items(h5py, file):
                parent.send(ITEM, json.dumps(item).encode())
            return
        dataset = file[job["path"].encode(errors="surrogateescape")]
        for block in blocks(dataset.shape, dataset.dtype.itemsize):
            parent.send(VALUES, dataset[block].astype(dataset.dtype.newbyteorder("<")).tobytes())


def _serve() -> None:
    sys.path[:] = json.loads(sys.stdin.buffer.readline())
    import h5py  # noqa: F401 - before any clock runs

    with suppress(ImportError, ValueError, OSError):  # not every system has this, or allows it
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    while line := sys.stdin.buffer.readline():
        job, fault = json.loads(line), ""
        parent = _Parent(job["size"], job["seconds"])
        try:
            _work(job, parent)
        except ERRORS as error:
            fault = str(error) or type(error).__name__
        parent.send(DONE, fault.encode(errors="replace"))


if __name__ == "__main__":
    _serve()
