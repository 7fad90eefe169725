"""The top of the screen: where the checkpoint loads, and the worst finding with its fix."""

from ...workspace import Workspace
from ..checking import CheckingPane
from ..navigation import Navigation
from ..pane import Pane


class VerdictsPane(Pane):
    def __init__(self, workspace: Workspace, navigation: Navigation) -> None:
        super().__init__(workspace, "verdicts")
        self.children = (CheckingPane(workspace), self.status.widget)
