"""The range of every value in a running model, and what is wrong with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import nan
from typing import NamedTuple

import numpy as np

from ..core.dtypes import is_float
from ..core.runnable import Computed, Runnable
from ..core.tensor import Shape
from ..core.text import counted, listed

FLOAT16_MOST = float(np.finfo(np.float16).max)
_FLOAT16_VANISHING = float(np.finfo(np.float16).smallest_subnormal) / 2
_BLOCK = 1 << 18  # elements, so that the temporary arrays stay small
_FEWEST_IN_A_LAYER = 8  # fewer may all be zero by chance

NAN, INFINITE, DEAD = "NaN", "infinite", "dead"
OVERFLOWS, VANISHES = "overflows float16", "vanishes in float16"


class Activation(NamedTuple):
    """`min` and `max` are over the finite elements, and NaN if there is none. `node` is as in `Computed`."""

    name: str
    node: int | None
    shape: Shape
    dtype: str
    min: float
    max: float
    zeros: int
    nan: int
    inf: int
    faults: tuple[str, ...]

    @property
    def peak(self) -> float:
        return max(abs(self.min), abs(self.max))


COLUMNS = ("name", "shape", "dtype", "min", "max", "zeros", "nan", "inf", "note")


@dataclass(frozen=True)
class Activations:
    rows: Sequence[Activation]  # in graph order
    inputs: Sequence[Activation]
    ran_on: str
    is_seeded: bool
    unread: Sequence[str] = ()  # values that turned out to be no tensors

    def having(self, fault: str) -> list[Activation]:
        return [row for row in self.rows if fault in row.faults]

    @property
    def first_nan(self) -> Activation | None:
        return next(iter(self.having(NAN)), None)

    @property
    def overflowing(self) -> list[Activation]:
        return [row for row in (*self.inputs, *self.rows) if OVERFLOWS in row.faults]

    def table(self) -> list[tuple[object, ...]]:
        """With the `COLUMNS`."""
        return [(*(getattr(row, key) for key in COLUMNS[:-1]), ", ".join(row.faults)) for row in self.rows]

    @property
    def remarks(self) -> list[str]:
        """What was run, and then what was found, worst first."""
        ran = f"Computed {counted(len(self.rows), 'value')} on {self.ran_on}."
        if self.is_seeded:
            ran += " Real data may give other ranges."
        sound = "None has NaN or infinity, is dead, or is beyond the range of float16."
        unread = [f"Not checked, being no tensors: {listed(self.unread)}."] if self.unread else []
        return [ran, *(list(self._faults()) or ([sound] if self.rows else [])), *unread]

    def _faults(self) -> Iterator[str]:
        if spoilt := [row.name for row in self.inputs if row.nan or row.inf]:
            yield f"The data for {listed(spoilt)} has NaN or infinity already."
        for fault, word in ((NAN, "NaN"), (INFINITE, "infinity")):
            if rows := self.having(fault):
                yield f"The first {word} is in {rows[0].name}, of {counted(len(rows), 'value')} with some."
        if dead := self.having(DEAD):
            yield f"Dead, with nothing but zeros on these inputs: {listed(row.name for row in dead)}."
        if rows := self.overflowing:
            yield (
                f"float16 ends at {FLOAT16_MOST:,.0f}, and cannot hold {with_peaks(rows)}. "
                "The fix `cast`, given the same data, keeps that in float32."
            )
        if rows := self.having(VANISHES):
            yield f"In float16, nothing but zeros would be left of {with_peaks(rows)}."


def with_peaks(rows: Sequence[Activation]) -> str:
    return listed(f"{row.name} (up to {row.peak:.3g})" for row in rows)


def activations(runnable: Runnable) -> Activations:
    rows = [measured(value, array) for value, array in runnable.stream()]
    inputs = [measured(Computed(name, name, None), array) for name, array in runnable.feeds.items()]
    read = {row.name for row in rows}
    unread = [value.name for value in runnable.values if value.name not in read]
    return Activations(rows, inputs, runnable.ran_on, runnable.is_seeded, unread)


def measured(value: Computed, array: np.ndarray) -> Activation:
    if array.dtype.kind in "US":
        return Activation(value.name, value.node, array.shape, "string", nan, nan, 0, 0, 0, ())
    low, high, zeros, nans, infs, flat = nan, nan, 0, 0, 0, array.reshape(-1)
    for start in range(0, flat.size, _BLOCK):
        block = flat[start : start + _BLOCK]
        block = np.abs(block) if block.dtype.kind == "c" else block
        zeros += int(np.count_nonzero(block == 0))
        if not (is_finite := np.isfinite(block)).all():
            nans += int(np.count_nonzero(np.isnan(block)))
            infs += int(np.count_nonzero(np.isinf(block)))
            block = block[is_finite]
        if block.size:
            low, high = float(np.fmin(low, float(block.min()))), float(np.fmax(high, float(block.max())))
    peak, is_real = max(abs(low), abs(high)), is_float(array.dtype.name)
    faults = {
        NAN: nans > 0,
        INFINITE: infs > 0,
        DEAD: is_real and zeros == flat.size >= _FEWEST_IN_A_LAYER,
        OVERFLOWS: is_real and peak > FLOAT16_MOST,
        VANISHES: is_real and 0 < peak <= _FLOAT16_VANISHING,
    }
    found = tuple(fault for fault, holds in faults.items() if holds)
    return Activation(value.name, value.node, array.shape, array.dtype.name, low, high, zeros, nans, infs, found)
