"""Exporting the edited checkpoint."""

from pathlib import Path
from typing import TYPE_CHECKING

import ipywidgets as w

from ..core.errors import OptionError
from ..core.text import counted
from ..exporting.export import ExportReport
from ..storage.url import shown
from ..views import markup
from ..workspace import Workspace
from .controls import checkbox, prose, row, set_html, set_visible, short_path, styled, text_box
from .download import DownloadPane
from .pane import Pane

if TYPE_CHECKING:
    from .bridge import Bridge

_OWN_FORMAT = ("In its own format", None)


class ExportPane(Pane):
    def __init__(self, workspace: Workspace, bridge: "Bridge | None") -> None:
        super().__init__(workspace, "export")
        self._folder = text_box("Folder to export to")
        self._suggested = ""
        self._overwrite = checkbox("Overwrite", tooltip="Replace files of the same name, but never the source")
        self._report = prose()
        self._button = self.button("Export to folder", self._export, button_style="primary")
        self._format = styled(self.on_change(w.Dropdown(options=[_OWN_FORMAT]), self._reset), "format")
        self._python = text_box("Verify with: a Python that has the framework (optional)")
        download = DownloadPane(workspace, bridge, self._write_download, self._show_report)
        self.children = (
            row(self._button, self._folder, self._format, self._overwrite),
            row(self._python),
            download,
            self.status.widget,
            self._report,
        )
        self.follow(self._offer_formats, "checkpoint")

    def _offer_formats(self) -> None:
        offered = self.workspace.checkpoint.export_formats if self.workspace.checkpoint else {}
        options = (_OWN_FORMAT, *((f"As {title}", name) for name, (title, _) in offered.items()))
        if options != self._format.options:
            self._format.options = options
            self._format.index = 0
        self._reset()

    def _reset(self) -> None:
        set_visible(self._report, False)
        format, checkpoint = self._format.value, self.workspace.checkpoint
        self._button.description = "Convert to file" if format else "Export to folder"
        if format and checkpoint:
            self.act(lambda: self._show_losses(format))
        if checkpoint and self._folder.value == self._suggested:
            name = ("converted", checkpoint.export_formats[format][1]) if format else ("fixed",)
            self._folder.value = self._suggested = short_path(self.workspace.unused_path(*name))

    def _show_losses(self, format: str) -> None:
        preview = self.workspace.current.preview(format, self.workspace.inputs)
        set_html(self._report, markup.effects(preview.changes, preview.lost, is_preview=True))

    def _export(self) -> None:
        set_visible(self._report, False)
        if not (folder := self._folder.value.strip()):
            raise OptionError(
                "Name a file to convert to." if self._format.value else "Name a new or empty folder to export to."
            )
        self._folder.value = shown(folder)  # a saved notebook keeps what its widgets show
        self._show_report(self._write(folder))

    def _write(self, path: str | Path) -> ExportReport:
        return self.workspace.current.export(
            path,
            self._format.value,
            inputs=self.workspace.inputs,
            overwrite=self._overwrite.value,
            verify_with=self._python.value.strip() or None,
        )

    def _write_download(self, folder: Path) -> ExportReport:
        checkpoint, format = self.workspace.current, self._format.value
        return self._write(folder / f"converted{checkpoint.export_formats[format][1]}" if format else folder)

    def _show_report(self, report: ExportReport) -> None:
        errors = sum(finding.severity == "error" for finding in self.workspace.findings)
        done = f"Exported {counted(len(report.files), 'file')}"
        if errors:
            self.status.say(f"{done}, with {counted(errors, 'error')} still under Findings.", "warning")
        elif report.unverified:
            self.status.say(f"{done}, but the verification could not be made.", "warning")
        elif self.workspace.checks.stage in ("structure", "values"):
            self.status.say(f"{done}. The search for problems is still under way.", "warning")
        else:
            self.status.say(f"{done}.", "safe")
        files = [short_path(file) for file in report.files]
        lost = [loss.brief() for loss in report.lost]
        groups = {"Wrote": files, "Changed": report.changes, "Lost": lost, "Checked": report.checked}
        set_html(self._report, markup.labelled(groups))
