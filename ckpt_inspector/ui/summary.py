"""What is open, at a glance."""

from ..diagnosis.verdicts import verdict_lines
from ..views.facts import facts_html
from ..workspace import Workspace
from .controls import prose, set_visible
from .pane import Pane


class SummaryPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "summary")
        self._facts = prose()
        self.children = (self._facts, self.status.widget)
        self._summary: dict[str, str] = {}
        self.follow(self._summarize, "checkpoint")
        self.follow(self._show, "findings")

    def _summarize(self) -> None:
        self._summary = checkpoint.summary() if (checkpoint := self.workspace.checkpoint) else {}

    def _show(self) -> None:
        set_visible(self, self.workspace.checkpoint)
        if self.workspace.checkpoint:
            checks = self.workspace.checks
            summary = self._summary | verdict_lines(checks.verdicts)
            self._facts.value = facts_html(summary, checks.findings, checks.badge(), checks.stage == "done")
