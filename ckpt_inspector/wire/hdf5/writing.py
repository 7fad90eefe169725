"""Writes HDF5 files."""

import shutil
import tempfile
from collections.abc import Mapping
from math import prod
from typing import IO, Any

import numpy as np

from ...core import progress
from ...core.errors import ExportError
from ...core.extras import import_extra
from .child import ERRORS, blocks
from .reading import Attributes, Dataset


def write_hdf5(
    out: IO[bytes], name: str, datasets: Mapping[str, Dataset], attributes: Mapping[str, Attributes]
) -> None:
    """Writes uncompressed. A path that has attributes and is no dataset becomes a group."""
    with tempfile.TemporaryFile() as scratch:  # HDF5 reads back what it writes, which `out` may not allow
        try:
            with import_extra("h5py", "hdf5", name).File(scratch, "w") as file:
                for path, dataset in datasets.items():
                    _fill(file.create_dataset(path, dataset.shape, dataset.dtype), dataset)
                for path, values in attributes.items():
                    item = file[path] if path in datasets else file.require_group(path or "/")
                    item.attrs.update(values)
        except ERRORS as error:
            raise ExportError(f"{name}: it could not be written as HDF5 ({error}).") from error
        scratch.seek(0)
        shutil.copyfileobj(scratch, out)


def _fill(item: Any, dataset: Dataset) -> None:
    start = 0
    for block in blocks(dataset.shape, dataset.dtype.itemsize):
        shape = np.broadcast_to(False, dataset.shape)[block].shape
        values = dataset.values.elements(dataset.dtype, start, start + prod(shape))
        item[block] = values.reshape(shape)
        start += values.size
        progress.advance(values.nbytes)
