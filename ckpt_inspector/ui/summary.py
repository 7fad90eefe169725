"""What is open, at a glance."""

from collections import Counter

from ..core.text import counted
from ..diagnosis.verdicts import verdict_lines
from ..views import markup
from ..workspace import Workspace
from .controls import prose, set_visible
from .pane import Pane

_LONG_FACT = 80  # characters


def verdict(workspace: Workspace) -> str:
    """The badge for a checkpoint in which no error has been found: it is clean only once every check has been made."""
    checks = workspace.checks
    if checks.stage == "stopped":
        return markup.badge("values not checked" if checks.has_findings else "not checked", "warning")
    if checks.stage != "done":
        return markup.badge("checking", "info")
    if any(finding.unchecked for finding in workspace.findings):
        return markup.badge("not fully checked", "warning")
    return markup.badge("no errors", "safe") if workspace.target else ""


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
        checkpoint = self.workspace.checkpoint
        set_visible(self, checkpoint)
        if checkpoint is None:
            return
        summary = self._summary | verdict_lines(self.workspace.checks.verdicts)
        facts = {label: markup.text(value) for label, value in summary.items()}
        counts = Counter(finding.severity for finding in self.workspace.findings)
        badges = [markup.badge(counted(counts[kind], kind), kind) for kind in ("error", "warning") if counts[kind]]
        if not counts["error"] or self.workspace.checks.stage != "done":
            badges.append(verdict(self.workspace))
        facts["Findings"] = " ".join(badges).strip() or markup.muted("no target chosen")
        labels = sorted(
            facts, key=lambda label: len(summary.get(label, "")) > _LONG_FACT
        )  # the short ones share a line
        items = "".join(f"<div><dt>{markup.text(label)}</dt><dd>{facts[label]}</dd></div>" for label in labels)
        self._facts.value = f'<dl class="ckpt-facts">{items}</dl>'
