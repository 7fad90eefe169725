"""Runs h5py for another process, since the HDF5 library can hang or crash on a damaged file.

It is started as a script, and imports nothing of ours. A job is a line of JSON, and the answer a run of frames:
requests for the file's bytes, then items or values, and last `DONE`, with the text of an error if there was one.
"""

import faulthandler
import io
import json
import signal
import struct
import sys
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
    """The file, as the parent serves it. The process is ended if one step takes `seconds` of processor time."""

    def __init__(self, size: int, seconds: float) -> None:
        self._size, self._seconds, self._position = size, seconds, 0
        self.start_step()

    def start_step(self) -> None:
        """Neither timer needs the interpreter lock, which the library holds while it loops."""
        if sys.platform == "win32":  # which has only the wall clock, so a busy machine needs a wide margin
            faulthandler.dump_traceback_later(self._seconds * 30, exit=True)
        else:
            signal.setitimer(signal.ITIMER_PROF, self._seconds)

    def send(self, kind: bytes, payload: bytes) -> None:
        sys.stdout.buffer.writelines([FRAME.pack(kind, len(payload)), payload])
        sys.stdout.buffer.flush()
        if kind != READ:
            self.start_step()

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
        self.send(READ, RANGE.pack(self._position, count))
        buffer[:count] = sys.stdin.buffer.read(count)
        self._position += count
        return count


def _items(h5py: Any, file: Any, parent: _Parent) -> Iterator[dict[str, Any]]:
    """Each is opened only when its turn comes, so that no step grows with the size of a group."""
    pending, seen = [("", file, b"")], set()
    while pending:
        path, group, name = pending.pop()
        try:
            if path and group.id.links.get_info(name).type != h5py.h5l.TYPE_HARD:
                raise _Refusal("is a link, which is not followed")
            item = group[name or "/"]
            if isinstance(item, h5py.Dataset):
                yield {"path": path, "dataset": _dataset(h5py, item), "attributes": _attributes(h5py, item)}
            elif item.id in seen:
                raise _Refusal("is a group that repeats another")
            elif isinstance(item, h5py.Group):
                seen.add(item.id)
                names = _names(item, parent)
                yield {"path": path, "attributes": _attributes(h5py, item)}
                pending += [(f"{path}/{_text(each)}" if path else _text(each), item, each) for each in reversed(names)]
        except _Refusal as refusal:
            yield {"path": path, "refused": str(refusal)}
        except ERRORS as error:
            if not path:
                raise
            yield {"path": path, "damaged": str(error)}


class _Refusal(Exception):
    """What may be sound, and is not read."""


def _names(group: Any, parent: _Parent) -> list[bytes]:
    names: dict[bytes, None] = {}

    def add(name: bytes) -> None:
        if name not in names:  # a damaged group can list the same ones for ever
            names[name] = None
            parent.start_step()

    group.id.links.iterate(add)
    return list(names)


def _text(name: str | bytes) -> str:
    return name if isinstance(name, str) else name.decode(errors="surrogateescape")


def _dataset(h5py: Any, item: Any) -> dict[str, Any]:
    # First, because even asking a virtual dataset for its shape can open the files that it names.
    if item.is_virtual or item.external:
        raise _Refusal("keeps its values in other files, which are not opened")
    # Keras stores bfloat16 as opaque bytes, and names it in an attribute.
    is_bfloat16 = item.dtype == "V2" and str(item.attrs.get("dtype")) == "bfloat16"
    if item.shape is None or not (is_bfloat16 or item.dtype.kind in "biufc"):
        raise _Refusal("is not an array of numbers")
    settings = item.id.get_create_plist()
    filters = [settings.get_filter(position)[0] for position in range(settings.get_nfilters())]
    if absent := [code for code in filters if not h5py.h5z.filter_avail(code)]:
        raise _Refusal(f"is compressed with the HDF5 filter {absent[0]}, which h5py lacks")
    is_native = item.id.get_type() == h5py.h5t.py_create(item.dtype, logical=True)
    return {
        "shape": item.shape,
        "dtype": "bfloat16" if is_bfloat16 else item.dtype.str,
        "offset": item.id.get_offset() if is_native else None,
        "stored": item.id.get_storage_size(),
        "is_filtered": bool(filters),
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
            for item in _items(h5py, file, parent):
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
        faulthandler.cancel_dump_traceback_later()  # it may now wait long for a job


if __name__ == "__main__":
    _serve()
