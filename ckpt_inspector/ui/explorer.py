"""The graph beside the table and the selected tensor, with one selection between them."""

import threading
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import ipywidgets as w

from ..views import markup
from ..views.table.rows import TableRows
from ..workspace import Workspace
from ..workspace.background_checks import is_large
from ..workspace.worker import Job
from .controls import column, prose, set_children, set_class, set_visible, styled
from .graph.pane import GraphPane
from .inputs import InputsPane
from .pane import Pane
from .structure.pane import StructurePane
from .table.pane import TablePane
from .tensor.pane import TensorPane

# Laying out a larger graph takes long enough that it should be done once, for the view that will stay.
LARGE_GRAPH_NODES = 2000
SECONDS_TO_WAIT = 5.0
# The kernel sends a drawing from another thread, which busy Python code would starve.
SECONDS_TO_SEND = 0.5


class ExplorerPane(Pane):
    """Starts with the static views, which work everywhere. `may_go_live` says that `go_live` may be called soon.

    A view is made when it has something to show, since the front end takes a message for each of its widgets.
    """

    def __init__(self, workspace: Workspace, may_go_live: bool) -> None:
        super().__init__(workspace, "explorer")
        self._is_live = False
        self._is_waiting = may_go_live
        self._timer: threading.Timer | None = None
        self._clicked: object = None
        self._table_job: Job | None = None
        self.on_fix: Callable[[], object] = lambda: None  # asked to fix the selected rows
        self._graph: GraphPane | None = None
        self._table: TablePane | None = None
        self._tensor: TensorPane | None = None
        self._waiting_note = prose(markup.muted("Preparing the graph…"))
        self._left, self._right = styled(column(self._waiting_note), "graph-place"), styled(column(), "table-side")
        self._node_place, self._tensor_place = column(), column()
        self._details = styled(column(self._node_place, self._tensor_place), "details-side")
        self._structure = StructurePane(workspace)
        self._picture = styled(column(InputsPane(workspace), self._left, self._structure), "graph-side")
        self._sides = styled(w.Box([self._picture, self._right, self._details]), "sides")
        self._on_top = self.on_change(w.ToggleButtons(options=["Graph", "Table"]), self._show_side)  # when narrow
        self.children = (self.status.widget, styled(self._on_top, "side-chooser"), self._sides)
        self.follow(self._reset_graph, "opened")
        self.follow(self._reset_table, "opened")
        self.follow(self._show_checkpoint, "checkpoint")
        self.follow(self._show_shapes, "shapes")
        self.follow(self._show_findings, "findings")
        self.follow(self._show_tints, "tints")
        self.follow(self._show_selection, "selection")
        self.follow(self._show_stats, "values")
        self.follow(self._show_subset, "subset")

    @property
    def is_put_off(self) -> bool:
        """Whether a large graph is waiting to learn which view will draw it."""
        graph = checkpoint.graph if (checkpoint := self.workspace.checkpoint) else None
        return self._is_waiting and graph is not None and len(graph.nodes) > LARGE_GRAPH_NODES

    def go_live(self) -> None:
        """Change to the custom views."""
        if not self._is_live:
            self._is_live, self._is_waiting = True, False
            self._graph = self._table = None
            set_children(self._left, [self._waiting_note])
            set_children(self._right, [])
            self._structure.go_live()
            self.refresh(self._show_checkpoint)
            self.refresh(self._show_selection)
            self.workspace.worker.submit(self._warm_up, lambda _: None, self.status.fail)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        super().close()

    def _show_side(self) -> None:
        set_class(self._sides, "table-on-top", self._on_top.value == "Table")

    def _name_sides(self, picture: str) -> None:
        if self._on_top.options[0] != picture:
            self._on_top.options = (picture, "Table")
            self._on_top.index = 0
            self._show_side()

    def _make_graph(self) -> GraphPane:
        self._graph = graph = GraphPane(static=not self._is_live)
        graph.on_select(self._forward(graph, self.workspace.select_node))
        set_children(self._left, [self._waiting_note, graph])
        set_children(self._node_place, [graph.details])
        return graph

    def _make_table(self) -> TablePane:
        csv_path = partial(self.workspace.unused_path, "tensors", ".csv")
        widen = partial(self.workspace.narrow_table, None)
        self._table = table = TablePane(not self._is_live, csv_path, lambda: self.on_fix(), widen)
        table.on_select(self._forward(table, self.workspace.select_tensors))
        self._tensor = self._tensor or TensorPane(self.workspace.plotter)
        if self._is_live:
            self._tensor.go_live()
        set_children(self._right, [table])
        set_children(self._tensor_place, [self._tensor])
        return table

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
            self._name_sides("Graph" if checkpoint.graph else "Structure")
            self._show_graph()
            self.workspace.worker.hold(SECONDS_TO_WAIT if self._is_waiting else SECONDS_TO_SEND)
            self._show_table()

    def _show_table(self) -> None:
        """The first table of a large checkpoint follows the graph. Later ones must not leave old rows in sight."""
        checkpoint = self.workspace.current
        if self._table_job:
            self._table_job.cancel()
        make_rows = partial(TableRows, checkpoint.tensors.values())
        if self._table or not is_large(checkpoint):
            self._fill_table(make_rows())
        else:
            worker = self.workspace.worker
            if self._is_live:  # by now the checks may be reading values, which can take minutes
                worker = self.workspace.plotter
                worker.hold(SECONDS_TO_SEND)
            self._table_job = worker.submit(
                make_rows, lambda rows: self.refresh(lambda: self._fill_table(rows)), self.status.fail, urgent=True
            )

    def _fill_table(self, rows: TableRows) -> None:
        rows.absorb(self.workspace.checks.stats)
        if self._table:
            self._table.show(rows)
        else:
            self._make_table().show(rows)
            self._show_subset()
            self._show_selected_tensors()
        if is_large(self.workspace.current):
            self._table_job = self.workspace.worker.submit(rows.warm_up, lambda _: None, self.status.fail)

    def _reset_graph(self) -> None:
        if self._graph:
            self._graph.reset()

    def _show_graph(self) -> None:
        checkpoint = self.workspace.current
        set_visible(self._left, checkpoint.graph)
        set_visible(self._waiting_note, self.is_put_off)
        if self.is_put_off:
            self._graph = None
            set_children(self._left, [self._waiting_note])
            self._start_timer()
            return
        unfixed = self.workspace.before_last_fix
        before = (unfixed.graph, unfixed.tensors) if unfixed and unfixed.graph else None
        cutter = self.workspace if "cut-graph" in checkpoint.remedies else None
        view = self._graph or self._make_graph()
        view.show(checkpoint.graph, checkpoint.tensors, self.workspace.inference, before, cutter)
        view.show_findings(self.workspace.findings)
        view.show_tints(self.workspace.tinting)

    def _show_shapes(self) -> None:
        if self._graph:
            self._graph.show_shapes(self.workspace.inference)

    def _show_findings(self) -> None:
        if self._graph:
            self._graph.show_findings(self.workspace.findings)

    def _show_tints(self) -> None:
        if self._graph:
            self._graph.show_tints(self.workspace.tinting)

    def _show_stats(self) -> None:
        if self._table:
            self._table.show_stats(self.workspace.checks.stats)

    def _reset_table(self) -> None:
        if self._table:
            self._table.reset()

    def _show_subset(self) -> None:
        if self._table:
            self._table.narrow(self.workspace.subset)

    def _start_timer(self) -> None:
        if self._timer is None:
            self._timer = threading.Timer(SECONDS_TO_WAIT, self.refresh, [self._stop_waiting])
            self._timer.daemon = True
            self._timer.start()

    def _stop_waiting(self) -> None:
        if self._is_waiting and self.comm is not None:
            self._is_waiting = False
            self._show_graph()
            self._show_selected_node()

    def _show_selection(self) -> None:
        # What was clicked comes first in the details.
        set_class(self._details, "tensor-first", self._clicked is not None and self._clicked is self._table)
        self._show_selected_node()
        self._show_selected_tensors()

    def _show_selected_node(self) -> None:
        if self._graph and self._clicked is not self._graph:
            selection = self.workspace.selection
            self._graph.select(selection.node, selection.names[0] if len(selection.names) == 1 else None)

    def _show_selected_tensors(self) -> None:
        checkpoint, names = self.workspace.checkpoint, self.workspace.selection.names
        if self._table and self._clicked is not self._table:
            self._table.select(list(names))
        if self._tensor:
            tensor = checkpoint.tensors[names[0]] if checkpoint and names else None
            self._tensor.show(tensor, self.workspace.state.layouts.of(tensor) if tensor else None)

    def _warm_up(self) -> None:
        """What the first click would otherwise wait for."""
        import_module("..views.tensor.plots", __package__)
        if graph := self._graph:
            graph.warm_up()
