"""What cutting a graph at new outputs would do."""

from typing import NamedTuple

from ..checkpoint import Checkpoint


class CutPreview(NamedTuple):
    """`effects` are sentences on what is changed and lost: none if nothing is."""

    result: Checkpoint
    effects: list[str]


def preview_cut(checkpoint: Checkpoint, outputs: list[str]) -> CutPreview:
    """Safe on another thread. It does all the work, so that the cut itself only has to draw the result."""
    result = checkpoint.apply("cut-graph", outputs=outputs)
    if result is checkpoint or result.graph is None:
        return CutPreview(result, [])
    cut = result.history[-1]
    effects = [f"Would change: {change}" for change in cut.changes]
    return CutPreview(result, effects + [f"Would lose: {loss.brief()}" for loss in cut.lost])
