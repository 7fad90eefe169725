"""The fixes that were applied to a checkpoint, and what they did."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ..core.findings import Safety
from ..core.losses import Loss
from ..exporting.accounting import AppliedEdit
from ..recipe import Step


@dataclass(frozen=True)
class Applied(AppliedEdit):
    """One fix, and so one step to undo. `claimed` is the safety that the fix gave this occurrence."""

    step: Step
    claimed: Safety
    planned: tuple[Step, ...] = ()
    stages: tuple[AppliedEdit, ...] = field(default=(), repr=False)  # where it was made of several edits

    @cached_property
    def new_names(self) -> Mapping[str, str]:
        """A tensor that is both transposed and renamed can only be followed from stage to stage."""
        if not self.stages:
            return super().new_names
        names = self.stages[0].new_names
        for stage in self.stages[1:]:
            names = {old: stage.new_names[name] for old, name in names.items() if name in stage.new_names}
        return names

    @cached_property
    def lost(self) -> tuple[Loss, ...]:
        return tuple(loss for stage in self.stages for loss in stage.lost) if self.stages else super().lost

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
