"""Fixes as work that touches no state, so that a worker can do it."""

from collections.abc import Sequence
from typing import NamedTuple

from ..checkpoint import Checkpoint, state_of
from ..core.findings import Fix
from ..core.plan import Plan
from ..diagnosis.error_text import error_text
from ..editing.repairing import repair
from .background_checks import CheckRequest


class Outcome(NamedTuple):
    """`edited` is the same checkpoint if nothing changed. `left` has a sentence for each thing that was not cured."""

    edited: Checkpoint
    left: Sequence[str] = ()


def with_fix(checkpoint: Checkpoint, fix: Fix | Plan | str, options: dict[str, object]) -> Outcome:
    return _accounted(Outcome(checkpoint.apply(fix, **options)))


def repaired(request: CheckRequest) -> Outcome:
    """With all safe fixes to errors."""
    assert request.checkpoint is not None
    state, like = state_of(request.checkpoint), None if request.like is None else state_of(request.like)
    result = repair(state, request.target, error_text(request.error), like, request.inputs)
    return _accounted(Outcome(request.checkpoint if result.state is state else Checkpoint(result.state), result.left))


def _accounted(outcome: Outcome) -> Outcome:
    """Finding what a step lost is part of the work. It is remembered."""
    for applied in outcome.edited.history:
        _ = applied.lost
    return outcome
