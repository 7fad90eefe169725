"""Exporting the edited checkpoint: the form, the buttons under it, and what came of them."""

from functools import partial
from typing import TYPE_CHECKING

from ...checkpoint import state_of
from ...core.text import counted
from ...exporting.export import ExportReport
from ...storage.url import shown
from ...workspace import Workspace
from ...workspace.export import wording
from ...workspace.export.choices import proposed_name
from ...workspace.export.parcel import Parcel
from ...workspace.export.request import ExportRequest
from ..controls import column, prose, row, set_children, set_html, short_path, styled
from ..pane import Pane
from .download import Download
from .form import ExportForm

if TYPE_CHECKING:
    from ..bridge import Bridge


class ExportPane(Pane):
    """Makes its controls when it is first seen."""

    def __init__(self, workspace: Workspace, bridge: "Bridge | None") -> None:
        super().__init__(workspace, "export")
        self._bridge = bridge
        self.children = (self.status.widget,)
        self._is_built = False

    def set_in_view(self, is_in_view: bool) -> None:
        if is_in_view and not self._is_built and self.workspace.checkpoint:
            self.refresh(self._build)
        if self._is_built:
            self._form.set_in_view(is_in_view)

    def close(self) -> None:
        if self._is_built:
            self._download.forget()
        super().close()

    def _build(self) -> None:
        self._form, self._report = ExportForm(self.workspace, self._forget_error), prose()
        self._download = Download(self._bridge, self.status.fail)
        buttons = row(
            self.button("Export", self._export, button_style="primary"),
            self.button("Download", self._pack, tooltip="Download to this computer, from a kernel that runs elsewhere"),
            self._download.line,
        )
        set_children(self, [self._form, styled(column(buttons), "export-go"), self.status.widget, self._report])
        self._is_built = True
        self.follow(self._forget_result, "checkpoint")

    def _forget_error(self) -> None:
        if self.status.error:
            self.status.clear()

    def _forget_result(self) -> None:
        set_html(self._report, "")
        self._download.clear()

    def _export(self) -> None:
        if self.status.is_busy:
            return
        self._forget_result()
        request, (path, overwrite) = self._form.request(), self._form.take_destination()
        self.status.run(
            self.workspace.errands,
            "Exporting",
            partial(request.write, path, overwrite),
            partial(self._show_exported, request, path),
            writes=True,
        )

    def _show_exported(self, request: ExportRequest, path: str, report: ExportReport) -> None:
        self._record(request, path)
        self._show_report(request, report, f" to {shown(path)}")

    def _pack(self) -> None:
        if self.status.is_busy:
            return
        self._forget_result()
        request = self._form.request()
        self.status.run(
            self.workspace.errands, "Exporting", self._download.packing(request), partial(self._hand_over, request)
        )

    def _hand_over(self, request: ExportRequest, parcel: Parcel) -> None:
        self._download.send(parcel)
        self._record(request, "".join(proposed_name(request.checkpoint, request.format)))
        self._show_report(request, parcel.report, f" as {parcel.file.name}" if len(parcel.report.files) > 1 else "")

    def _record(self, request: ExportRequest, path: str) -> None:
        boundary, python = request.boundary._asdict(), request.python
        self.workspace.record_export(
            request.checkpoint, path, request.format, **boundary, verify_with=python, data=request.data
        )

    def _show_report(self, request: ExportRequest, report: ExportReport, where: str) -> None:
        self.status.say(*wording.headline(report, where, self._caveat(request)))
        set_html(self._report, wording.report_html(report, [short_path(file) for file in report.files]))

    def _caveat(self, request: ExportRequest) -> str:
        exported, now = request.checkpoint, self.workspace.checkpoint
        if now is None or state_of(now).origin is not state_of(exported).origin:
            return f"That is {exported.name}, which was open before."
        if now is not exported:
            return "That is the checkpoint as it was when you clicked, without the changes made since."
        if errors := sum(finding.severity == "error" for finding in self.workspace.findings):
            return f"Findings still has {counted(errors, 'error')}."
        is_checking = self.workspace.checks.stage in ("structure", "values")
        return "The search for problems is still under way." if is_checking else ""
