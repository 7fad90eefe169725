"""Files that come from the browser, piece by piece, into temporary folders."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..checkpoint import Checkpoint, load
from ..core.errors import SeveralCheckpointsError, UnreadableError
from ..core.text import format_bytes, printable
from ..loading.file_names import confidence


class Upload:
    """Files that were chosen together. They are received in order, into a folder in which nothing looks for them."""

    def __init__(self, folder: Path, files: Sequence[tuple[str, int]]) -> None:
        self.folder = folder
        self.paths = [folder / _safe_name(name) for name, _ in files]
        self._sizes = [size for _, size in files]
        self._index = self._offset = 0
        for path in self.paths:
            with _storing(path.name):
                path.touch(exist_ok=False)
        self._skip_whole_files()

    @property
    def wanted(self) -> tuple[int, int] | None:
        """The number of a file, and the offset in it, at which the next piece starts. None once all have come."""
        return (self._index, self._offset) if self._index < len(self.paths) else None

    def write(self, piece: bytes | memoryview) -> None:
        path = self.paths[self._index]
        if not 0 < len(piece) <= self._sizes[self._index] - self._offset:
            raise UnreadableError(path.name, "the file changed during the upload. Upload it again.")
        with _storing(path.name), path.open("ab") as out:
            self._offset += out.write(piece)
        self._skip_whole_files()

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _skip_whole_files(self) -> None:
        while self._index < len(self.paths) and self._offset == self._sizes[self._index]:
            self._index, self._offset = self._index + 1, 0


class Uploads:
    """Uploads end up side by side, so that a graph finds the weights that came before it."""

    def __init__(self) -> None:
        self._home: tempfile.TemporaryDirectory[str] | None = None
        self._shelf: Path | None = None

    def begin(self, files: Sequence[tuple[str, int]]) -> Upload:
        """`files` are names and sizes."""
        with _storing(files[0][0]):
            self._home = self._home or tempfile.TemporaryDirectory(prefix="ckpt-upload-")
            folder = Path(tempfile.mkdtemp(prefix="", dir=self._home.name))
        size, free = sum(size for _, size in files), shutil.disk_usage(folder).free
        if size > free:
            cause = f"the upload takes {format_bytes(size)}, and the kernel's disk has {format_bytes(free)} free."
            raise UnreadableError(printable(files[0][0]), cause)
        return Upload(folder, files)

    def finish(self, upload: Upload) -> list[Path]:
        """A name that came before starts a new folder: its namesake may still be open, and is another model's."""
        if self._shelf is None or any((self._shelf / path.name).exists() for path in upload.paths):
            self._shelf = upload.folder
            return upload.paths
        moved = [path.rename(self._shelf / path.name) for path in upload.paths]
        upload.discard()
        return moved

    def store(self, files: Sequence[tuple[str, bytes | memoryview]]) -> list[Path]:
        """An upload that has come in one piece."""
        upload = self.begin([(name, len(content)) for name, content in files])
        for content in (content for _, content in files if len(content)):
            upload.write(content)
        return self.finish(upload)

    def holds(self, path: str | Path) -> bool:
        return self._home is not None and Path(path).is_relative_to(self._home.name)

    def close(self) -> None:
        if self._home:
            self._home.cleanup()
        self._home = self._shelf = None


def load_uploaded(paths: Sequence[Path]) -> Checkpoint:
    """The checkpoint among these files, though their folder may hold earlier uploads too."""
    if len(paths) > 1:
        try:
            checkpoint = load(paths[0].parent)
            if set(checkpoint.files) & set(paths):
                return checkpoint
        except SeveralCheckpointsError as error:
            error.choices = tuple(choice for choice in error.choices if Path(choice) in paths)
            if len(error.choices) > 1:
                raise
    return load(max(paths, key=lambda path: confidence(path.name)))


def _safe_name(name: str) -> str:
    """The name comes from the browser, so only its last part is used, and never a drive or a control character."""
    last = name.replace("\\", "/").rpartition("/")[2]
    return "".join(c if c.isprintable() and c != ":" else "_" for c in last).lstrip(".") or "upload"


@contextmanager
def _storing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnreadableError(printable(name), f"the upload cannot be stored ({error.strerror}).") from error
