"""The structure that the tensors' names imply."""

from ...workspace import Workspace
from ..controls import set_visible
from ..pane import Pane


class StructurePane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "structure")
        set_visible(self, False)
