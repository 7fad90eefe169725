"""An output after the widget's own, which a saved notebook keeps and which is hidden while the widget runs."""

import uuid
from collections.abc import Callable
from typing import Any

import ipywidgets as w
from IPython.display import DisplayHandle

from ...diagnosis.verdicts import verdict_lines
from ...views.static_summary import StaticSummary, saved_html
from ...workspace import Workspace
from ..controls import styled

_STOPPED = (
    '<div role="alert" class="ckpt-notice ckpt-warning">This inspector has stopped, because its kernel was restarted '
    "or shut down. Run the cell again to revive it.</div>"
)
# In a reopened notebook, the output before the copy says only "Error displaying widget: model not found".
# A sanitiser that prints the tag as text does so out of sight.
_HIDE_LOST_WIDGET = (
    '<div style="display:none"><style>.jp-OutputArea-child:has(+ .jp-OutputArea-child .ckpt-saved)'
    ":not(:has(.ckpt-inspector)){display:none}</style></div>"
)


class SavedCopy:
    """`notice` belongs among the Inspector's children. It hides the copy, and is hidden until the kernel goes.

    `watch` is the KernelWatch, where there are custom views.
    """

    def __init__(self, workspace: Workspace, text: Callable[[], str], watch: Any = None) -> None:
        self._workspace, self._text, self._watch = workspace, text, watch
        self._class = f"ckpt-saved-{uuid.uuid4().hex}"
        self._output: Any = None
        self._shown: dict[str, str] = {}
        self.notice = styled(w.HTML(f"<style>.{self._class}{{display:none}}</style>{_STOPPED}"), "stopped")
        workspace.observe(self._update, "findings")

    def display(self) -> None:
        self._output = self._output or DisplayHandle()  # type: ignore[no-untyped-call]
        bundle = self._bundle()
        self._output.display(bundle, raw=True)
        self._note_shown(bundle)

    def _update(self) -> None:
        if self._output and (bundle := self._bundle()) != self._shown:
            self._output.update(bundle, raw=True)
            self._note_shown(bundle)

    def _note_shown(self, bundle: dict[str, str]) -> None:
        self._shown = bundle
        if self._watch:
            self._watch.copy = {"mark": self._class, "data": bundle}

    def _bundle(self) -> dict[str, str]:
        workspace = self._workspace
        recipe = workspace.checkpoint.recipe if workspace.checkpoint else None
        body = saved_html(summary_of(workspace), workspace.findings, recipe.to_python() if recipe else "")
        html = f'{_HIDE_LOST_WIDGET}<div class="ckpt-saved {self._class}">{body}</div>'
        return {"text/html": html, "text/plain": self._text()}


def summary_of(workspace: Workspace) -> StaticSummary | None:
    """From what is known so far. It checks and reads nothing anew."""
    checkpoint, checks = workspace.checkpoint, workspace.checks
    if checkpoint is None:
        return None
    values = checks.stage == "done"  # asked first, since the worker may finish meanwhile
    findings = checks.findings if checks.has_findings else None
    facts, rows = checkpoint.summary() | verdict_lines(checks.verdicts), list(checkpoint.tensors.values())
    return StaticSummary(checkpoint.name, facts, rows, findings, str(workspace.target or ""), values)
