"""Finds each value's partner in another model.

A value that agrees with one of the other model is its partner, whatever lies between them. So fused, extra and
reordered operators need no rules. Only what is left over is paired by its name and its place, and then differs.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from .measuring import Gap, gap
from .shelf import Shelf
from .wiring import Wiring

MOST_HOPS = 4  # extra operators that are stepped over in search of a place
MOST_TRIES = 8  # of the values that resemble one


class Pair(NamedTuple):
    other: str
    gap: Gap


class Pairing(ABC):
    """Show it each value of the first model with `meet`, in graph order, then call `settle`.

    `theirs` holds the second model's values, and `ours` takes those that agree with none of them.
    """

    def __init__(self, a: Wiring, ours: Shelf, theirs: Shelf, tolerance: float) -> None:
        self.a, self.ours, self.theirs, self.tolerance = a, ours, theirs, tolerance
        self.agreeing: dict[str, Pair] = {}
        self.claimed: set[str] = set()

    def meet(self, name: str, array: np.ndarray) -> None:
        for other in self._candidates(name, array)[:MOST_TRIES]:
            if (found := self._gap(name, array, other)).error <= self.tolerance:
                self.agreeing[name] = Pair(other, found)
                self.claimed.add(other)
                return
        self.ours.put(name, array)

    def settle(self) -> dict[str, Pair]:
        left = ((name, other) for name, other in self._places().items() if name in self.ours and other in self.theirs)
        return {name: Pair(other, self._gap(name, self.ours[name], other)) for name, other in left} | self.agreeing

    def healed(self) -> set[str]:
        """The values that agree with nothing, although all that is computed from them comes to agree again."""
        found: set[str] = set()
        for name in reversed(self.a.maker):
            is_open = name not in self.agreeing and name not in self.a.outputs
            if is_open and all(later in self.agreeing or later in found for later in self.a.following(name)):
                found.add(name)
        return found

    def _gap(self, name: str, array: np.ndarray, other: str) -> Gap:
        return gap(array, self.theirs[other], self.tolerance, keeps_layout=name in self.a.outputs)

    @abstractmethod
    def _candidates(self, name: str, array: np.ndarray) -> list[str]:
        """The second model's values that may agree with it, the likeliest first."""

    @abstractmethod
    def _places(self) -> dict[str, str]:
        """Partners for the values that agree with none."""
