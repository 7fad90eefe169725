"""Lists an HDF5 file. Values that lie in one piece are read in place, with no help from the library."""

import json
from collections.abc import Generator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

from ...core import limits
from ...core.computed import Deferred, converted, joined, repeated
from ...core.dtypes import numpy_dtype
from ...core.errors import DamagedError, TruncatedError, UnreadableError, UnsupportedError
from ...core.extras import import_extra
from ...core.source import Source
from ..isolation import borrowed
from ..streams import spooled
from ..zip import BEST_DEFLATE_RATIO
from . import child

MAGIC = b"\x89HDF\r\n\x1a\n"

Attributes = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Dataset:
    shape: tuple[int, ...]
    dtype: np.dtype
    values: Source  # in C order and little-endian


@dataclass(frozen=True)
class Hdf5:
    """Everything goes by its path, with no leading slash; the root's is empty."""

    attributes: dict[str, Attributes] = field(default_factory=dict)  # of every group and dataset
    datasets: dict[str, Dataset] = field(default_factory=dict)
    unreadable: dict[str, UnreadableError] = field(default_factory=dict)
    skipped_attributes: list[str] = field(default_factory=list)  # those that hold neither numbers nor text
    cut: TruncatedError | None = None

    @property
    def damage(self) -> tuple[UnreadableError, ...]:
        return (self.cut,) if self.cut else tuple(self.unreadable.values())


def read_hdf5(source: Source) -> Hdf5:
    """Reads attributes and the headers of datasets."""
    if (size := _declared_size(source)) <= source.size:
        return _read(source, source, Hdf5())
    # The library refuses a short file. With zeros for its end, it shows what lies before the cut.
    cut = TruncatedError.at(source.name, source.size, size)
    padded = joined(source.name, [source, repeated(source.name, np.zeros(1, np.uint8), size - source.size)])
    with suppress(UnreadableError):
        if (found := _read(source, padded, Hdf5(cut=cut))).datasets:
            return found
    raise cut


def _declared_size(source: Source) -> int:
    """The superblock's end-of-file address, where addresses have the usual 8 bytes."""
    head = source.head(64).ljust(64, b"\0")
    width_at, end_at = {0: (13, 40), 1: (13, 44)}.get(head[8], (9, 28))
    return int.from_bytes(head[end_at : end_at + 8], "little") if head[width_at] == 8 else 0


def _read(source: Source, padded: Source, found: Hdf5) -> Hdf5:
    h5py = import_extra("h5py", "hdf5", source.name)
    with closing(_answers(padded)) as items:
        for item in map(json.loads, items):
            path = item["path"]
            limits.NESTING.check(path.count("/"), source.name)
            limits.TENSORS.check(len(found.attributes) + len(found.unreadable), source.name)
            try:
                if "refused" in item:
                    raise UnsupportedError(source.name, f"{path!r} {item['refused']}. That is no sign of damage.")
                if "damaged" in item:
                    raise DamagedError(source.name, f"{path!r} is damaged ({item['damaged']}).")
                if "dataset" in item:
                    found.datasets[path] = _dataset(source, path, found.cut, **item["dataset"])
            except UnreadableError as error:
                found.unreadable[path] = error
                continue
            attributes = item["attributes"]
            found.attributes[path] = {name: _attribute(h5py, **each) for name, each in attributes.items() if each}
            found.skipped_attributes.extend(f"{path}/{name}" for name, each in attributes.items() if not each)
    return found


def _attribute(
    h5py: Any, shape: list[int], dtype: str, text: tuple[str, int | None] | None, values: str | list[str]
) -> np.ndarray:
    """`text` is the encoding and length of a string type, which an export keeps."""
    element = h5py.string_dtype(*text) if text else np.dtype(dtype)
    flat = values if isinstance(values, list) else np.frombuffer(bytes.fromhex(values), dtype)
    return np.array(flat, element).reshape(shape)


def _dataset(
    source: Source,
    path: str,
    cut: TruncatedError | None,
    shape: list[int],
    dtype: str,
    offset: int | None,
    stored: int,
    is_filtered: bool,
) -> Dataset:
    as_stored = numpy_dtype(dtype)
    element = as_stored.newbyteorder("<") if as_stored.byteorder == ">" else as_stored
    size = prod(shape) * as_stored.itemsize
    limits.RANK.check(len(shape), source.name)
    if size and offset is not None and size <= stored:
        return Dataset(tuple(shape), element, converted(source.slice(offset, size), as_stored, element))
    if cut:  # nothing tells whether its chunks lie before the cut
        raise cut
    if size > min(stored, source.size) * (BEST_DEFLATE_RATIO if is_filtered else 1):
        raise DamagedError(source.name, f"{path!r} declares {size:,} bytes, which were never written.")
    limits.check_unpacking(source.size, size, source.name)
    values = Deferred(source.name, size, lambda: spooled(source.name, _answers(source, path=path)))
    return Dataset(tuple(shape), element, values)


def _answers(source: Source, **job: str) -> Generator[bytes, None, None]:
    """The items of a file or, given a `path`, the values of that dataset. `child.py` is served the bytes."""
    with borrowed(child.__file__) as process:
        process.send(json.dumps({**job, "size": source.size, "seconds": limits.HDF5_SECONDS.value}).encode() + b"\n")
        while frame := process.receive():
            kind, payload = frame
            if kind == child.READ:
                process.send(source.read(*child.RANGE.unpack(payload)))
            elif kind != child.DONE:
                yield payload
            elif payload:
                cause = f"this HDF5 file of {source.size:,} bytes is damaged ({payload.decode()})."
                raise DamagedError(source.name, f"{cause} Copy or download it again.")
            else:
                return
        raise limits.HDF5_SECONDS.exceeded(source.name, "the HDF5 library crashed on it, or ")
