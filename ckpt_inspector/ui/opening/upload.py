"""Upload as a custom view. A Jupyter server drops a message of over 10 MiB, so files come in smaller pieces."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...workspace.uploads import Upload, Uploads
from ..custom_view import CustomView, script

PIECE_BYTES = 4 << 20


class UploadButton(CustomView):
    """It asks for one piece at a time, so the kernel never holds more. `act` runs a step, and shows its error."""

    _esm = script(__file__, "upload.js")

    def __init__(
        self, uploads: Uploads, act: Callable[[Callable[[], object]], object], on_done: Callable[[list[Path]], object]
    ) -> None:
        super().__init__()
        self._uploads, self._on_done = uploads, on_done
        self._upload: Upload | None = None
        self._transfer: object = None
        self.on_msg(lambda _widget, message, buffers: act(lambda: self._receive(message, buffers)))

    def _receive(self, message: dict[str, Any], buffers: Sequence[memoryview]) -> None:
        try:
            match message:
                case {"kind": "begin", "transfer": transfer, "files": files}:
                    self._end()
                    self._transfer = transfer
                    self._upload = self._uploads.begin([(name, size) for name, size in files])
                    self._go_on(self._upload)
                case {"kind": "piece", "transfer": self._transfer} if self._upload:
                    self._upload.write(buffers[0] if buffers else b"")
                    self._go_on(self._upload)
                case {"kind": "cancel", "transfer": self._transfer}:
                    self._end()
        except BaseException:
            self._end()
            raise

    def _go_on(self, upload: Upload) -> None:
        if wanted := upload.wanted:
            self.send({"kind": "next", "transfer": self._transfer, "from": wanted, "bytes": PIECE_BYTES})
            return
        paths, self._upload = self._uploads.finish(upload), None
        self._end()
        self._on_done(paths)

    def _end(self) -> None:
        """What has come of an unfinished upload is deleted."""
        if self._upload:
            self._upload.discard()
        if self._transfer is not None:
            self.send({"kind": "end", "transfer": self._transfer})
        self._upload = self._transfer = None
