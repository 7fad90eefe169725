"""One request to run the open model."""

from typing import NamedTuple

from ...checkpoint import Checkpoint, state_of
from ...core.shapes import InputShapes
from ...exporting.runnables import can_run


def can_be_run(checkpoint: Checkpoint | None) -> bool:
    return checkpoint is not None and can_run(state_of(checkpoint).format, state_of(checkpoint).contents)


class Trial(NamedTuple):
    """`data` and `other` are paths. In a comparison with no `other`, that is the checkpoint before its fixes."""

    checkpoint: Checkpoint
    data: str | None
    inputs: InputShapes
    tolerance: float = 0.0
    other: str | None = None

    @property
    def shapes(self) -> InputShapes | None:
        """Data has its own shapes, whatever is typed in the Model tab."""
        return None if self.data else dict(self.inputs) or None
