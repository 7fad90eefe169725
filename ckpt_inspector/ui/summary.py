"""What is open, at a glance."""

from collections import Counter

from ..core.text import counted
from ..workspace import Workspace
from . import markup
from .controls import prose, set_visible
from .pane import Pane

_LONG_FACT = 80  # characters


class SummaryPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "summary")
        self._facts = prose()
        self.children = (self._facts, self.status.widget)
        self.follow(self._show, "findings")

    def _show(self) -> None:
        checkpoint = self.workspace.checkpoint
        set_visible(self, checkpoint)
        if checkpoint is None:
            return
        summary = checkpoint.summary()
        facts = {label: markup.text(value) for label, value in summary.items()}
        counts = Counter(finding.severity for finding in self.workspace.findings)
        badges = [markup.badge(counted(counts[kind], kind), kind) for kind in ("error", "warning") if counts[kind]]
        clean = markup.badge("no errors", "safe") if self.workspace.target else markup.muted("no target chosen")
        facts["Findings"] = " ".join(badges) or clean
        labels = sorted(
            facts, key=lambda label: len(summary.get(label, "")) > _LONG_FACT
        )  # the short ones share a line
        items = "".join(f"<div><dt>{markup.text(label)}</dt><dd>{facts[label]}</dd></div>" for label in labels)
        self._facts.value = f'<dl class="ckpt-facts">{items}</dl>'
