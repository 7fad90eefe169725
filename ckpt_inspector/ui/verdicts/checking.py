"""How far the background checks have come, with a button to cancel and resume them."""

from ...storage.url import is_url
from ...views import markup
from ...workspace import Workspace
from ..controls import prose, row, set_visible, styled
from ..pane import Pane


class CheckingPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "checking")
        self._label = prose()
        self._switch = styled(self.button("Cancel", self._cancel_or_resume), "link")  # one button keeps the focus
        self.children = (row(self._label, self._switch), self.status.widget)
        self.follow(self._show, "values")

    def _cancel_or_resume(self) -> None:
        self.workspace.check_values(wanted=self._switch.description != "Cancel")

    def _show(self) -> None:
        checks = self.workspace.checks
        set_visible(self, checks.stage != "done")
        set_visible(self._switch, checks.stage != "structure")
        self.status.clear()
        if checks.failure:
            self.status.fail(checks.failure)
        if checks.stage == "done":
            return
        if checks.stage != "stopped":
            self._label.value, self._switch.description = self._progress(), "Cancel"
        elif not checks.failure and is_url(self.workspace.current.path):
            self._label.value, self._switch.description = "", "Download and check"
        else:
            label = "Failed" if checks.failure else "Stopped"
            self._label.value, self._switch.description = markup.muted(label), "Resume"

    def _progress(self) -> str:
        if (task := self.workspace.checks.progress) is None:
            return markup.muted("Checking…")
        share = min(1, task.done / max(1, task.total))
        bar = f'<progress value="{share:.2f}" aria-label="{markup.text(task.label)}"></progress>'
        return f"{markup.muted(f'Values {share:.0%}')}{bar}"
