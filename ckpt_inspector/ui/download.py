"""An export as a download, for kernels whose disk the user cannot reach."""

import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..checkpoint import Checkpoint
from ..core import progress
from ..core.errors import ExportError
from ..core.source import FileSource
from ..core.text import format_bytes
from ..exporting.export import ExportReport
from ..views import markup
from ..workspace import Workspace
from .controls import prose, row
from .pane import Pane

if TYPE_CHECKING:
    from .bridge import Bridge

MAX_STREAMED_BYTES = 2 << 30  # the browser has to hold it
MAX_LINKED_BYTES = 32 << 20  # without custom views the file travels in one piece, inside a link


class DownloadPane(Pane):
    def __init__(
        self,
        workspace: Workspace,
        bridge: "Bridge | None",
        export: Callable[[Path], ExportReport],
        report: Callable[[ExportReport], None],
    ) -> None:
        super().__init__(workspace, "download")
        self._bridge = bridge
        self._export = export
        self._report = report
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._line = prose()
        self.children = (row(self.button("Download", self._download, icon="download"), self._line), self.status.widget)
        self.follow(self._show_hint, "checkpoint")

    def close(self) -> None:
        self._discard()
        super().close()

    def _show_hint(self) -> None:
        self._line.value = markup.muted("To your own computer, for a kernel that runs elsewhere, as on Binder.")

    def _download(self) -> None:
        checkpoint = self.workspace.current
        bridge = self._bridge if self._bridge and self._bridge.is_ready else None
        limit = MAX_STREAMED_BYTES if bridge else MAX_LINKED_BYTES
        _check_size(checkpoint, sum(tensor.nbytes or 0 for tensor in checkpoint.tensors.values()), limit)
        self._show_hint()
        self._discard()
        self._scratch = tempfile.TemporaryDirectory(prefix="ckpt-download-")
        try:
            folder = Path(self._scratch.name, "export")
            report = self._export(folder)
            files = [Path(file) for file in report.files]
            file = files[0] if len(files) == 1 else _zipped(folder, files, checkpoint.name)
            size = file.stat().st_size
            _check_size(checkpoint, size, limit)
        except BaseException:
            self._discard()
            raise
        self._report(replace(report, files=[path.relative_to(folder) for path in files]))
        if bridge:
            bridge.send_file(file, lambda sent: self.act(lambda: self._show_sent(file.name, sent, size)))
        else:
            self._line.value = markup.download_link(
                file.name, file.read_bytes(), f"Save {file.name} ({format_bytes(size)})"
            )
            self._discard()

    def _show_sent(self, name: str, sent: int, size: int) -> None:
        if sent < 0:
            self._show_hint()
            raise ExportError(f"{name}: the temporary file went missing. Download it again.")
        if sent < size:
            self._line.value = markup.muted(f"Sending {name}: {format_bytes(sent)} of {format_bytes(size)}")
        else:
            self._line.value = markup.text(f"Sent {name} ({format_bytes(size)}) to your browser.")
            self._discard()

    def _discard(self) -> None:
        if self._scratch:
            self._scratch.cleanup()
            self._scratch = None


def _check_size(checkpoint: Checkpoint, size: int, limit: int) -> None:
    if size > limit:
        raise ExportError(
            f"{checkpoint.name}: the export takes {format_bytes(size)}, and a download from here can take "
            f"{format_bytes(limit)}. Export to a folder, and download its files from Jupyter's file browser."
        )


def _zipped(folder: Path, files: list[Path], name: str) -> Path:
    """Stored, not deflated: weights hardly compress."""
    path = folder.parent / f"{Path(name).stem}.zip"
    total = sum(file.stat().st_size for file in files)
    with progress.task(f"Packing {path.name}", total), zipfile.ZipFile(path, "w") as archive:
        for file in files:
            entry = zipfile.ZipInfo.from_file(file, file.relative_to(folder))
            with archive.open(entry, "w") as out:
                FileSource(file).copy_to(out)
            file.unlink()
    return path
