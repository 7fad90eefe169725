"""What is wrong for the target or the pasted error, with a button for each fix."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as w

from ..core.findings import Finding, Fix
from ..views import markup
from ..workspace import Workspace
from .controls import column, prose, row, set_children, set_visible, styled
from .pane import Pane
from .target import TargetPane

_PAGE = 20


class FindingsPane(Pane):
    """`review` is given each fix that should not be applied by one click."""

    def __init__(self, workspace: Workspace, review: Callable[[Fix], object]) -> None:
        super().__init__(workspace, "findings")
        self._review = review
        self._error = w.Textarea(placeholder="Paste an error or a traceback to have it explained", rows=2)
        self.on_change(self._error, lambda: workspace.set_error(self._error.value))
        self._verdict = styled(prose(), "grow")
        self._repair = self.button("Repair", self._repair_all, icon="wrench", tooltip="Apply all safe fixes to errors")
        self._cards = column()
        self._more = self.button("Show more", self._show_more)
        self._footer = row(self._verdict, self._more, self._repair)
        self._target = TargetPane(workspace)
        self.children = (self._target, self._error, self.status.widget, self._cards, self._footer)
        self.follow(self._show, "findings")

    def focus_error(self) -> None:
        self._error.focus()

    def focus_target(self) -> None:
        self._target.focus()

    def _show(self) -> None:
        if self._error.value != self.workspace.error:
            self._error.value = self.workspace.error
        self._verdict.value = self._scope()
        set_visible(self._repair, self.workspace.can_repair)
        set_visible(self._footer, self.workspace.checkpoint)
        set_children(self._cards, ())
        self._show_more()

    def _show_more(self) -> None:
        findings, shown = self.workspace.findings, len(self._cards.children)
        self._cards.children += tuple(self._card(finding) for finding in findings[shown : shown + _PAGE])
        set_visible(self._cards, findings)
        set_visible(self._more, len(findings) > shown + _PAGE)

    def _scope(self) -> str:
        target, checks = self.workspace.target, self.workspace.checks
        if not checks.has_findings:
            return checks.badge()
        if target is None:
            scope = "No target is chosen, so these are the findings that hold for any."
        else:
            scope = f"Checked for {target}{'' if checks.stage == 'done' else ', apart from the values'}."
        if any(finding.severity == "error" for finding in self.workspace.findings):
            return markup.muted(scope)
        return f"{checks.badge()} {markup.muted(scope)}".lstrip()

    def _card(self, finding: Finding) -> Any:
        message = prose(markup.finding(finding) + (markup.code(finding.snippet) if finding.snippet else ""))
        return styled(column(message, *map(self._offer, finding.fixes)), "finding", finding.severity)

    def _offer(self, fix: Fix) -> Any:
        remedy = self.workspace.current.remedies[fix.id]
        needed = [*fix.options, *(option.name for option in remedy.options if option.required)]
        label, review = fix.label or remedy.title, partial(self._review, fix)
        if fix.safety == "lossy" or any(fix.options.get(name) is None for name in needed):
            buttons = [self.button(f"{label}…", review, tooltip=remedy.explanation)]
        else:
            buttons = [
                self.button(label, partial(self._apply, fix), tooltip=remedy.explanation, button_style="primary")
            ]
            if fix.safety == "review":
                buttons.append(self.button("Preview…", review, tooltip="See what it would change, and adjust it"))
        return row(*buttons, styled(prose(f"{markup.badge(fix.safety, fix.safety)} {markup.muted(fix.note)}"), "grow"))

    def _apply(self, fix: Fix) -> None:
        if not self.workspace.apply(fix):
            self.status.say("That fix found nothing to change.")

    def _repair_all(self) -> None:
        if left := self.workspace.repair():
            self.status.say("\n".join(left), "warning")
