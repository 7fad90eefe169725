"""An invisible custom view. Its answer proves that custom views load, and it carries downloads piece by piece."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from .custom_view import CustomView, script

CHUNK_BYTES = 4 << 20


class Bridge(CustomView):
    _esm = script(__file__, "bridge.js")

    def __init__(self, on_ready: Callable[[], object]) -> None:
        super().__init__()
        self.is_ready = False
        self._on_ready = on_ready
        self._transfer = 0
        self._file: Path | None = None
        self._on_sent: Callable[[int], object] = lambda _count: None
        self.on_msg(self._receive)

    def send_file(self, file: Path, on_sent: Callable[[int], object]) -> None:
        """Have the browser save a file. `on_sent` gets the bytes that have arrived so far, or -1 if it went missing."""
        self._transfer += 1
        self._file, self._on_sent = file, on_sent
        self.send({"kind": "offer", "transfer": self._transfer, "name": file.name})

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        match message:
            case {"kind": "ready"}:
                self.is_ready = True
                self._on_ready()
            case {"kind": "read", "transfer": self._transfer, "offset": int(offset)} if self._file:
                self._send_chunk(self._file, offset)

    def _send_chunk(self, file: Path, offset: int) -> None:
        try:
            with file.open("rb") as stream:
                stream.seek(offset)
                chunk = stream.read(CHUNK_BYTES)
        except OSError:
            self._file, offset = None, -1
        else:
            self.send({"kind": "chunk", "transfer": self._transfer, "offset": offset}, [chunk])
            self._file = file if chunk else None
        self._on_sent(offset)
