"""How often each value of a narrow float occurs. It has at most 65,536, so one count gives all statistics, exactly."""

import math
import threading
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..core import progress
from ..core.casting import bits_of, every_value, is_narrow_float
from ..core.dtypes import float_format, numpy_dtype
from ..core.parallel import in_parallel
from ..core.source import Source
from .moments import Moments
from .values import Values

_LEAST_ELEMENTS = 1 << 17  # fewer are summed sooner than the counts are
_REMEMBERED = 2  # the two sides of a comparison


@dataclass(frozen=True)
class Tally:
    dtype: str
    counts: NDArray[np.int64]  # by bit pattern

    def finite(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The finite values that occur, and how often."""
        numbers = _numbers(self.dtype)
        occurs = (self.counts > 0) & np.isfinite(numbers)
        return numbers[occurs], self.counts[occurs]

    def moments(self) -> Moments:
        units, exponents = _binades(self.dtype)
        rows = self.counts.reshape(units.shape)
        used = np.flatnonzero(rows.any(axis=1))
        counts, units, numbers = rows[used], units[used], _numbers(self.dtype).reshape(rows.shape)[used]
        is_finite = np.isfinite(numbers)
        nan, inf = (int(counts[is_kind(numbers)].sum()) for is_kind in (np.isnan, np.isinf))
        occurring = numbers[is_finite & (counts > 0)]
        # Within a binade the sums are of small integers. Python's own then hold the whole range.
        weighted, least = counts * units, int(exponents.min())
        shifts = (exponents[used] - least).tolist()
        total = sum(n << shift for n, shift in zip(weighted.sum(axis=1).tolist(), shifts, strict=True))
        squares = sum(n << 2 * shift for n, shift in zip(np.vecdot(weighted, units).tolist(), shifts, strict=True))
        return Moments(
            finite=int(counts.sum()) - nan - inf,
            zeros=int(counts[numbers == 0].sum()),
            nan=nan,
            inf=inf,
            low=float(occurring.min(initial=math.inf)),
            high=float(occurring.max(initial=-math.inf)),
            total=total * Fraction(2) ** least,
            squares=squares * Fraction(4) ** least,
        )


_latest: WeakKeyDictionary[Source, Tally] = WeakKeyDictionary()


def is_worth_counting(values: Values) -> bool:
    return values.stored >= _LEAST_ELEMENTS and is_narrow_float(numpy_dtype(values.dtype))


def tally_of(values: Values) -> Tally:
    """Of the stored values, on every core. The latest are kept, so that a histogram after statistics reads nothing."""
    if (known := _latest.get(values.source)) and known.dtype == values.dtype:
        progress.advance(values.source.size)
        return known
    tally, lock = Tally(values.dtype, np.zeros(_numbers(values.dtype).size, np.int64)), threading.Lock()

    def add(part: Values) -> None:
        counts = counted(part).counts
        with lock:
            np.add(tally.counts, counts, out=tally.counts)

    in_parallel(add, values.parts(), lambda part: part.source.size)
    if len(_latest) >= _REMEMBERED:
        _latest.clear()
    _latest[values.source] = tally
    return tally


def counted(part: Values) -> Tally:
    """On this thread."""
    counts = np.zeros(_numbers(part.dtype).size, np.int64)
    for block in part.blocks():
        counts += _occurrences(bits_of(block), counts.size)
    return Tally(part.dtype, counts)


def _occurrences(bits: np.ndarray, patterns: int) -> np.ndarray:
    """`np.bincount` without its passes to widen and check the indices: a sparse row sums its repeated entries."""
    from scipy.sparse import csr_array  # slow to import

    row = (
        _ones(1 << (bits.size - 1).bit_length())[: bits.size],
        bits.astype(np.int32),
        np.array([0, bits.size], np.int32),
    )
    return csr_array(row, shape=(1, patterns)).toarray().reshape(-1)


@cache
def _ones(count: int) -> NDArray[np.int32]:
    return np.ones(count, np.int32)


def _numbers(dtype: str) -> NDArray[np.float64]:
    return every_value(numpy_dtype(dtype), np.dtype(np.float64))


@cache
def _binades(dtype: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """A row for each sign and exponent, whose finite values are `units * 2**exponent`. The others count as zero."""
    mantissa_bits, numbers = float_format(dtype).nmant, _numbers(dtype)
    rows = np.where(np.isfinite(numbers), numbers, 0).reshape(-1, 1 << mantissa_bits)
    exponents = np.frexp(np.abs(rows).max(axis=1))[1] - mantissa_bits - 1
    return np.ldexp(rows, -exponents[:, None]).astype(np.int64), exponents.astype(np.int64)
