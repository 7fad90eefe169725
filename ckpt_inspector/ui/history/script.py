"""The session as Python."""

from typing import Any

from IPython.core.getipython import get_ipython

from ...views import markup
from ...workspace import Workspace
from ..controls import prose
from ..pane import Pane


class ScriptPane(Pane):
    """Without custom views there is no way to the clipboard, and a click selects the whole script instead."""

    def __init__(self, workspace: Workspace, is_live: bool) -> None:
        super().__init__(workspace, "script")
        self._is_live = is_live
        if is_live:
            from .script_view import ScriptView

            self._view: Any = ScriptView()
        else:
            self._view = prose()
        self.children = (self._view, self.status.widget)
        self.follow(self._show, "findings", "script")

    def _show(self) -> None:
        script = self.workspace.script(notebook_variables()) if self.workspace.checkpoint else ""
        self._view.value = script if self._is_live else markup.code(script)


def notebook_variables() -> dict[str, object]:
    shell = get_ipython()
    return dict(shell.user_ns) if shell else {}
