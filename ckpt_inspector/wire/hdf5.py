"""HDF5 groups and lazy datasets, through h5py. Nothing that leads to another file is followed."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from math import prod
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..core import limits, progress
from ..core.computed import as_bytes, converted, joined, repeated
from ..core.errors import ExportError, TruncatedError, UnreadableError
from ..core.extras import import_extra
from ..core.source import CHUNK_BYTES, Source
from .deferred import Deferred
from .streams import as_file, spooled
from .zip import BEST_DEFLATE_RATIO

MAGIC = b"\x89HDF\r\n\x1a\n"

Attributes = Mapping[str, NDArray[Any]]

_ERRORS = (OSError, RuntimeError, KeyError, ValueError, TypeError, OverflowError)  # how h5py reports a bad file


@dataclass(frozen=True)
class Dataset:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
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


def _h5py(file: str) -> Any:
    return import_extra("h5py", "hdf5", file)


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    h5py = _h5py(source.name)
    try:
        with h5py.File(as_file(source), "r") as file:
            yield file
    except _ERRORS as error:
        raise UnreadableError(
            source.name,
            f"this HDF5 file of {source.size:,} bytes is damaged or cut short ({error}). Copy or download it again.",
        ) from error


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
    h5py = _h5py(source.name)
    with _opened(padded) as file:
        pending, seen = [("", file["/"])], set()
        while pending:
            path, group = pending.pop()
            limits.NESTING.check(path.count("/"), source.name)
            if group.id in seen:
                found.unreadable[path] = _refusal(source, path, "is a group that repeats another")
                continue
            seen.add(group.id)
            try:
                found.attributes[path], names = _attributes(group, path, found), list(group)
            except _ERRORS as error:
                if not path:
                    raise
                found.unreadable[path], names = _refusal(source, path, f"is damaged ({error})"), []
            for name in names:
                inner = f"{path}/{name}" if path else str(name)
                try:
                    if not isinstance(group.get(name, getlink=True), h5py.HardLink):
                        raise _refusal(source, inner, "is a link, which is not followed")
                    item = group[name]
                    if isinstance(item, h5py.Group):
                        pending.append((inner, item))
                    elif isinstance(item, h5py.Dataset):
                        found.datasets[inner] = _dataset(source, inner, item, found.cut)
                        found.attributes[inner] = _attributes(item, inner, found)
                except UnreadableError as error:
                    found.unreadable[inner] = error
                except _ERRORS as error:
                    found.unreadable[inner] = _refusal(source, inner, f"is damaged ({error})")
    return found


def _refusal(source: Source, path: str, why: str) -> UnreadableError:
    return UnreadableError(source.name, f"{path!r} {why}.")


def _attributes(item: Any, path: str, found: Hdf5) -> Attributes:
    attributes = {}
    for name in item.attrs:
        header = item.attrs.get_id(name)
        is_text = _h5py(path).check_string_dtype(header.dtype) is not None
        if header.shape is not None and (is_text or header.dtype.kind in "biufc"):
            attributes[name] = np.array(item.attrs[name], header.dtype)
        else:
            found.skipped_attributes.append(f"{path}/{name}")
    return attributes


def _dataset(source: Source, path: str, item: Any, cut: TruncatedError | None) -> Dataset:
    # First, because even asking a virtual dataset for its shape can open the files that it names.
    if item.is_virtual or item.external:
        raise _refusal(source, path, "keeps its values in other files, which are not opened")
    shape, stored = item.shape, item.dtype
    if shape is None or stored.kind not in "biufc":
        raise _refusal(source, path, "is not an array of numbers")
    dtype, size = stored.newbyteorder("<"), prod(shape) * stored.itemsize
    ratio = BEST_DEFLATE_RATIO if item.id.get_create_plist().get_nfilters() else 1
    if size > min(item.id.get_storage_size(), source.size) * ratio:
        raise _refusal(source, path, f"declares {size:,} bytes, which were never written")
    limits.check_unpacking(source.size, size, source.name)
    offset = item.id.get_offset()
    if size and offset is not None and item.id.get_type() == _h5py(source.name).h5t.py_create(stored, logical=True):
        return Dataset(shape, dtype, converted(source.slice(offset, size), stored, dtype))
    if cut:  # nothing tells whether its chunks lie before the cut
        raise cut

    def unpacked() -> Iterator[memoryview]:
        with _opened(source) as file:
            for block in _blocks(shape, dtype):
                yield as_bytes(np.asarray(file[path][block], dtype))

    return Dataset(shape, dtype, Deferred(source.name, size, lambda: spooled(source.name, unpacked())))


def _blocks(shape: Sequence[int], dtype: np.dtype[Any]) -> Iterator[tuple[int | slice, ...]]:
    """Indices of moderate pieces, which cover an array in C order."""
    row_bytes = prod(shape[1:]) * dtype.itemsize
    if not shape:
        yield ()
    elif row_bytes > 16 * CHUNK_BYTES:
        yield from ((row, *rest) for row in range(shape[0]) for rest in _blocks(shape[1:], dtype))
    elif row_bytes:
        step = 16 * CHUNK_BYTES // row_bytes
        yield from ((slice(row, min(row + step, shape[0])),) for row in range(0, shape[0], step))


def write_hdf5(
    out: IO[bytes], name: str, datasets: Mapping[str, Dataset], attributes: Mapping[str, Attributes]
) -> None:
    """Writes uncompressed. A path that has attributes and is no dataset becomes a group."""
    with tempfile.TemporaryFile() as scratch:  # HDF5 reads back what it writes, which `out` may not allow
        try:
            with _h5py(name).File(scratch, "w") as file:
                for path, dataset in datasets.items():
                    _fill(file.create_dataset(path, dataset.shape, dataset.dtype), dataset)
                for path, values in attributes.items():
                    item = file[path] if path in datasets else file.require_group(path or "/")
                    item.attrs.update(values)
        except _ERRORS as error:
            raise ExportError(f"{name}: it could not be written as HDF5 ({error}).") from error
        scratch.seek(0)
        shutil.copyfileobj(scratch, out)


def _fill(item: Any, dataset: Dataset) -> None:
    start = 0
    for block in _blocks(dataset.shape, dataset.dtype):
        shape = np.broadcast_to(False, dataset.shape)[block].shape
        values = dataset.values.elements(dataset.dtype, start, start + prod(shape))
        item[block] = values.reshape(shape)
        start += values.size
        progress.advance(values.nbytes)
