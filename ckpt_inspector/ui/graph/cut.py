"""The nodes picked as new outputs. The cut is offered only after saying what it would drop."""

from collections.abc import Callable, Sequence
from functools import partial

import ipywidgets

from ...analysis.tracing import distinct_names
from ...core.errors import CheckpointError
from ...core.graph import Graph
from ...core.text import listed
from ...views.graph.details import brief_text, error_text
from ...workspace import Workspace
from ...workspace.cutting import CutPreview, preview_cut
from ...workspace.worker import Job
from ..controls import set_visible, styled
from .bars import ButtonBar, GraphCommand


class CutBar:
    """Calls `on_change` when `chosen` or `is_previewed` changes, except through `start`."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        self._on_change = on_change
        self._job: Job | None = None
        self._text, self._buttons = ipywidgets.HTML(), ButtonBar("cut-buttons")
        self.widget = styled(ipywidgets.VBox([self._text, self._buttons.widget]), "graph-cut")
        self.start(Graph((), ()), None)

    def start(self, graph: Graph, workspace: Workspace | None) -> None:
        """`workspace` is the one that has the graph open, if it can cut it."""
        self.workspace = workspace
        self.chosen: list[int] = []
        self._graph = graph
        self._names: list[str] = []
        self._forget_preview()
        self._show()

    @property
    def is_previewed(self) -> bool:
        return bool(self._preview and self._preview.effects)

    def toggle(self, node: int) -> None:
        self._choose([other for other in self.chosen if other != node] if node in self.chosen else [*self.chosen, node])

    def _choose(self, nodes: list[int]) -> None:
        self.chosen, self._names = nodes, self._names or distinct_names(self._graph)
        self._forget_preview()
        self._show()
        self._on_change()

    @property
    def _outputs(self) -> list[str]:
        return [self._names[node] for node in self.chosen]

    def _forget_preview(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None
        self._preview: CutPreview | None = None

    def _start_preview(self) -> None:
        assert self.workspace is not None
        if self._job is None:
            work = partial(preview_cut, self.workspace.current, self._outputs)
            self._job = self.workspace.errands.submit(work, self._show_preview, self._refuse)
            self._show(["Working out what the cut would drop…"])

    def _show_preview(self, preview: CutPreview) -> None:
        self._preview = preview
        self._show(preview.effects, "" if preview.effects else "This cut would change nothing.")
        self._on_change()

    def _refuse(self, error: Exception) -> None:
        self._forget_preview()
        self._show(refusal=error_text(error))
        self._on_change()

    def _cut(self) -> None:
        assert self.workspace is not None and self._preview is not None
        try:
            self.workspace.advance(self._preview.result)
        except CheckpointError as error:
            self._refuse(error)

    def _show(self, effects: Sequence[str] = (), refusal: str = "") -> None:
        lines = [f"<b>New outputs:</b> {brief_text(listed(self._outputs, 12))}", *map(brief_text, effects)]
        text = "".join(f"<div>{line}</div>" for line in lines)
        text += refusal and f'<div class="refusal" role="alert">{brief_text(refusal)}</div>'
        self._text.value = f'<div role="status">{text}</div>' if self.chosen else ""
        commands = [
            GraphCommand("Preview the cut", "See what would be dropped", self._start_preview),
            GraphCommand("Cancel", "Keep the present outputs", lambda: self._choose([])),
        ]
        if self.is_previewed:  # last, in a place of its own, so that a second click on the preview cannot reach it
            commands.append(GraphCommand("Cut the graph", "Undo brings it back", self._cut, is_on=True))
        self._buttons.show(commands if self.chosen else [])
        set_visible(self.widget, self.chosen)
