"""`astype`, bit for bit, but quick for the narrow floats that NumPy and ml_dtypes convert one element at a time."""

from functools import cache

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .dtypes import is_float

_LEAST_ELEMENTS = 1 << 12  # below this, the extra calls cost more than they save
# As bits of a bfloat16: the least normal float16, 2**-14, and the 30 binades from there that float16 has.
_LEAST_NORMAL, _BINADE, _NORMAL_BINADES = 0x3880, 0x80, 30


def is_narrow_float(dtype: np.dtype) -> bool:
    """Of at most 16 bits, so that all its values can be listed, and float32 holds each exactly."""
    return dtype.itemsize <= 2 and dtype.isnative and is_float(dtype.type.__name__)


def bits_of(block: np.ndarray) -> np.ndarray:
    return block.view(f"u{block.itemsize}")


@cache
def every_value(stored: np.dtype, wanted: np.dtype) -> np.ndarray:
    """What each bit pattern of a narrow float becomes."""
    with np.errstate(all="ignore"):
        return np.arange(1 << 8 * stored.itemsize, dtype=f"u{stored.itemsize}").view(stored).astype(wanted)


def as_type(block: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Of a flat block, which is itself returned if it has that type."""
    wanted = np.dtype(dtype)
    if block.size < _LEAST_ELEMENTS or block.dtype == wanted or not is_narrow_float(block.dtype):
        return block.astype(wanted, copy=False)
    bits = bits_of(block)
    if block.dtype.type.__name__ == "bfloat16":
        if wanted == np.float32:  # whose upper half it is
            wide = bits.astype(np.uint32)
            wide <<= 16
            return wide.view(wanted)
        if wanted == np.float16:
            return _as_float16(bits, every_value(block.dtype, wanted))
    return _looked_up(bits, every_value(block.dtype, wanted))


def _looked_up(bits: np.ndarray, table: np.ndarray) -> np.ndarray:
    return table.take(bits, mode="wrap")  # no index is out of range, and this mode checks least


def _as_float16(bits: NDArray[np.uint16], table: np.ndarray) -> np.ndarray:
    """A bfloat16 that is a normal float16 only has its fields moved. The others are looked up."""
    moved = bits & np.uint16(0x7FFF)
    moved -= _LEAST_NORMAL  # smaller ones wrap round, and so come after the larger ones
    is_other = moved >= _NORMAL_BINADES * _BINADE
    if np.count_nonzero(is_other) > bits.size // 16:
        return _looked_up(bits, table)
    moved += _BINADE
    moved *= 8  # for three more bits of mantissa
    moved |= bits & np.uint16(0x8000)
    result, others = moved.view(np.float16), np.flatnonzero(is_other)
    result[others] = table[bits[others]]
    return result
