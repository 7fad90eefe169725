"""Writes HDF5 files."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from ...core import progress
from ...core.errors import ExportError
from ...core.extras import import_extra
from ...core.source import FileSource, Source
from .child import ERRORS, blocks
from .reading import Attributes, Dataset


def text_attribute(text: str, like: np.ndarray | None = None) -> np.ndarray:
    """Of any length. It is bytes if `like` is, since old programs decode it. h5py tells the kind by the metadata."""
    is_bytes = like is not None and like.dtype.metadata != {"vlen": str}
    return np.array(text, np.dtype("O", metadata={"vlen": bytes if is_bytes else str}))


def write_hdf5(
    out: IO[bytes], name: str, datasets: Mapping[str, Dataset], attributes: Mapping[str, Attributes]
) -> None:
    """Writes uncompressed. A path that has attributes and is no dataset becomes a group."""
    with hdf5_source(name, datasets, attributes) as source:
        for chunk in source.chunks():
            out.write(chunk)


@contextmanager
def hdf5_source(name: str, datasets: Mapping[str, Dataset], attributes: Mapping[str, Attributes]) -> Iterator[Source]:
    """The same as a temporary file. HDF5 reads back what it writes, which a stream may not allow."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "scratch.h5")
        try:
            with scratch.open("w+b") as stream, import_extra("h5py", "hdf5", name).File(stream, "w") as file:
                for path, dataset in datasets.items():
                    _fill(file.create_dataset(path, dataset.shape, dataset.dtype), dataset)
                for path, values in attributes.items():
                    item = file[path] if path in datasets else file.require_group(path or "/")
                    item.attrs.update(values)
        except ERRORS as error:
            raise ExportError(f"{name}: it could not be written as HDF5 ({error}).") from error
        yield FileSource(scratch, name)


def _fill(item: Any, dataset: Dataset) -> None:
    start = 0
    for block in blocks(dataset.shape, dataset.dtype.itemsize):
        shape = np.broadcast_to(False, dataset.shape)[block].shape
        values = dataset.values.elements(dataset.dtype, start, start + prod(shape))
        item[block] = values.reshape(shape)
        start += values.size
        progress.advance(values.nbytes)
