"""Writes the files of an export into its scratch folder."""

import io
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core import progress
from ..core.contents import Output
from ..core.errors import ExportError
from ..core.text import format_bytes, listed

_WRITE_BEHIND_BYTES = 16 << 20


class _WriteBehind(io.FileIO):
    """Has the disk work while we copy, so that the final sync is short and an interrupt is not kept waiting."""

    _unsent = 0

    def write(self, data: Any) -> int:
        count = super().write(data)
        self._unsent += count
        if self._unsent >= _WRITE_BEHIND_BYTES and hasattr(os, "posix_fadvise"):
            with suppress(OSError):  # it is only advice
                start = max(0, self.tell() - self._unsent)
                os.posix_fadvise(self.fileno(), start, self._unsent, os.POSIX_FADV_DONTNEED)
            self._unsent = 0
        return count


def write_outputs(folder: Path, outputs: Sequence[Output]) -> None:
    names, total = listed(output.name for output in outputs), sum(output.size for output in outputs)
    folder.mkdir(parents=True, exist_ok=True)
    _require_room(folder, total, names)
    with progress.task(f"Writing {names}", total):
        for output in outputs:
            path = folder / output.name
            path.parent.mkdir(parents=True, exist_ok=True)
            with io.BufferedWriter(_WriteBehind(path, "xb")) as out:
                output.write(out)
                out.flush()
                os.fsync(out.fileno())


def _require_room(folder: Path, needed: int, names: str) -> None:
    usage = shutil.disk_usage(folder)
    if usage.total and needed > usage.free:  # some mounted stores report no size at all
        disk = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.is_mount())
        raise ExportError(
            f"{names}: the export takes {format_bytes(needed)}, and the disk at {disk} has {format_bytes(usage.free)} "
            "free, so it was not written. Make room, or export to another disk."
        )
