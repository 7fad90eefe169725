"""The open checkpoint against another, as the Compare tab shows it."""

from dataclasses import dataclass

from ..analysis.comparison import Difference, Sides
from ..checkpoint import Checkpoint, state_of
from ..comparing import compared
from ..core.tensor import Tensor
from ..storage.url import shown
from ..views.differences import side_names
from ..views.part_comparison import PartDifference


@dataclass(frozen=True)
class Compared:
    """Of each pair, `other` comes first. `damage` is a sentence for each thing that could not be read."""

    other: Checkpoint
    opened: Checkpoint
    sides: Sides
    tensors: list[Difference]
    parts: list[PartDifference]
    damage: list[str]

    @classmethod
    def of(cls, other: Checkpoint, opened: Checkpoint) -> "Compared":
        """Reads the values of both."""
        sides = _sides(other, opened)
        found = compared(other, opened, sides)
        errors = [
            (side, error)
            for side, each in zip(sides, (other, opened), strict=True)
            for error in state_of(each).contents.damage
        ]
        damage = [f"{side} could not be read whole. {error}" for side, error in errors]
        unread = {(error.file, "file", "not_compared") for _, error in errors}
        return cls(
            other, opened, sides, found.tensors, [part for part in found.parts if part[:3] not in unread], damage
        )

    def pair(self, name: str) -> tuple[Tensor | None, Tensor | None]:
        return self.other.tensors.get(name), self.opened.tensors.get(name)


def _sides(other: Checkpoint, opened: Checkpoint) -> Sides:
    theirs, ours = side_names(shown(other.path), shown(opened.path))
    if opened.history:
        return theirs, f"{ours} with fixes"
    return f"{theirs} as read again" if theirs == ours else theirs, ours
