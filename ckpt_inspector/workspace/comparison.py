"""The open checkpoint against another, as the Compare tab shows it."""

from dataclasses import dataclass

from ..analysis.comparison import Difference, Sides
from ..analysis.gaps import EXACT, Tolerance
from ..checkpoint import Checkpoint, state_of
from ..comparing import Pairing, compared
from ..core.tensor import Tensor
from ..retracing import retraced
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
    tolerance: Tolerance = EXACT
    by: Pairing = "name"

    @classmethod
    def of(
        cls, other: Checkpoint, opened: Checkpoint, tolerance: Tolerance = EXACT, by: Pairing = "name"
    ) -> "Compared":
        """Reads the values of both."""
        sides = sides_of(other, opened)
        found = compared(other, opened, sides, tolerance, by)
        errors = [
            (side, error)
            for side, each in zip(sides, (other, opened), strict=True)
            for error in state_of(each).contents.damage
        ]
        damage = [f"{side} could not be read whole. {error}" for side, error in errors]
        unread = {(error.file, "file", "not_compared") for _, error in errors}
        parts = [part for part in found.parts if part[:3] not in unread]
        return cls(other, opened, sides, found.tensors, parts, damage, tolerance, by)

    @property
    def options(self) -> dict[str, object]:
        """Those with which `diff` gives the same rows."""
        rtol = {"rtol": self.tolerance.rtol} if self.tolerance else {}
        return {**rtol, **({"by": self.by} if self.by != "name" else {})}

    def pair(self, row: Difference) -> tuple[Tensor | None, Tensor | None]:
        """By value, a name that both sides have may belong to two pairs."""
        theirs = None if row.status == "only_b" else self.other.tensors.get(row.name)
        return theirs, None if row.status == "only_a" else self.opened.tensors.get(row.other or row.name)

    def converted(self) -> tuple[Checkpoint, list[str]]:
        """The open checkpoint with the other's names, layouts and types, and how it falls short. Reads the values."""
        found = compared(self.opened, self.other, by="value")
        recipe, shortfalls = retraced(
            found.tensors, found.partners, self.opened.tensors, self.other.tensors, self.sides[0]
        )
        return self.opened.apply(recipe), shortfalls


def sides_of(other: Checkpoint, opened: Checkpoint) -> Sides:
    theirs, ours = side_names(shown(other.path), shown(opened.path))
    if opened.history:
        return theirs, f"{ours} with fixes"
    return f"{theirs} as read again" if theirs == ours else theirs, ours
