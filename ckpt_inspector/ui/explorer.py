"""The graph beside the table and the selected tensor, with one selection between them."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from ..assessment import is_large
from ..worker import Job
from ..workspace import Workspace
from . import markup
from .controls import column, prose, row, set_children, set_visible, styled
from .graph import GraphPane
from .graph_edits import GraphEdits
from .pane import Pane
from .table import Rows, TablePane
from .tensor import TensorPane

# Laying out a larger graph takes long enough that it should be done once, for the view that will stay.
LARGE_GRAPH_NODES = 2000
SECONDS_TO_WAIT = 5.0
# The kernel sends a drawing from another thread, which busy Python code would starve.
SECONDS_TO_SEND = 0.5


class ExplorerPane(Pane):
    """Starts with the static views, which work everywhere. `may_go_live` says that `go_live` may be called soon."""

    def __init__(self, workspace: Workspace, may_go_live: bool) -> None:
        super().__init__(workspace, "explorer")
        self._is_live = False
        self._is_waiting = may_go_live
        self._timer: threading.Timer | None = None
        self._clicked: object = None
        self._table_job: Job | None = None
        self._has_table = False
        self.on_fix: Callable[[], object] = lambda: None  # asked to fix the selected rows
        self._edits = GraphEdits(self)
        self._tensor = TensorPane()
        self._waiting_note = prose(markup.muted("Preparing the graph…"))
        self._left, self._right = styled(column(), "graph-side"), styled(column(), "table-side")
        self.children = (styled(row(self._left, self._right), "sides"), self.status.widget)
        self._make_views()
        self.follow(self._show_checkpoint, "checkpoint")
        self.follow(self._show_shapes, "shapes")
        self.follow(lambda: self._graph.show_findings(workspace.findings), "findings")
        self.follow(self._show_selection, "selection")
        self.follow(lambda: self._table.show_stats(workspace.assessment.stats), "values")

    def go_live(self) -> None:
        """Change to the custom views."""
        if not self._is_live:
            self._is_live, self._is_waiting = True, False
            for update in (self._make_views, self._show_checkpoint, self._show_selection):
                self.refresh(update)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        super().close()

    def _make_views(self) -> None:
        self._graph = GraphPane(static=not self._is_live)
        csv_path = partial(self.workspace.unused_path, "tensors", ".csv")
        self._table = TablePane(not self._is_live, csv_path, lambda: self.on_fix())
        self._has_table = False
        self._graph.on_select(self._forward(self._graph, self.workspace.select_node))
        self._table.on_select(self._forward(self._table, self.workspace.select_tensors))
        set_children(self._left, [self._waiting_note, self._graph])
        set_children(self._right, [self._table, self._tensor])

    def _forward(self, view: object, select: Callable[..., None]) -> Callable[..., None]:
        def selected(*selection: Any) -> None:
            self._clicked = view  # which shows the selection already, and should not scroll under the pointer
            try:
                select(*selection)
            finally:
                self._clicked = None

        return lambda *selection: self.act(lambda: selected(*selection))

    def _show_checkpoint(self) -> None:
        checkpoint = self.workspace.checkpoint
        set_visible(self, checkpoint)
        if checkpoint:
            self._show_graph()
            self.workspace.worker.hold(SECONDS_TO_WAIT if self._is_waiting else SECONDS_TO_SEND)
            self._show_table()

    def _show_table(self) -> None:
        """The first table of a large checkpoint follows the graph. Later ones must not leave old rows in sight."""
        checkpoint = self.workspace.current
        if self._table_job:
            self._table_job.cancel()
        make_rows = partial(Rows, checkpoint.tensors.values())
        if self._has_table or not is_large(checkpoint):
            self._fill_table(make_rows())
        else:
            self._table_job = self.workspace.worker.submit(
                make_rows, lambda rows: self.refresh(lambda: self._fill_table(rows)), self.status.fail, urgent=True
            )

    def _fill_table(self, rows: Rows) -> None:
        self._has_table = True
        rows.absorb(self.workspace.assessment.stats)
        self._table.show(rows)
        if is_large(self.workspace.current):
            self._table_job = self.workspace.worker.submit(rows.warm_up, lambda _: None, self.status.fail)

    def _show_graph(self) -> None:
        checkpoint = self.workspace.current
        graph = checkpoint.graph
        is_put_off = self._is_waiting and graph is not None and len(graph.nodes) > LARGE_GRAPH_NODES
        set_visible(self._left, graph)
        set_visible(self._waiting_note, is_put_off)
        set_visible(self._graph, not is_put_off)
        before, cutter = self._edits.before_last_fix(), self._edits if "cut-graph" in checkpoint.remedies else None
        self._graph.show(None if is_put_off else graph, checkpoint.tensors, self.workspace.inference, before, cutter)
        self._graph.show_findings(self.workspace.findings)
        if is_put_off and self._timer is None:
            self._timer = threading.Timer(SECONDS_TO_WAIT, self.refresh, [self._stop_waiting])
            self._timer.daemon = True
            self._timer.start()

    def _show_shapes(self) -> None:
        self._graph.show_shapes(self.workspace.inference)

    def _stop_waiting(self) -> None:
        if self._is_waiting and self.comm is not None:
            self._is_waiting = False
            self._show_graph()
            self._graph.select(self.workspace.selection.node)

    def _show_selection(self) -> None:
        checkpoint, selection = self.workspace.checkpoint, self.workspace.selection
        if checkpoint is None:
            return
        if self._clicked is not self._graph and self._graph.layout.display != "none":
            self._graph.select(selection.node)
        if self._clicked is not self._table:
            self._table.select(list(selection.names))
        self._tensor.show(checkpoint.tensors[selection.names[0]] if selection.names else None, checkpoint.output_axis)
