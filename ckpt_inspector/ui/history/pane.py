"""What each fix changed and lost, beside the Python that repeats it."""

from typing import TYPE_CHECKING, Any

import ipywidgets as w

from ...views.history import history_html
from ...workspace import Workspace
from ..controls import prose, styled
from ..pane import Pane
from .recipe import RecipePane
from .script import ScriptPane

if TYPE_CHECKING:
    from ..bridge import Bridge


class HistoryPane(Pane):
    """Its controls are made when it is first shown."""

    def __init__(self, workspace: Workspace, bridge: "Bridge | None") -> None:
        super().__init__(workspace, "history")
        self._bridge = bridge
        self._recipe: RecipePane | None = None
        self.children: tuple[Any, ...] = (self.status.widget,)

    def set_in_view(self, is_in_view: bool) -> None:
        if is_in_view and self._recipe is None:
            self.refresh(self._make_controls)
        if self._recipe:
            self._recipe.set_in_view(is_in_view)

    def _make_controls(self) -> None:
        is_live = self._bridge is not None and self._bridge.is_ready
        self._steps, self._recipe = styled(prose(), "steps"), RecipePane(self.workspace, is_live)
        halves = styled(w.Box([self._steps, ScriptPane(self.workspace, is_live)]), "history-halves")
        self.children = (self.status.widget, halves, self._recipe)
        self.follow(self._show, "checkpoint")

    def _show(self) -> None:
        checkpoint = self.workspace.checkpoint
        self._steps.value = history_html(checkpoint.history, checkpoint.remedies) if checkpoint else ""
