"""Pickles a list of arrays without holding them, in a form that every NumPy loads under Python 2 and 3."""

import pickle as op
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.computed import joined
from ...core.errors import ExportError
from ...core.source import MemorySource, Source
from ..npy import Npy
from .latin1 import to_utf8


def pickled_object_array(name: str, arrays: Sequence[Npy]) -> Source:
    """A one-dimensional object array of these. Their data is read once here, to learn the pickle's size."""
    parts: list[bytes | Source] = [op.PROTO + b"\x02", _start((len(arrays),), np.dtype(object), False), op.EMPTY_LIST]
    for array in arrays:
        text = to_utf8(array.body)
        if text.size >= 1 << 31:
            raise ExportError(f"{name}: an array is too large for a pickle that Python 2 can read. Name the arrays.")
        parts += [
            _start(array.shape, array.dtype, array.fortran_order),
            _global("_codecs", "encode") + op.BINUNICODE + struct.pack("<I", text.size),
            text,
            _ascii("latin1") + op.TUPLE2 + op.REDUCE + op.TUPLE + op.BUILD + op.APPEND,
        ]
    parts.append(op.TUPLE + op.BUILD + op.STOP)
    return joined(name, [MemorySource(name, part) if isinstance(part, bytes) else part for part in parts])


def _start(shape: tuple[int, ...], dtype: np.dtype[Any], fortran_order: bool) -> bytes:
    """An array, up to the data that ends its state."""
    arguments = _tuple(_global("numpy", "ndarray"), _tuple(_int(0)), _ascii("b"))
    empty = _global("numpy.core.multiarray", "_reconstruct") + arguments + op.REDUCE
    return empty + op.MARK + _int(1) + _tuple(*map(_int, shape)) + _dtype(dtype) + _int(fortran_order)


def _dtype(dtype: np.dtype[Any]) -> bytes:
    order, code = dtype.str[0], "O8" if dtype.hasobject else dtype.str[1:]
    size, alignment = (dtype.itemsize, dtype.alignment) if dtype.kind in "SU" else (-1, -1)
    state = _tuple(_int(3), _ascii(order), op.NONE * 3, _int(size), _int(alignment), _int(dtype.flags))
    return _global("numpy", "dtype") + _tuple(_ascii(code), _int(0), _int(1)) + op.REDUCE + state + op.BUILD


def _global(module: str, name: str) -> bytes:
    return op.GLOBAL + f"{module}\n{name}\n".encode()


def _tuple(*items: bytes) -> bytes:
    return op.MARK + b"".join(items) + op.TUPLE


def _int(number: int) -> bytes:
    return op.INT + b"%d\n" % number


def _ascii(text: str) -> bytes:
    """A native `str` in either Python."""
    return op.SHORT_BINSTRING + bytes([len(text)]) + text.encode("ascii")
