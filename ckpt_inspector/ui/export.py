"""Exporting the edited checkpoint."""

import warnings
from typing import TYPE_CHECKING

import ipywidgets as w

from ..converting import CONVERTERS
from ..core.errors import CheckpointWarning, OptionError
from ..core.text import counted
from ..exporting import ExportReport
from ..workspace import Workspace
from . import markup
from .controls import checkbox, prose, row, set_visible, short_path, styled, text_box
from .download import DownloadPane
from .pane import Pane

if TYPE_CHECKING:
    from .bridge import Bridge


class ExportPane(Pane):
    def __init__(self, workspace: Workspace, bridge: "Bridge | None") -> None:
        super().__init__(workspace, "export")
        self._folder = text_box("Folder to export to")
        self._suggested = ""
        self._overwrite = checkbox("Overwrite", tooltip="Replace files of the same name, but never the source")
        self._report = prose()
        self._button = self.button("Export to folder", self._export, button_style="primary")
        formats = [("In its own format", None), *((f"As {c.title}", name) for name, (_, c) in CONVERTERS.items())]
        self._format = styled(self.on_change(w.Dropdown(options=formats), self._reset), "format")
        download = DownloadPane(workspace, bridge, self._show_report)
        self.children = (
            row(self._button, self._folder, self._format, self._overwrite),
            download,
            self.status.widget,
            self._report,
        )
        self.follow(self._reset, "checkpoint")

    def _reset(self) -> None:
        set_visible(self._report, False)
        format = self._format.value
        self._button.description = "Convert to file" if format else "Export to folder"
        if format and self.workspace.checkpoint:
            self.act(lambda: self._show_losses(format))
        if self.workspace.checkpoint and self._folder.value == self._suggested:
            name = ("converted", CONVERTERS[format][1].suffixes[0]) if format else ("fixed",)
            self._folder.value = self._suggested = short_path(self.workspace.unused_path(*name))

    def _show_losses(self, format: str) -> None:
        self._report.value = markup.labelled([("Would lose", self.workspace.current.conversion_losses(format))])
        set_visible(self._report, True)

    def _export(self) -> None:
        set_visible(self._report, False)
        if not (folder := self._folder.value.strip()):
            raise OptionError(
                "Name a file to convert to." if self._format.value else "Name a new or empty folder to export to."
            )
        with warnings.catch_warnings(action="ignore", category=CheckpointWarning):  # they are among the losses
            report = self.workspace.current.export(folder, self._format.value, overwrite=self._overwrite.value)
        self._show_report(report)

    def _show_report(self, report: ExportReport) -> None:
        errors = sum(finding.severity == "error" for finding in self.workspace.findings)
        done = f"Exported {counted(len(report.files), 'file')}"
        if errors:
            self.status.say(f"{done}, with {counted(errors, 'error')} still under Findings.", "warning")
        else:
            self.status.say(f"{done}.", "safe")
        files = [short_path(file) for file in report.files]
        groups = {"Wrote": files, "Changed": report.changes, "Lost": report.losses, "Checked": report.checked}
        self._report.value = markup.labelled(groups.items())
        set_visible(self._report, True)
