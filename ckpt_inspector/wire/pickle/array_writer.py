"""Pickles a list of arrays without holding them, in a form that every NumPy loads under Python 2 and 3."""

from collections.abc import Sequence

import numpy as np

from ...core.errors import ExportError
from ...core.source import MemorySource, Source
from ..npy import Npy
from .latin1 import to_utf8
from .records import Bytes, Call, Global, LongText
from .writer import pickled


def pickled_object_array(name: str, arrays: Sequence[Npy]) -> Source:
    """A one-dimensional object array of these. Their data is read once here, to learn the pickle's size."""
    items = []
    for array in arrays:
        text = to_utf8(array.body)
        if text.size >= 1 << 31:
            raise ExportError(f"{name}: an array is too large for a pickle that Python 2 can read. Name the arrays.")
        data = Call(Global("_codecs", "encode"), (LongText(text), _native("latin1")))
        items.append(_array(array.shape, array.dtype, array.fortran_order, data))
    return pickled(name, _array((len(arrays),), np.dtype(object), False, items), 2)


def _array(shape: tuple[int, ...], dtype: np.dtype, fortran_order: bool, data: object) -> Call:
    empty = (Global("numpy", "ndarray"), (0,), _native("b"))
    state = (1, tuple(map(int, shape)), _dtype(dtype), int(fortran_order), data)
    return Call(Global("numpy.core.multiarray", "_reconstruct"), empty, state=state)


def _dtype(dtype: np.dtype) -> Call:
    order, code = dtype.str[0], "O8" if dtype.hasobject else dtype.str[1:]
    size, alignment = (dtype.itemsize, dtype.alignment) if dtype.kind in "SU" else (-1, -1)
    state = (3, _native(order), None, None, None, size, alignment, dtype.flags)
    return Call(Global("numpy", "dtype"), (_native(code), 0, 1), state=state)


def _native(text: str) -> Bytes:
    """A `str` in either Python."""
    return Bytes("str", MemorySource("", text.encode("ascii")))
