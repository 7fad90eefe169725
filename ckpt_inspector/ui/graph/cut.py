"""The nodes picked as new outputs. The cut is offered only after saying what it would drop."""

from collections.abc import Callable, Sequence
from typing import Protocol

import ipywidgets

from ...analysis.tracing import distinct_names
from ...core.errors import CheckpointError
from ...core.graph import Graph
from ...core.text import listed
from ...views.graph.details import brief_text
from ..controls import set_visible, styled
from .bars import ButtonBar, GraphCommand


class Cutter(Protocol):
    """Both methods take the names of the new outputs."""

    def preview_cut(self, outputs: list[str]) -> Sequence[str]:
        """Sentences on what would be changed and lost: none if nothing would."""

    def cut(self, outputs: list[str]) -> None: ...


class CutBar:
    """Calls `on_change` when the user changes `chosen` or `is_previewed`."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        self._on_change = on_change
        self._text, self._buttons = ipywidgets.HTML(), ButtonBar("cut-buttons")
        self.widget = styled(ipywidgets.VBox([self._text, self._buttons.widget]), "graph-cut")
        self.start(Graph((), ()), None)

    def start(self, graph: Graph, cutter: Cutter | None) -> None:
        self.cutter = cutter
        self.chosen: list[int] = []
        self._graph = graph
        self._names: list[str] = []
        self._show()

    def toggle(self, node: int) -> None:
        self._choose([other for other in self.chosen if other != node] if node in self.chosen else [*self.chosen, node])

    def _choose(self, nodes: list[int]) -> None:
        self.chosen, self._names = nodes, self._names or distinct_names(self._graph)
        self._show()
        self._on_change()

    @property
    def _outputs(self) -> list[str]:
        return [self._names[node] for node in self.chosen]

    def _preview(self) -> None:
        assert self.cutter is not None
        try:
            effects = self.cutter.preview_cut(self._outputs)
        except CheckpointError as error:
            self._show(refusal=str(error))
        else:
            self._show(effects, "" if effects else "This cut would change nothing.")
        self._on_change()

    def _cut(self) -> None:
        assert self.cutter is not None
        self.cutter.cut(self._outputs)

    def _show(self, effects: Sequence[str] = (), refusal: str = "") -> None:
        self.is_previewed = bool(effects)
        lines = [f"<b>New outputs:</b> {brief_text(listed(self._outputs, 12))}", *map(brief_text, effects)]
        text = "".join(f"<div>{line}</div>" for line in lines)
        text += refusal and f'<div class="refusal" role="alert">{brief_text(refusal)}</div>'
        self._text.value = f"<div>{text}</div>" if self.chosen else ""
        preview = GraphCommand("Preview the cut", "See what would be dropped", self._preview)
        cut = GraphCommand("Cut the graph", "Undo brings it back", self._cut, is_on=True)
        cancel = GraphCommand("Cancel", "Keep the present outputs", lambda: self._choose([]))
        # The cut comes last, in a place of its own, so that a double click on the preview cannot reach it.
        self._buttons.show([preview, cancel, *([cut] if effects else [])] if self.chosen else [])
        set_visible(self.widget, self.chosen)
