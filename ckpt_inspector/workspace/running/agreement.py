"""Two running models, as a profile of their error."""

import math

import numpy as np

from ...agreement.result import Cause, Row
from ...agreement.running import agreement
from ...checkpoint import Checkpoint, opened, state_of
from ...core.findings import Fix
from ...views.depth.profile import Limit, Point, Profile, figure
from ...views.graph.tints import Tint
from ..comparison import sides_of
from .trial import Trial

_MEANINGS: dict[Tint, str] = {"origin": "first to differ", "faulty": "differs", "sound": "agrees"}
_TINTS: dict[str, Tint] = {"agrees": "sound", "differs": "faulty"}


def agreement_profile(trial: Trial) -> Profile:
    checkpoint = trial.checkpoint
    other = opened(trial.other, beside=checkpoint) if trial.other else Checkpoint(state_of(checkpoint).unedited)
    found = agreement(checkpoint, other, trial.data, trial.shapes, trial.tolerance)
    first, (theirs, ours) = found.first, sides_of(other, checkpoint)
    return Profile(
        verdict=found.verdict,
        tone="error" if first else "safe" if found.agrees else "warning",
        reasons=tuple(cause.text for cause in found.causes),
        notes=(f"A is {ours}, and B is {theirs}.", *found.notes),
        points=tuple(_point(row, "origin" if row is first else _TINTS.get(row.status)) for row in found.rows),
        columns=("in B", "error", ""),
        measure="Error by depth",
        limit=Limit(found.tolerance, "tolerance"),
        meanings=_MEANINGS,
        fix=next(filter(None, (_transposing(cause, checkpoint, other) for cause in found.causes)), None),
    )


def _point(row: Row, tint: Tint | None) -> Point:
    is_measured = not math.isnan(row.error)
    height = math.inf if row.status == "differs" and not is_measured else row.error  # other shapes, or NaN on one side
    status = row.status.replace("_", " ")
    cells = row.other or "", figure(row.error) if is_measured else "", f"{status}: {row.note}" if row.note else status
    return Point(row.name, row.node, tint, height, cells)


def _transposing(cause: Cause, checkpoint: Checkpoint, other: Checkpoint) -> Fix | None:
    """A cause says how to mend the other model. The reverse is offered if it makes the stored weights equal."""
    ours, theirs = checkpoint.tensors.get(cause.weight or ""), other.tensors.get(cause.other_weight or "")
    if not cause.axes or ours is None or theirs is None or ours.shape != theirs.shape:
        return None
    axes = np.argsort(cause.axes).tolist()
    if len(axes) != len(ours.shape or ()) or not np.array_equal(ours.array().transpose(axes), theirs.array()):
        return None
    note = "That makes it equal to the other model's, which is taken to be the right one."
    return Fix("transpose", {"names": [ours.name], "axes": axes}, "review", f"Transpose {ours.name}", note)
