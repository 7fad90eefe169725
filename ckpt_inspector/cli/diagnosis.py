"""Findings as every command reports them."""

import shlex
from dataclasses import asdict, dataclass
from typing import Any

from ..checkpoint import Checkpoint
from ..core.findings import SEVERITIES, Finding, Fix
from ..core.text import counted
from .steps import format_step
from .terminal import Terminal

_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}


@dataclass(frozen=True)
class Diagnosis:
    """The findings for a checkpoint, and what was looked at to get them."""

    checkpoint: Checkpoint
    findings: list[Finding]
    target: str | None = None
    values: bool = False

    @property
    def failed(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    def to_json(self) -> dict[str, Any]:
        findings = [
            asdict(finding) | {"fixes": [asdict(fix) | {"apply": self._step(fix)} for fix in finding.fixes]}
            for finding in self.findings
        ]
        return {
            "path": self.checkpoint.path,
            "format": self.checkpoint.format,
            "target": self.target,
            "values_read": self.values,
            "findings": findings,
        }

    def show(self, terminal: Terminal) -> None:
        for finding in self.findings:
            self._show_finding(finding, terminal)
            terminal.line()
        terminal.paragraph(self._verdict(), "bold")
        if not self.target:
            terminal.paragraph("No target was checked (see --target in 'check' and 'fix').", "dim")
        if not self.values:
            terminal.paragraph("Values were not read (see 'check --values').", "dim")

    def _show_finding(self, finding: Finding, terminal: Terminal) -> None:
        cause = " (the cause of the pasted error)" if finding.explains_error else ""
        terminal.line(f"{finding.severity}: {finding.code}{cause}", _STYLES[finding.severity])
        terminal.paragraph(finding.message, indent=2)
        for fix in finding.fixes:
            terminal.paragraph(f"Fix ({fix.safety}): {fix.label.rstrip('.')}. {fix.note}".rstrip(), indent=2)
            terminal.line(f"--apply {shlex.quote(self._step(fix))}", "green", indent=4)
        if finding.snippet:
            terminal.line("In Python:", indent=2)
            for line in finding.snippet.splitlines():
                terminal.line(line, "cyan", indent=4)

    def _step(self, fix: Fix) -> str:
        """The `--apply` text, with a blank for each option that the user must supply."""
        declared = self.checkpoint.remedies[fix.id].options
        blanks = {option.name: option.name.upper() for option in declared if option.required}
        return format_step(fix.id, {**blanks, **fix.options})

    def _verdict(self) -> str:
        severities = [finding.severity for finding in self.findings]
        errors, warnings, notes = map(severities.count, SEVERITIES)
        subject = self.checkpoint.name + (f" on {self.target}" if self.target else "")
        return f"{subject}: {counted(errors, 'error')}, {counted(warnings, 'warning')}, {counted(notes, 'note')}."
