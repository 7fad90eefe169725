"""Findings as every command reports them."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from ..checkpoint import Checkpoint, state_of
from ..core.findings import SEVERITIES, Finding, Fix
from ..core.text import counted
from ..diagnosis.verdicts import Verdict, verdict_lines
from ..editing.repairing import library_verdicts, usual_verdicts, verdict_on
from ..models.contents import FolderContents
from ..views.titles import title_of
from .apply_syntax import format_step
from .plan import plan_json, show_plan
from .terminal import Terminal

_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}
_MOST_TO_COPY = 4000
_SENTENCES = {"loads": "It loads.", "fails": "It fails.", "unchecked": "Whether it loads was not checked."}


@dataclass(frozen=True)
class Diagnosis:
    """The findings for a checkpoint, and what was looked at to get them."""

    checkpoint: Checkpoint
    findings: list[Finding]
    target: str | None = None
    values: bool = False
    like: Checkpoint | None = None

    @property
    def title(self) -> str:
        return title_of(state_of(self.checkpoint))

    @property
    def failed(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    def to_json(self) -> dict[str, Any]:
        findings = [_fields(finding) | {"fixes": list(map(self._fix_json, finding.fixes))} for finding in self.findings]
        return {
            "path": self.checkpoint.path,
            "format": self.checkpoint.format,
            "target": self.target,
            "values_read": self.values,
            "verdict": self._chosen and self._chosen.verdict,
            "verdicts": [verdict._asdict() for verdict in self._verdicts],
            "findings": findings,
        }

    def show(self, terminal: Terminal) -> None:
        self.show_findings(terminal, self.findings)
        self.show_verdicts(terminal)
        show_scope(terminal, self.target, self.values)

    def show_findings(self, terminal: Terminal, findings: Sequence[Finding]) -> None:
        for finding in findings:
            self._show_finding(finding, terminal)
            terminal.line()

    def show_verdicts(self, terminal: Terminal) -> None:
        verdicts = self._verdicts
        terminal.table(verdict_lines(verdicts).items())
        if not self.target:  # with one, its own gaps are among the findings
            shown = {finding.message for finding in self.findings}
            reasons = dict.fromkeys(v.reason for v in verdicts if v.verdict == "unchecked")
            for reason in reasons:
                if reason not in shown and not any(reason in other for other in reasons if other != reason):
                    terminal.paragraph(reason, "dim", indent=2)
        terminal.line()
        terminal.paragraph(self.tally(), "bold")

    def _show_finding(self, finding: Finding, terminal: Terminal) -> None:
        cause = " (the cause of the pasted error)" if finding.explains_error else ""
        terminal.line(f"{finding.severity}: {finding.code}{cause}", _STYLES[finding.severity])
        terminal.paragraph(finding.message, indent=2)
        for fix in finding.fixes:
            terminal.paragraph(f"Fix ({fix.safety}): {fix.label.rstrip('.')}. {fix.note}".rstrip(), indent=2)
            if fix.plan and fix is finding.fixes[0]:
                show_plan(fix.plan, terminal)
            steps = [f"--apply {shlex.quote(self._step(step))}" for step in fix.steps or [fix]]
            if sum(map(len, steps)) > _MOST_TO_COPY and fix.plan and fix is finding.fixes[0]:
                terminal.line(
                    "Its steps are too long to copy. 'fix' follows it, given the same --like or --error.", indent=4
                )
                continue
            for step in steps:
                terminal.line(step, "green", indent=4)
        if finding.snippet:
            terminal.line("In Python:", indent=2)
            for line in finding.snippet.splitlines():
                terminal.line(line, "cyan", indent=4)

    def _fix_json(self, fix: Fix) -> dict[str, Any]:
        """A plan has no one text for `--apply`, but one for each of its steps."""
        return _fields(fix) | {
            "apply": None if fix.steps else self._step(fix),
            "steps": [self._step(step) for step in fix.steps or [fix]],
            "plan": fix.plan and plan_json(fix.plan),
        }

    def _step(self, fix: Fix) -> str:
        """The `--apply` text, with a blank for each option that the user must supply."""
        declared = self.checkpoint.remedies[fix.id].options
        blanks = {option.name: option.name.upper() for option in declared if option.required}
        return format_step(fix.id, {**blanks, **fix.options})

    def tally(self) -> str:
        severities = [finding.severity for finding in self.findings]
        errors, warnings, notes = map(severities.count, SEVERITIES)
        counts = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}, {counted(notes, 'note')}."
        if self._chosen is None:
            return f"{self.title}: {counts}"
        return f"{self.title} on {self.target}: {counts} {_SENTENCES[self._chosen.verdict]}"

    @cached_property
    def _verdicts(self) -> Sequence[Verdict]:
        """They are about the files alone, but a folder's can rest on `like`, as an adapter's does on its base."""
        state = state_of(self.checkpoint)
        if self.like and isinstance(state.contents, FolderContents):
            return library_verdicts(state, state_of(self.like), self.findings)
        return usual_verdicts(state, self.findings)

    @cached_property
    def _chosen(self) -> Verdict | None:
        return verdict_on(state_of(self.checkpoint), self.target, self.findings) if self.target else None


def show_scope(terminal: Terminal, target: str | None, values: bool) -> None:
    if not target:
        terminal.paragraph("These are the findings for any target. Choose one with --target to see its own.", "dim")
    if not values:
        terminal.paragraph("Values were not read (see 'check --values').", "dim")


def _fields(value: Finding | Fix) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}
