"""An export as one file in a temporary folder, ready to be downloaded."""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ...core import progress
from ...core.errors import ExportError
from ...core.source import FileSource
from ...core.text import format_bytes
from ...exporting.export import ExportReport
from .choices import proposed_name
from .request import ExportRequest


@dataclass(frozen=True)
class Parcel:
    """`file` lies in `scratch`. The report names the files as the user gets them."""

    scratch: TemporaryDirectory[str]
    file: Path
    size: int
    report: ExportReport


def packed(request: ExportRequest, limit: int) -> Parcel:
    checkpoint = request.checkpoint
    _check_size(checkpoint.name, sum(tensor.nbytes or 0 for tensor in checkpoint.tensors.values()), limit)
    stem, suffix = proposed_name(checkpoint, request.format)
    scratch = TemporaryDirectory(prefix="ckpt-download-")
    try:
        folder = Path(scratch.name, "export")
        report = request.write(folder / f"{stem}{suffix}" if suffix else folder)
        files = [Path(file) for file in report.files]
        file = files[0] if len(files) == 1 else _zipped(folder, files, folder.with_name(f"{stem}.zip"))
        _check_size(checkpoint.name, size := file.stat().st_size, limit)
    except BaseException:
        scratch.cleanup()
        raise
    return Parcel(scratch, file, size, replace(report, files=[path.relative_to(folder) for path in files]))


def _check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise ExportError(
            f"{name}: the export takes {format_bytes(size)}, and a download from here can take "
            f"{format_bytes(limit)}. Click Export, and download the files from Jupyter's file browser."
        )


def _zipped(folder: Path, files: list[Path], path: Path) -> Path:
    """Stored, not deflated: weights hardly compress."""
    total = sum(file.stat().st_size for file in files)
    with progress.task(f"Packing {path.name}", total), zipfile.ZipFile(path, "w") as archive:
        for file in files:
            entry = zipfile.ZipInfo.from_file(file, file.relative_to(folder))
            with archive.open(entry, "w") as out:
                FileSource(file).copy_to(out)
            file.unlink()
    return path
