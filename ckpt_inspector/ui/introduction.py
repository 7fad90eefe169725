"""A line that says how the checkpoint was found, with a button for each other one that it might have been."""

from collections.abc import Callable, Sequence
from functools import partial

from ..storage.url import shown
from ..views import markup
from ..workspace import Workspace
from .controls import prose, row, set_visible
from .pane import Pane


class IntroductionPane(Pane):
    def __init__(self, workspace: Workspace, note: str, paths: Sequence[str], load: Callable[[str], object]) -> None:
        super().__init__(workspace, "introduction")
        self._load = load
        buttons = [self.button(f"Open {shown(path)}", partial(self._open, path)) for path in paths]
        self.children = (row(prose(markup.muted(note)), *buttons), self.status.widget)
        workspace.observe(partial(set_visible, self, False), "opened")  # the note is about what was open then

    def _open(self, path: str) -> None:
        """An error stays behind with its checkpoint, unless it is given while nothing is open."""
        error = self.workspace.error
        self.workspace.clear()
        self.workspace.set_error(error)
        self._load(path)
