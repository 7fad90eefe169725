"""Partners among values that another framework recorded."""

from collections.abc import Mapping

import numpy as np

from .measuring import gap
from .pairing import MOST_HOPS, MOST_TRIES, Pairing
from .shelf import Shelf
from .wiring import LAYERS, Wiring

_UNRELATED = 0.7  # the `_unlikeness` of two arrays of noise
_FAR_CLOSER = 0.75
_MOST_AHEAD = 16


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
        placed, sound, labels = dict(self._namesakes), self._vouched_for(), self.theirs.labels
        free = [other for other in self.theirs if other not in self.claimed and other not in self._named]
        reached: dict[str, int] = {}
        for name, step in self.a.maker.items():
            after = max((reached.get(value, -1) for value in step.data), default=-1)
            other = self.agreeing[name].other if name in self.agreeing else placed.get(name)
            if other is None and name in self.ours and name in self.a.varying and name not in sound:
                later = [each for each in free if labels[each].position > after]
                other = self._record_for(name, later[:MOST_TRIES])
                if other is not None:
                    placed[name] = other
                    free.remove(other)
            reached[name] = after if other is None else max(after, labels[other].position)
        return placed

    def _vouched_for(self) -> set[str]:
        """What an agreeing value is made from. It was not recorded, and must not take the record of a faulty branch."""
        vouched = set(self.agreeing)
        for step in reversed(self.a.steps):
            if vouched.intersection(step.outputs):
                vouched.update(step.data)
        return (vouched | self.healed()).difference(self.a.outputs)

    def _record_for(self, name: str, records: list[str]) -> str | None:
        """The first of its size, or the next if that is far more like it, as the result of a folded batch norm is."""
        array = self.ours[name]
        fitting = [each for each in records if self.theirs.labels[each].size == array.size][:2]
        if not fitting:
            return None
        first, last = (_unlikeness(array, self.theirs[each]) for each in (fitting[0], fitting[-1]))
        other = fitting[-1] if last < _FAR_CLOSER * min(first, _UNRELATED) else fitting[0]
        return None if self._gives_way(name, self.theirs[other]) else other

    def _gives_way(self, name: str, record: np.ndarray) -> bool:
        """A layer is recorded after its bias and activation, so a value gives way to a later one that is closer."""
        array, later = self.ours[name], name
        distance = _spread(array, record)
        for _ in range(MOST_HOPS):
            following = self.a.following(later)
            if len(following) != 1 or self.a.maker[following[0]].family in LAYERS or following[0] not in self.ours:
                break
            later = following[0]
            if _spread(self.ours[later], record) < distance:
                return True
        limit = _FAR_CLOSER * min(_unlikeness(array, record), _UNRELATED)
        return any(_unlikeness(self.ours[each], record) < limit for each in self._before_next_layers(name))

    def _before_next_layers(self, name: str) -> list[str]:
        """What is made from it through any branches, such as those of a GELU that is spelled out."""
        found = [name]
        for value in found:
            fresh = (each for each in self.a.following(value) if each not in found and each in self.ours)
            found += [each for each in fresh if self.a.maker[each].family not in LAYERS][: _MOST_AHEAD - len(found)]
        return found[1:]


def _are_comparable(array: np.ndarray, record: np.ndarray) -> bool:
    return array.size == record.size and array.dtype.kind == record.dtype.kind == "f"


def _spread(array: np.ndarray, record: np.ndarray) -> float:
    """How unlike their distributions are, in any layout."""
    if not _are_comparable(array, record):
        return np.inf
    with np.errstate(invalid="ignore", over="ignore"):
        return float(np.abs(np.sort(array, axis=None) - np.sort(record, axis=None)).sum())


def _unlikeness(array: np.ndarray, record: np.ndarray) -> float:
    """Element by element, from 0 for equals to 1 for opposites."""
    if not _are_comparable(array, record):
        return 1.0
    axes = gap(array, record, 0).axes
    x, y = (each.astype(float).ravel() for each in (array, record.transpose(axes) if axes else record))
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(np.linalg.norm(x - y) / (np.linalg.norm(x) + np.linalg.norm(y)), nan=1))
