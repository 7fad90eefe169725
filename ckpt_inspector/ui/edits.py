"""The bar that is in view under every tab: toggles, shortcuts, the last change, undo and redo."""

from functools import partial
from typing import Any

from ..views import markup
from ..workspace import Workspace
from .controls import checkbox, prose, row, set_children, set_visible, styled
from .pane import Pane


class EditsPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "edits")
        self._toggles: dict[str, Any] = {}
        self._toggle_row = row()
        self._shortcuts = row()
        self._last = styled(prose(), "grow", "one-line")
        self._undo = self.button("Undo", workspace.undo, icon="undo")
        self._redo = self.button("Redo", workspace.redo, icon="repeat")
        self.children = (row(self._toggle_row, self._shortcuts, self._last, self._undo, self._redo), self.status.widget)
        self.follow(self._show, "checkpoint")

    def _show(self) -> None:
        checkpoint = self.workspace.checkpoint
        set_visible(self, checkpoint)
        if checkpoint is None:
            return
        states = self.workspace.state.toggles
        if list(states) != list(self._toggles):
            self._toggles = {fix: self._make_toggle(fix) for fix in states}
            set_children(self._toggle_row, self._toggles.values())
        for fix, is_on in states.items():
            self._toggles[fix].value = is_on
        apply, shortcuts = self.workspace.apply, self.workspace.state.shortcuts
        set_children(self._shortcuts, [self.button(f.label, partial(apply, f), tooltip=f.note) for f in shortcuts])
        self._undo.disabled, self._redo.disabled = not self.workspace.can_undo, not self.workspace.can_redo
        if checkpoint.history:
            last = checkpoint.history[-1]
            lossy = markup.badge("lossy", "lossy") if last.safety == "lossy" else ""
            self._last.value = f"{lossy} {markup.muted(f'Applied {last.step.fix}: ' + ' '.join(last.changes[:5]))}"
        else:
            self._last.value = markup.muted("No fix applied.")

    def _make_toggle(self, fix: str) -> Any:
        box = checkbox(fix, tooltip=self.workspace.current.remedies[fix].explanation)
        return styled(self.on_change(box, partial(self._switch, fix)), "switch")

    def _switch(self, fix: str) -> None:
        try:
            if not self.workspace.apply(fix, on=self._toggles[fix].value):
                self.status.say(f"{fix} found nothing to change.")
        finally:
            self.refresh(self._show)  # a refused toggle goes back
