"""The sums from which statistics follow. Those of parts add up exactly, in any order."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from .values import distances

_SAFE_EXPONENT = 400  # within it, a block's squares neither overflow nor vanish in a float64
_DOT_LENGTH = 4096  # BLAS starts threads of its own for longer vectors


@dataclass(slots=True)
class Moments:
    """Of the finite values. As fractions nothing overflows, and a large mean cannot cancel a small variance."""

    finite: int = 0
    zeros: int = 0
    nan: int = 0
    inf: int = 0
    low: float = math.inf
    high: float = -math.inf
    total: Fraction = Fraction()
    squares: Fraction = Fraction()

    @classmethod
    def of_zeros(cls, count: int) -> "Moments":
        return cls(finite=count, zeros=count, low=0, high=0) if count else cls()

    def merge(self, other: "Moments") -> None:
        self.finite += other.finite
        self.zeros += other.zeros
        self.nan += other.nan
        self.inf += other.inf
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.total += other.total
        self.squares += other.squares

    def add(self, block: np.ndarray) -> None:
        least, most = block.min().item(), block.max().item()
        if not (math.isfinite(least) and math.isfinite(most)):
            self.nan += int(np.count_nonzero(np.isnan(block)))
            self.inf += int(np.count_nonzero(np.isinf(block)))
            if (usable := block[np.isfinite(block)]).size:
                self.add(usable)
            return
        self.finite += block.size
        self.low, self.high = min(self.low, least), max(self.high, most)
        if least <= 0 <= most:
            self.zeros += int(np.count_nonzero(block == 0))
        # Summed in floats, the values are first moved towards zero, and scaled if they are extreme.
        origin = min(max(0, least), most)
        _, exponent = math.frexp(max(most - origin, origin - least))
        if abs(exponent) < _SAFE_EXPONENT:
            total, squares = _sums(distances(block, origin))
        else:
            total, squares = _sums(np.ldexp(distances(block, origin), -exponent))
            total, squares = total * Fraction(2) ** exponent, squares * Fraction(4) ** exponent
        if shift := Fraction(origin):
            total, squares = total + shift * block.size, squares + 2 * shift * total + shift**2 * block.size
        self.total += total
        self.squares += squares

    def mean_and_std(self) -> tuple[float, float]:
        mean, scale = self.total / self.finite, max(abs(self.low), abs(self.high)) or 1
        variance = max(self.squares / self.finite - mean**2, Fraction())
        return float(mean), scale * math.sqrt(variance / Fraction(scale) ** 2)


def _sums(values: NDArray[np.float64]) -> tuple[Fraction, Fraction]:
    """Of the values, and of their squares."""
    return Fraction(np.einsum("i->", values)), Fraction(sum_of_squares(values))


def sum_of_squares(values: np.ndarray) -> float:
    """Short runs are summed in the values' own type, and the runs in float64."""
    whole = values.size - values.size % _DOT_LENGTH
    rows, rest = values[:whole].reshape(-1, _DOT_LENGTH), values[whole:]
    return (float(np.vecdot(rows, rows).sum(dtype=np.float64)) if whole else 0.0) + float(rest @ rest)
