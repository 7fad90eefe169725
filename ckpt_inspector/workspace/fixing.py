"""Fixes as work that touches no state, so that a worker can do it."""

from collections.abc import Sequence
from typing import NamedTuple

from ..checkpoint import Checkpoint, state_of
from ..core.findings import Fix
from ..core.target import Target
from ..diagnosis.causes import Cause
from ..editing.repairing import repair


class Outcome(NamedTuple):
    """`edited` is the same checkpoint if nothing changed. `left` has a sentence for each thing that was not cured."""

    edited: Checkpoint
    left: Sequence[str] = ()


def with_fix(checkpoint: Checkpoint, fix: Fix | str, options: dict[str, object]) -> Outcome:
    return _accounted(Outcome(checkpoint.apply(fix, **options)))


def repaired(checkpoint: Checkpoint, target: Target | None, causes: Sequence[Cause]) -> Outcome:
    """With all safe fixes to errors."""
    edited = checkpoint
    # The pasted error can reveal a fault that the target, if there is one, does not.
    if causes and causes[0].lead.explains_error and (fix := causes[0].safe_fix):
        edited = checkpoint.apply(fix)
    result = repair(state_of(edited), target)
    is_same = result.state is state_of(checkpoint)
    return _accounted(Outcome(checkpoint if is_same else Checkpoint(result.state), result.left))


def _accounted(outcome: Outcome) -> Outcome:
    """Finding what a step lost is part of the work. It is remembered."""
    for applied in outcome.edited.history:
        _ = applied.lost
    return outcome
