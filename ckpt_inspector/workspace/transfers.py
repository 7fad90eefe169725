"""Files on their way from the browser, and to it."""

import zipfile
from pathlib import Path

from ..core import progress
from ..core.errors import UnreadableError
from ..core.text import printable

_COPY_BYTES = 1 << 20


def store_upload(folder: Path, name: str, content: bytes | memoryview) -> Path:
    """The name comes from the browser, so only its last part is used, and never a drive or a control character."""
    last = name.replace("\\", "/").rpartition("/")[2]
    path = folder / ("".join(c if c.isprintable() and c != ":" else "_" for c in last).lstrip(".") or "upload")
    try:
        with path.open("xb") as out:
            out.write(content)
    except OSError as error:
        raise UnreadableError(printable(name), f"the upload cannot be stored ({error.strerror}).") from error
    return path


def zipped(folder: Path, files: list[Path], name: str) -> Path:
    """Stored, not deflated: weights hardly compress."""
    path = folder.parent / f"{Path(name).stem}.zip"
    total = sum(file.stat().st_size for file in files)
    with progress.task(f"Packing {path.name}", total), zipfile.ZipFile(path, "w") as archive:
        for file in files:
            entry = zipfile.ZipInfo.from_file(file, file.relative_to(folder))
            with file.open("rb") as source, archive.open(entry, "w") as out:
                while chunk := source.read(_COPY_BYTES):
                    progress.advance(out.write(chunk))
            file.unlink()
    return path
