"""An export as a download, for kernels whose disk the user cannot reach."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ...core.errors import ExportError
from ...core.text import format_bytes
from ...views import markup
from ...workspace.export.parcel import Parcel, packed
from ...workspace.export.request import ExportRequest
from ...workspace.worker import ONE_AT_A_TIME
from ..controls import prose

if TYPE_CHECKING:
    from ..bridge import Bridge

MAX_STREAMED_BYTES = 2 << 30  # the browser has to hold it
MAX_LINKED_BYTES = 32 << 20  # without custom views the file travels in one piece, inside a link


class Download:
    """`line` says how far the file has come, or is the link to it."""

    def __init__(self, bridge: "Bridge | None", on_error: Callable[[Exception], object]) -> None:
        self.line = prose()
        self._bridge = bridge
        self._on_error = on_error
        self._parcel: Parcel | None = None

    def packing(self, request: ExportRequest) -> Callable[[], Parcel]:
        """The work of making the file, for another thread."""
        self.forget()
        can_stream = self._bridge and self._bridge.is_ready
        return partial(packed, request, MAX_STREAMED_BYTES if can_stream else MAX_LINKED_BYTES)

    def send(self, parcel: Parcel) -> None:
        self._parcel, name = parcel, parcel.file.name
        if self._bridge and self._bridge.is_ready:
            self._bridge.send_file(parcel.file, partial(self._show_sent, parcel))
        else:
            label = f"Save {name} ({format_bytes(parcel.size)})"
            self.line.value = markup.download_link(name, parcel.file.read_bytes(), label)
            self.forget()

    def clear(self) -> None:
        """A file that is on its way goes on."""
        self.line.value = ""

    def forget(self) -> None:
        if self._parcel:
            self._parcel.scratch.cleanup()
            self._parcel = None

    def _show_sent(self, parcel: Parcel, sent: int) -> None:
        with ONE_AT_A_TIME:
            if parcel is not self._parcel:
                return
            name, size = parcel.file.name, format_bytes(parcel.size)
            if sent < 0:
                self.clear()
                self._on_error(ExportError(f"{name}: the temporary file went missing. Download it again."))
            elif sent < parcel.size:
                self.line.value = markup.muted(f"Sending {name}: {format_bytes(sent)} of {size}")
            else:
                self.line.value = markup.muted(f"Sent {name} ({size}) to your browser.")
                self.forget()
