"""The fixes that were applied to a checkpoint, and what they did."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..core.contents import Contents
from ..core.findings import Safety
from ..core.losses import Loss
from ..core.rules import Edit
from ..exporting.accounting import lost_by_edit
from ..recipe import Step


@dataclass(frozen=True)
class Applied:
    """A step of the recipe. `claimed` is the safety that the fix gave this occurrence."""

    step: Step
    claimed: Safety
    before: Contents[Any] = field(repr=False)
    edit: Edit[Any] = field(repr=False)

    @property
    def safety(self) -> Safety:
        """A fix that turns out to lose something, though it knew of no loss, is lossy whatever it claimed."""
        return "lossy" if self.claimed != "lossy" and not self.edit.losses and self.lost else self.claimed

    @property
    def changes(self) -> tuple[str, ...]:
        return tuple(self.edit.changes)

    @cached_property
    def lost(self) -> tuple[Loss, ...]:
        return tuple(lost_by_edit(self.before, self.edit.contents, self.edit.losses))

    @property
    def losses(self) -> tuple[str, ...]:
        """`lost` in sentences."""
        return tuple(map(str, self.lost))
