"""How far the background checks have come, with buttons to cancel and resume them."""

import ipywidgets as w

from ..storage.url import is_url
from ..views import markup
from ..workspace import Workspace
from .controls import prose, row, set_visible, styled
from .pane import Pane


class CheckingPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "checking")
        self._bar = styled(w.FloatProgress(max=1), "progress")
        self._label = styled(prose(), "grow")
        self._switch = self.button("Cancel", self._cancel_or_resume)  # one button, so that it keeps the focus
        self.children = (row(self._bar, self._label, self._switch), self.status.widget)
        self.follow(self._show, "values")

    def _cancel_or_resume(self) -> None:
        self.workspace.check_values(wanted=self._switch.description != "Cancel")

    def _show(self) -> None:
        checks = self.workspace.checks
        stage, task = checks.stage, checks.progress
        set_visible(self, stage != "done")
        set_visible(self._bar, stage == "values")
        set_visible(self._switch, stage != "structure")
        self._switch.description = "Resume" if stage == "stopped" else "Cancel"
        self._bar.value = min(1, task.done / max(1, task.total)) if task else 0
        if stage == "structure":
            label = "Checking the headers and the graph…"
        elif stage == "stopped" and not checks.failure and is_url(self.workspace.current.path):
            label = "Not all values have been checked, since that downloads them."
            self._switch.description = "Download and check"
        elif stage == "stopped":
            label = "The checks failed." if checks.failure else "Cancelled: not all values have been checked."
        else:
            label = "Reading the values…"
        self._label.value = markup.progress(task) if task and stage == "values" else markup.muted(label)
        self.status.clear()
        if checks.failure:
            self.status.fail(checks.failure)
