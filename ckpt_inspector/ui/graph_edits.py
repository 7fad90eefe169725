"""What the graph view needs to know of fixes: what the last one started from, and how to cut the graph."""

from collections.abc import Mapping

from ..checkpoint import Checkpoint
from ..core.graph import Graph
from ..core.tensor import Tensor
from .pane import Pane


class GraphEdits:
    def __init__(self, pane: Pane) -> None:
        self._pane, self._workspace = pane, pane.workspace
        self._current: Checkpoint | None = None
        self._before: Checkpoint | None = None

    def before_last_fix(self) -> tuple[Graph, Mapping[str, Tensor]] | None:
        """Call it for each checkpoint that is shown. None after opening or undoing."""
        last, current = self._current, self._workspace.current
        if current is not last:
            is_fixed = last is not None and self._workspace.can_undo and len(current.history) > len(last.history)
            self._current, self._before = current, last if is_fixed else None
        return (self._before.graph, self._before.tensors) if self._before and self._before.graph else None

    def preview_cut(self, outputs: list[str]) -> list[str]:
        checkpoint = self._workspace.current
        edited = checkpoint.apply("cut-graph", outputs=outputs)
        if edited is checkpoint:
            return []
        last = edited.history[-1]
        return [
            *(f"Would change: {line}" for line in last.changes),
            *(f"Would lose: {loss.brief()}" for loss in last.lost),
        ]

    def cut(self, outputs: list[str]) -> None:
        self._pane.act(lambda: self._workspace.apply("cut-graph", outputs=outputs))
