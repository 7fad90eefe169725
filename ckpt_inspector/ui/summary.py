"""What is open: one line, which unfolds into all that is known."""

from ..views.headline import headline_html
from ..views.titles import title_of
from ..workspace import Workspace
from .controls import prose, styled
from .pane import Pane


class SummaryPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "summary")
        self._headline = styled(prose(), "headline")
        self.children = (self._headline, self.status.widget)
        self.follow(self._show, "checkpoint")

    def _show(self) -> None:
        self._headline.value = "<b>No checkpoint is open</b>"
        if checkpoint := self.workspace.checkpoint:
            self._headline.value = headline_html(title_of(self.workspace.state), checkpoint.summary())
