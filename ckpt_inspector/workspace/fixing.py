"""Fixes as work that touches no state, so that a worker can do it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..checkpoint import Checkpoint, state_of
from ..core.errors import FixRefusedError
from ..core.findings import Fix
from ..core.plan import Plan
from ..diagnosis.causes import causes_of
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
    edited = request.checkpoint
    # A pasted error, an input shape or a model to load into can reveal faults that the target alone does not.
    if request.error.strip() or request.inputs or request.like:
        edited = _with_safe_fixes(request, edited)
    result = repair(state_of(edited), request.target)
    is_same = result.state is state_of(request.checkpoint)
    return _accounted(Outcome(request.checkpoint if is_same else Checkpoint(result.state), result.left))


def _with_safe_fixes(request: CheckRequest, checkpoint: Checkpoint) -> Checkpoint:
    """None is tried twice, so fixes that undo each other cannot loop."""
    tried: list[Fix] = []
    while True:
        causes = causes_of(replace(request, checkpoint=checkpoint).findings(values=False))
        fix = next((cause.safe_fix for cause in causes if cause.safe_fix and cause.safe_fix not in tried), None)
        if fix is None:
            return checkpoint
        tried.append(fix)
        with suppress(FixRefusedError):  # the finding stays, and its own button says why
            edited = checkpoint.apply(fix)
            if edited is not checkpoint and edited.history[-1].safety == "safe":
                checkpoint = edited


def _accounted(outcome: Outcome) -> Outcome:
    """Finding what a step lost is part of the work. It is remembered."""
    for applied in outcome.edited.history:
        _ = applied.lost
    return outcome
