"""Partners in a second graph, by their names and their places."""

from collections.abc import Container, Iterator, Mapping

import numpy as np

from .pairing import MOST_HOPS, MOST_TRIES, Pairing
from .shelf import Shelf
from .wiring import LAYERS, MOVERS, Step, Wiring


class GraphPairing(Pairing):
    """`inputs` gives the second model's input for each of the first."""

    def __init__(
        self, a: Wiring, b: Wiring, inputs: Mapping[str, str], ours: Shelf, theirs: Shelf, tolerance: float
    ) -> None:
        super().__init__(a, ours, theirs, tolerance)
        self.b, self.inputs = b, inputs
        self._placed: dict[str, str] = {}
        self._owners: dict[str, str] = {}
        self._inherited: dict[str, list[str]] = {}

    def partner(self, name: str) -> str | None:
        pair = self.agreeing.get(name)
        return pair.other if pair else self.inputs.get(name) or self._placed.get(name)

    def _candidates(self, name: str, array: np.ndarray) -> list[str]:
        alike = self.theirs.resembling(array, self.tolerance)
        if name in self.a.outputs:
            if name in self.b.outputs:
                return [name] if name in alike else []
            if len(self.a.outputs) == len(self.b.outputs) and name not in alike:
                alike = [other for other in alike if other in self.b.outputs and other not in self.claimed]
        twins = self._twins(name)
        if any(twin not in self.claimed for twin in twins) and name not in self.a.outputs:
            # A step that changes little agrees with its own input, which must not hide that its twin is wrong.
            alike = [other for other in alike if other in twins or other not in self.claimed]

        def rank(other: str) -> tuple[bool, ...]:
            return (
                other != name,
                other not in twins,
                other in self.claimed,
                self.theirs.labels[other].shape != array.shape,
            )

        return sorted(alike, key=rank)

    def _places(self) -> dict[str, str]:
        healed = self.healed()
        for name in self.a.maker:
            if name in self.a.varying and name not in self.agreeing:
                found = self._counterparts(name) if name in healed else self._by_place(name)
                if other := next((other for other in found if self._is_free(other)), None):
                    self._place(name, other)
                else:
                    self._inherited[name] = self._anchors(self.a.maker[name])[:MOST_TRIES]
        self._place_outputs()
        for name in reversed(self.a.maker):
            if name in self._placed and name not in healed:
                self._place_input_of(name)
            elif name in self._placed and not self._goes_on_alike(name):
                del self._placed[name]
        placed = {
            name: _shown(self.b, self.theirs, other)
            for name, other in self._placed.items()
            if other in self.theirs or name not in healed  # the result of a later step is no partner of a sound value
        }
        listed = {*self.ours, *self.agreeing}
        return {_shown(self.a, listed, name): other for name, other in placed.items() if name not in healed} | placed

    def _place(self, name: str, other: str) -> None:
        if self._placed.get(owner := self._owners.get(other, "")) == other:
            del self._placed[owner]
        self._placed[name], self._owners[other] = other, name

    def _is_free(self, other: str) -> bool:
        return other not in self.claimed and other not in self._owners

    def _anchors(self, step: Step) -> list[str]:
        """The partners of what it reads. A value that has none stands for those that it was made from."""
        found = ([other] if (other := self.partner(name)) else self._inherited.get(name, []) for name in step.data)
        return list(dict.fromkeys(other for each in found for other in each))

    def _reading(self, name: str, anchors: list[str]) -> list[str]:
        """The values that the second graph computes from `anchors`, the likest first."""
        step = self.a.maker[name]
        index = step.outputs.index(name)
        readers = dict.fromkeys(reader for anchor in anchors for reader in self.b.readers[anchor])
        found = [reader.outputs[index] for reader in readers if any(reader.outputs[index : index + 1])]

        def rank(other: str) -> tuple[int, ...]:
            shared = sum(value in anchors for value in self.b.maker[other].data)
            return -shared, other != name, not self._fits(name, other), not self._is_read_alike(name, other)

        return sorted(found, key=rank)

    def _twins(self, name: str, anchors: list[str] | None = None) -> list[str]:
        """What the same operator makes of the same values."""
        if (step := self.a.maker.get(name)) is None:
            return []
        found = self._reading(name, self._anchors(step) if anchors is None else anchors)
        return [other for other in found if self.b.maker[other].family == step.family]

    def _counterparts(self, name: str) -> Iterator[str]:
        """Its twins, or another activation in place of one. A step with a weight may have been folded away."""
        step = self.a.maker[name]
        yield from self._twins(name)
        for other in self._reading(name, self._anchors(step)):
            if all(len(each.inputs) == 1 and each.op not in MOVERS for each in (step, self.b.maker[other])):
                yield other

    def _by_place(self, name: str) -> Iterator[str]:
        step = self.a.maker[name]
        anchors = self._anchors(step)
        yield from self._twins(name)
        namesake = self.b.maker.get(name)
        if namesake and namesake.family == step.family:
            yield name
        for other in self._reading(name, anchors):
            if self._fits(name, other) and self._is_read_alike(name, other):
                yield other  # another operator in the same place
        for _ in range(MOST_HOPS):
            hopped = (reader for anchor in anchors for reader in self.b.readers[anchor] if reader.family not in LAYERS)
            anchors = list(dict.fromkeys(value for reader in hopped for value in reader.outputs if value))
            # The Add of a residual is not the Add of a constant further on.
            yield from (each for each in self._twins(name, anchors) if len(self.b.maker[each].data) == len(step.data))
        if namesake and self._fits(name, name):
            yield name

    def _fits(self, name: str, other: str) -> bool:
        ours, theirs = self.ours.labels.get(name), self.theirs.labels.get(other)
        return ours is not None and theirs is not None and ours.size == theirs.size

    def _is_read_alike(self, name: str, other: str) -> bool:
        return self.a.next_operators(name) == self.b.next_operators(other)

    def _place_outputs(self) -> None:
        """An output is answered by an output: of its name, in its place in the graph, or else in their order."""
        for name in self.a.outputs:
            if name in self.b.outputs and name not in self.agreeing:
                self._place(name, name)
        taken = {self.partner(name) for name in self.a.outputs}
        left = [
            name for name in self.a.outputs if name not in self.agreeing and self.partner(name) not in self.b.outputs
        ]
        free = [other for other in self.b.outputs if other not in taken]
        if len(left) == len(free):
            for name, other in zip(left, free, strict=True):
                self._place(name, other)

    def _place_input_of(self, name: str) -> None:
        """Like steps read like values. This finds the last step of several that the other side has fused, or lacks."""
        step, twin = self.a.maker[name], self.b.maker.get(self._placed[name])
        if twin is None or twin.family != step.family or self._placed[name] in self.claimed:
            return
        ours = [value for value in step.data if self.partner(value) not in twin.data]
        theirs = [value for value in twin.data if value not in map(self.partner, step.data)]
        if len(ours) == len(theirs) == 1 and ours[0] not in self.agreeing and self._fits(ours[0], theirs[0]):
            self._place(ours[0], theirs[0])

    def _goes_on_alike(self, name: str) -> bool:
        """Where the same steps follow, a difference has only faded. Otherwise there are two ways to one end."""
        other = self._placed[name]
        theirs = self.b.following(other)
        return self._is_read_alike(name, other) and all(self.partner(each) in theirs for each in self.a.following(name))


def _shown(wiring: Wiring, listed: Container[str], name: str) -> str:
    """A step inside a translated operator, such as a convolution between two transposes, stands for its result."""
    while name not in listed and len(following := wiring.following(name)) == 1:
        name = following[0]
    return name
