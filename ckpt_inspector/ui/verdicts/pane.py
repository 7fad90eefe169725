"""The top of the screen: where the checkpoint loads, and the worst finding with its fix."""

from ...views import markup
from ...workspace import Workspace
from ..controls import prose, row, set_visible, styled
from ..navigation import Navigation
from ..pane import Pane
from .checking import CheckingPane
from .chips import ChipsPane
from .strip import StripPane


class VerdictsPane(Pane):
    def __init__(self, workspace: Workspace, navigation: Navigation) -> None:
        super().__init__(workspace, "verdicts")
        more = self.button("more…", navigation.choose_target, tooltip="Choose another release or way of loading")
        paste = self.button("Paste an error", navigation.ask_for_error, tooltip="Have a traceback explained")
        parts = ChipsPane(workspace), styled(more, "link"), CheckingPane(workspace), paste
        line = styled(row(prose(markup.muted("Loads in")), *parts), "loads-in")
        self.children = (line, StripPane(workspace, navigation), self.status.widget)
        self.follow(lambda: set_visible(self, workspace.checkpoint), "checkpoint")
