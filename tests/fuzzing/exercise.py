"""What must hold for any bytes at all."""

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of


def exercise(path):
    """Raises whatever is not a CheckpointError, and a CheckpointError that stands for an exhausted memory."""
    try:
        checkpoint = ci.load(path)
    except ci.CheckpointError as error:
        _require_no_memory_error(error)
        return "refused"
    target = next((f"{f.name}-{f.versions[-1]}" for f in state_of(checkpoint).frameworks if f.versions), None)
    target = "mxnet-1.9+gluon+np" if checkpoint.format == "mxnet" else target
    for step in (
        checkpoint.table,
        checkpoint.summary,
        checkpoint.stats,
        lambda: checkpoint.diagnose(target, values=True),
        checkpoint.diagnose,
        checkpoint.verdicts,
    ):
        try:
            step()
        except ci.CheckpointError as error:
            _require_no_memory_error(error)
    return "opened"


def _require_no_memory_error(error):
    if isinstance(error.__cause__, MemoryError):
        raise error.__cause__
