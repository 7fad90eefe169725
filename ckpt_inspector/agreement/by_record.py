"""Partners among values that another framework recorded."""

from collections.abc import Mapping

import numpy as np

from .pairing import MOST_HOPS, MOST_TRIES, Pairing
from .shelf import Shelf
from .wiring import LAYERS, Wiring


class RecordPairing(Pairing):
    """With values that were recorded elsewhere, and so have only names and an order. `namesakes` are paired by name."""

    def __init__(self, a: Wiring, namesakes: Mapping[str, str], ours: Shelf, theirs: Shelf, tolerance: float) -> None:
        super().__init__(a, ours, theirs, tolerance)
        self._namesakes, self._named = namesakes, set(namesakes.values())

    def _candidates(self, name: str, array: np.ndarray) -> list[str]:
        if name in self._namesakes:
            return [self._namesakes[name]]
        alike = self.theirs.resembling(array, self.tolerance) if name in self.a.varying else []
        return sorted((other for other in alike if other not in self._named), key=lambda other: other in self.claimed)

    def _places(self) -> dict[str, str]:
        """Each value takes the next record of its size that comes after the records of all that it is made from."""
        placed, healed, labels = dict(self._namesakes), self.healed(), self.theirs.labels
        free = [other for other in self.theirs if other not in self.claimed and other not in self._named]
        reached: dict[str, int] = {}
        for name, step in self.a.maker.items():
            after = max((reached.get(value, -1) for value in step.data), default=-1)
            other = self.agreeing[name].other if name in self.agreeing else placed.get(name)
            if other is None and name in self.ours and name in self.a.varying and name not in healed:
                later = [each for each in free if labels[each].position > after]
                other = self._record_for(name, later[:MOST_TRIES])
                if other is not None:
                    placed[name] = other
                    free.remove(other)
            reached[name] = after if other is None else max(after, labels[other].position)
        return placed

    def _record_for(self, name: str, records: list[str]) -> str | None:
        """A layer is recorded after its bias and activation, so a value gives way to a later one that is closer."""
        other = next((each for each in records if self.theirs.labels[each].size == self.ours.labels[name].size), None)
        if other is None:
            return None
        record, later = self.theirs[other], name
        distance = self._spread(self.ours[name], record)
        for _ in range(MOST_HOPS):
            following = self.a.following(later)
            if len(following) != 1 or self.a.maker[following[0]].family in LAYERS or following[0] not in self.ours:
                break
            later = following[0]
            if self._spread(self.ours[later], record) < distance:
                return None
        return other

    @staticmethod
    def _spread(array: np.ndarray, record: np.ndarray) -> float:
        """How unlike their distributions are, in any layout."""
        if array.size != record.size or array.dtype.kind != "f" or record.dtype.kind != "f":
            return np.inf
        with np.errstate(invalid="ignore", over="ignore"):
            return float(np.abs(np.sort(array, axis=None) - np.sort(record, axis=None)).sum())
