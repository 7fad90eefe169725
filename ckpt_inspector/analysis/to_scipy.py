"""A tensor as a `scipy.sparse` array."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from scipy.sparse import coo_array, sparray

from ..core import progress
from ..core.dtypes import is_float, numpy_dtype
from ..core.errors import CheckpointError
from ..core.sparse import Entries, Sparse
from ..core.tensor import Tensor
from .values import Values, dequantised


def to_scipy(tensor: Tensor) -> sparray:
    """CSR for a matrix, otherwise COO. Nothing is densified, and of a dense tensor only the nonzeros are kept.

    Floats narrower than 32 bits become float32, since SciPy lacks them.
    """
    tensor = dequantised(tensor)
    values = Values.of(tensor)
    _, shape, _ = tensor.parts()
    subject = f"{values.source.name}: {tensor.name!r}"
    if not shape:
        raise CheckpointError(f"{subject} is a scalar, which scipy.sparse cannot hold. Read it with array().")
    try:
        with progress.task(f"Reading {tensor.name}", values.source.size):
            entries = _gathered(tensor, values)
        stored = entries.nnz
        result = entries.tocsr() if len(shape) == 2 else entries
        result.sum_duplicates()
    except (MemoryError, OverflowError, ValueError) as error:
        raise CheckpointError(f"{subject} has shape {shape}, which scipy.sparse cannot hold ({error}).") from error
    if result.nnz != stored:
        raise CheckpointError(f"{subject} stores two values for one position, so it is damaged.")
    return result


def _gathered(tensor: Tensor, values: Values) -> "coo_array[Any, Any]":
    _, shape, dtype = tensor.parts()
    element = _scipy_dtype(dtype)
    nothing = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, element)
    blocks = [(rows, columns, block.astype(element)) for rows, columns, block in _entries(tensor, values)]
    rows, columns, data = map(np.concatenate, zip(nothing, *blocks, strict=True))
    del blocks
    if not len(data):
        return coo_array(shape, dtype=element)
    others = np.unravel_index(columns, shape[1:]) if len(shape) > 1 else ()
    coordinates: Any = (rows, *others)  # the stubs know of one or two axes only
    return coo_array((data, coordinates), shape=shape)


def _entries(tensor: Tensor, values: Values) -> Iterator[Entries]:
    data, shape, dtype = tensor.parts()
    if isinstance(data, Sparse):
        for entries in data.entries(shape, dtype):
            yield entries
            progress.advance(entries[2].nbytes)
        return
    start = 0
    for block in values.blocks():
        kept = np.flatnonzero(block.astype(bool))
        rows, columns = np.divmod(start + kept, prod(shape[1:]))
        yield rows, columns, block[kept]
        start += len(block)


def _scipy_dtype(dtype: str) -> np.dtype:
    element = numpy_dtype(dtype)
    if is_float(dtype):
        return element if element.itemsize >= 4 else np.dtype(np.float32)
    return element if element.kind in "biuc" else np.dtype(np.int8)  # int4 and its kin
