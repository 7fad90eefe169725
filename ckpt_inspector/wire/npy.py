"""NumPy's .npy files, read no further than their header until the values are wanted."""

import io
import tokenize
import warnings
from dataclasses import dataclass
from functools import cache
from math import prod

import numpy as np
from numpy.lib import format as npy_format

from ..core.computed import Elementwise, converted, joined
from ..core.errors import DamagedError, UnsupportedError
from ..core.source import Cursor, MemorySource, Source

MAGIC = b"\x93NUMPY"

_LONGEST_HEADER = 10_000  # NumPy's own default, since it parses the header as Python


@dataclass(frozen=True)
class Npy:
    """`body` is everything after the header."""

    shape: tuple[int, ...]
    dtype: np.dtype
    fortran_order: bool
    body: Source

    def values(self) -> Source:
        """The elements in C order and little-endian."""
        if self.dtype.hasobject:
            raise UnsupportedError.variant(self.body.name, "pickled Python objects in place of an array")
        element = self.dtype.newbyteorder("<")
        stored = converted(self.body.slice(0, prod(self.shape) * element.itemsize), self.dtype, element)
        if not self.fortran_order or len(self.shape) < 2:
            return stored

        @cache
        def reordered() -> np.ndarray:  # no run of C order is a run on disk, so this one case is held in memory
            return stored.elements(element).reshape(self.shape, order="F").ravel()

        return Elementwise(stored.name, prod(self.shape), element.itemsize, lambda start, stop: reordered()[start:stop])


def read_npy(source: Source) -> Npy:
    cursor = Cursor(source, window_bytes=256)
    magic, major, _ = cursor.unpack("<6sBB")
    if magic != MAGIC:
        raise DamagedError(source.name, "this is not a .npy array.")
    if major not in (1, 2, 3):
        raise UnsupportedError.variant(source.name, f"version {major} of the .npy format")
    (length,) = cursor.unpack("<H" if major == 1 else "<I")
    if _LONGEST_HEADER < length <= cursor.remaining:
        raise UnsupportedError.variant(source.name, f"a .npy header of {length:,} bytes")
    header = io.BytesIO(length.to_bytes(4, "little") + cursor.take(length))
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy remarks on headers from Python 2
            shape, fortran_order, dtype = npy_format.read_array_header_2_0(header)
    except (ValueError, TypeError, SyntaxError, IndexError, RecursionError, tokenize.TokenError) as error:
        raise DamagedError(source.name, f"its .npy header is damaged ({error}).") from error
    if any(size < 0 for size in shape):
        raise DamagedError(source.name, f"its .npy header is damaged (the shape is {shape}).")
    return Npy(shape, dtype, fortran_order, cursor.skip(cursor.remaining))


def npy_file(shape: tuple[int, ...], dtype: np.dtype, values: Source) -> Source:
    return joined(values.name, [MemorySource(values.name, npy_header(shape, dtype)), values])


def npy_header(shape: tuple[int, ...], dtype: np.dtype) -> bytes:
    header = io.BytesIO()
    fields = {"descr": npy_format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    npy_format.write_array_header_1_0(header, fields)
    return header.getvalue()
