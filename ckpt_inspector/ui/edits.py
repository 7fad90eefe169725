"""The controls beside the tab bar: the last change, toggles, shortcuts, undo and redo."""

from functools import partial
from typing import Any

from ..checkpoint import Checkpoint
from ..views import markup
from ..workspace import Workspace
from .controls import checkbox, prose, row, set_children, set_visible, styled
from .fixing import FixingPane
from .navigation import Navigation


class EditsPane(FixingPane):
    def __init__(self, workspace: Workspace, navigation: Navigation) -> None:
        super().__init__(workspace, "edits", navigation)
        self._toggles: dict[str, Any] = {}
        self._toggle_row, self._shortcuts = row(), row()
        self._last = styled(prose(), "last", "one-line")
        self._undo = styled(self.button("Undo", workspace.undo, icon="undo", tooltip="Undo"), "icon-only", "repeats")
        self._redo = styled(self.button("Redo", workspace.redo, icon="repeat", tooltip="Redo"), "icon-only", "repeats")
        self.children = (row(self._last, self._toggle_row, self._shortcuts, self._undo, self._redo), self.status.widget)
        self.follow(self._show, "checkpoint")

    def after_work(self) -> None:
        self.refresh(self._show_toggles)  # one that was refused or cancelled goes back

    def _show(self) -> None:
        checkpoint = self.workspace.checkpoint
        set_visible(self, checkpoint)
        self._show_toggles()
        set_children(self._shortcuts, map(self.fix_button, self.workspace.state.shortcuts if checkpoint else ()))
        self._undo.disabled, self._redo.disabled = not self.workspace.can_undo, not self.workspace.can_redo
        self._last.value = _last_step_html(checkpoint) if checkpoint and checkpoint.history else ""

    def _show_toggles(self) -> None:
        states = self.workspace.state.toggles if self.workspace.checkpoint else {}
        if list(states) != list(self._toggles):
            self._toggles = {fix: self.on_change(checkbox(fix), partial(self._switch, fix)) for fix in states}
            set_children(self._toggle_row, map(self._with_tooltip, states))
        for fix, is_on in states.items():
            self._toggles[fix].value = is_on

    def _with_tooltip(self, fix: str) -> Any:
        """A stock checkbox that has a label shows no tooltip of its own."""
        explanation = markup.text(self.workspace.current.remedies[fix].explanation)
        tooltip = styled(prose(f'<div role="tooltip">{explanation}</div>'), "tooltip")
        return styled(row(self._toggles[fix], tooltip), "switch")

    def _switch(self, fix: str) -> None:
        self.try_fix(fix, {"on": self._toggles[fix].value}, self.adopt)


def _last_step_html(checkpoint: Checkpoint) -> str:
    last = checkpoint.history[-1]
    lossy = markup.badge("lossy", "lossy") if last.safety == "lossy" else ""
    changes = " ".join(last.changes[:5])
    return f'<span title="{markup.text(changes)}">{lossy} {markup.muted(changes)}</span>'
