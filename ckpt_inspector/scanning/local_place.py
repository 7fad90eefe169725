"""A place on a disk."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ..checkpoint import Checkpoint
from ..core.errors import ExportError
from ..core.folder import PARTIAL, Folder, LocalFolder
from ..core.source import FileSource
from ..exporting.export import ExportReport
from .places import Place


@dataclass(frozen=True)
class LocalPlace(Place):
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> Place:
        return LocalPlace(self.path / name)

    @property
    def location(self) -> Path:
        return self.path

    @property
    def parent(self) -> Place:
        return LocalPlace(self.path.parent)

    @property
    def steps(self) -> tuple[str, ...]:
        return (*filter(None, [self.path.drive.strip(":\\")]), *self.path.parts[1:])

    @property
    def identity(self) -> str:
        return os.path.realpath(self.path)

    @property
    def is_link(self) -> bool:
        return os.path.islink(self.path)  # noqa: PTH114, which raises where access is denied

    def folder(self, will_list: bool = True) -> Folder:
        return LocalFolder(self.path)

    def is_folder(self) -> bool:
        return os.path.isdir(self.path)  # noqa: PTH112

    def size(self) -> int | None:
        with suppress(OSError):
            return self.path.stat().st_size if self.path.is_file() else None
        return None

    def read(self) -> bytes:
        return FileSource(self.path).read()

    def write(self, data: bytes) -> None:
        # Not by `staging`, which lists the folder each time, and this one has a file for every checkpoint.
        partial = self.path.with_name(f"{self.path.name}.new")
        with self._writing():
            with partial.open("wb") as out:
                out.write(data)
                out.flush()
                os.fsync(out.fileno())
            partial.replace(self.path)

    @contextmanager
    def locked(self) -> Iterator[bool]:
        with ExitStack() as stack:
            with self._writing():
                self.path.mkdir(parents=True, exist_ok=True)
                lock = FileLock(self.path / "lock", timeout=0)
                with suppress(Timeout):
                    stack.enter_context(lock)
            yield lock.is_locked

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ExportError(f"{self}: it cannot be written ({error.strerror}). Choose another place.") from error

    def require_writable(self) -> None:
        nearest = next(parent for parent in self.path.parents if os.access(parent, os.F_OK))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise ExportError(f"{self}: {nearest} is no folder that can be written to. Choose another place.")

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def receive(self, checkpoint: Checkpoint) -> ExportReport:
        # Made first, since other workers write here too, and a folder's name may end like a file's.
        self.path.mkdir(parents=True, exist_ok=True)
        return checkpoint.export(self.path, overwrite=True)

    def folders_with_scratch(self) -> Iterable[Place]:
        return [
            LocalPlace(Path(folder))
            for folder, subfolders, names in os.walk(self.path)
            if any(name.startswith(PARTIAL) for name in (*subfolders, *names))
        ]
