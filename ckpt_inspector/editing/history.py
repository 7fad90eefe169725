"""The fixes that were applied to a checkpoint, and what they did."""

from dataclasses import dataclass

from ..core.findings import Safety
from ..exporting.accounting import AppliedEdit
from ..recipe import Step


@dataclass(frozen=True)
class Applied(AppliedEdit):
    """One fix, and so one step to undo. `claimed` is the safety that the fix gave this occurrence."""

    step: Step
    claimed: Safety
    planned: tuple[Step, ...] = ()

    @property
    def steps(self) -> tuple[Step, ...]:
        """What the recipe has for it: the steps of a plan, or else its one step."""
        return self.planned or (self.step,)

    @property
    def safety(self) -> Safety:
        """A fix that turns out to lose something, though it knew of no loss, is lossy whatever it claimed."""
        return "lossy" if self.claimed != "lossy" and not self.edit.losses and self.lost else self.claimed

    @property
    def changes(self) -> tuple[str, ...]:
        return tuple(self.edit.changes)

    @property
    def losses(self) -> tuple[str, ...]:
        """`lost` in sentences."""
        return tuple(map(str, self.lost))
