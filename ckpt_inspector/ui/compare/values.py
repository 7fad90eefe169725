"""What a run found: the tinted graph, beside the verdict, the plot by depth and the values."""

from functools import partial
from typing import Any

from ...views.depth.drawing import plot_html, table_html, verdict_html
from ...views.depth.profile import Profile
from ...workspace import Workspace
from ..controls import column, prose, row, set_children, set_visible, styled
from ..fixing import FixingPane
from ..graph.pane import GraphPane
from ..navigation import Navigation


class ValuesPane(FixingPane):
    """Has one selection with the Model tab, whose graph it tints too."""

    def __init__(self, workspace: Workspace, navigation: Navigation) -> None:
        super().__init__(workspace, "run-values", navigation)
        self._profile: Profile | None = None
        self._graph: GraphPane | None = None
        self._picked: int | None = None
        self._serial = 0
        self._is_graph_clicked = False
        self._left, self._head, self._body = styled(column(), "graph-place"), column(), styled(column(), "value-body")
        self.children = (self._left, styled(column(self._head, self.status.widget, self._body), "value-side"))
        self.forget()
        self.follow(self._show_selection, "selection")

    @property
    def has_result(self) -> bool:
        return self._profile is not None

    def show(self, profile: Profile) -> None:
        self.forget()
        workspace, checkpoint = self.workspace, self.workspace.current
        self._is_live = self.navigation.is_live
        self._graph = graph = GraphPane(static=not self._is_live)
        graph.show(checkpoint.graph, checkpoint.tensors, workspace.inference)
        graph.show_tints(tinting := profile.tinting)
        graph.on_select(lambda node, tensor: self.act(partial(self._pick_node, node, tensor)))
        self._plot = styled(self._make_lines(), "value-plot")
        self._table = styled(self._make_lines(), "value-table")
        self._to_model = self.button("Show in Model", self._show_in_model, tooltip="The node's attributes and weights")
        buttons = [self.fix_button(profile.fix, button_style="primary")] if profile.fix else []
        verdict = styled(prose(verdict_html(profile)), "value-verdict")
        set_children(self._left, [graph])
        set_children(self._head, [verdict, row(*buttons, self._to_model)])
        set_children(self._body, [self._plot, self._table])
        set_visible(self, True)
        self._profile = profile
        workspace.tint_graph(tinting)
        if profile.origin is None:
            self._show_selection()
        else:
            self._pick(profile.origin)

    def forget(self) -> None:
        self._profile, self._graph, self._picked = None, None, None
        self._serial += 1
        for part in (self._left, self._head, self._body):
            set_children(part, [])
        set_visible(self, False)
        if self.workspace.tinting:
            self.workspace.tint_graph(None)

    def _make_lines(self) -> Any:
        if not self._is_live:
            return styled(prose(), "still-ledger")
        from ..lines import Lines

        return Lines(self._on_action)

    def _on_action(self, action: str, line: str) -> None:
        if action != "escape":
            self.act(partial(self._pick, int(line)))

    def _pick(self, at: int) -> None:
        assert self._profile is not None
        self._picked = at
        if (node := self._profile.points[at].node) is None:
            self.workspace.select_tensors(())
        else:
            self.workspace.select_node(node)

    def _pick_node(self, node: int, tensor: str | None) -> None:
        self._is_graph_clicked = True  # so it shows the selection already, and should not scroll under the pointer
        try:
            self.workspace.select_node(node, tensor)
        finally:
            self._is_graph_clicked = False

    def _show_selection(self) -> None:
        profile, node = self._profile, self.workspace.selection.node
        if profile is None or self._graph is None or self.workspace.tinting is None:  # or the checkpoint is another
            return
        if self._picked is None or profile.points[self._picked].node != node:
            made = (at for at, point in enumerate(profile.points) if node is not None and point.node == node)
            self._picked = next(made, None)
        if not self._is_graph_clicked:
            self._graph.select(node)
        self._to_model.disabled = node is None
        plot, table = plot_html(profile, self._picked), table_html(profile, self._picked, self._is_live)
        if self._is_live:
            self._plot.show(plot, self._serial)
            self._table.show(table, self._serial)
        else:
            self._plot.value, self._table.value = plot, table

    def _show_in_model(self) -> None:
        self.navigation.show("Model")
        if (node := self.workspace.selection.node) is not None:
            self.workspace.select_node(node)
