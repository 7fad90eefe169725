"""What is open, at a glance."""

from collections import Counter

from ..core.text import counted
from ..diagnosis.verdicts import verdict_lines
from ..views import markup
from ..workspace import Workspace
from .controls import prose, set_visible
from .pane import Pane

_LONG_FACT = 80  # characters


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
            self._facts.value = self._facts_html()

    def _facts_html(self) -> str:
        checks = self.workspace.checks
        summary = self._summary | verdict_lines(checks.verdicts)
        facts = {label: markup.text(value) for label, value in summary.items()}
        counts = Counter(finding.severity for finding in checks.findings)
        badges = [markup.badge(counted(counts[kind], kind), kind) for kind in ("error", "warning") if counts[kind]]
        if not counts["error"] or checks.stage != "done":
            badges.append(checks.badge())
        facts["Findings"] = " ".join(badges).strip() or markup.muted("no target chosen")
        labels = sorted(facts, key=lambda label: len(summary.get(label, "")) > _LONG_FACT)  # short ones share a line
        items = "".join(f"<div><dt>{markup.text(label)}</dt><dd>{facts[label]}</dd></div>" for label in labels)
        return f'<dl class="ckpt-facts">{items}</dl>'
