"""A place on a disk."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from ..core.errors import ExportError
from ..core.folder import PARTIAL, Folder, LocalFolder
from ..core.scratch import clear_dead_scratch, locked, scratch_in
from .place import Decide, Place


@dataclass(frozen=True)
class LocalPlace(Place):
    """It asks `os.path`, whose functions give False where those of `Path` raise, as when access is denied."""

    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> Place:
        return LocalPlace(self.path / name)

    @property
    def parent(self) -> Place:
        return LocalPlace(self.path.parent)

    @property
    def location(self) -> Path:
        return self.path

    @property
    def steps(self) -> tuple[str, ...]:
        return (*filter(None, [self.path.drive.strip(":\\")]), *self.path.parts[1:])

    def normalised(self) -> Place:
        return LocalPlace(self.path.resolve()) if ".." in self.path.parts else self

    @property
    def identity(self) -> str:
        return os.path.realpath(self.path)

    @property
    def is_link(self) -> bool:
        return os.path.islink(self.path)  # noqa: PTH114

    def kind(self) -> Literal["file", "folder"] | None:
        return "folder" if self.names_a_folder() else "file" if os.path.lexists(self.path) else None

    def size(self) -> int | None:
        with suppress(OSError):
            return self.path.stat().st_size if self.path.is_file() else None
        return None

    def names_a_folder(self) -> bool:
        return os.path.isdir(self.path)  # noqa: PTH112

    def folder(self, will_list: bool = True) -> Folder:
        return LocalFolder(self.path)

    def holds_files(self) -> bool:
        return self.path.is_dir() and any(not path.name.startswith(PARTIAL) for path in self.path.iterdir())

    def file_test(self, files: Iterable[Place]) -> Callable[[str], bool]:
        inodes = {_inode(file.path) for file in files if isinstance(file, LocalPlace)} - {None}
        return lambda name: _inode(self.path / name) in inodes

    def require_writable(self) -> None:
        nearest = next(parent for parent in self.path.parents if os.access(parent, os.F_OK))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise ExportError(f"{self}: {nearest} is no folder that can be written to. Choose another place.")

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or str(error)
            raise ExportError(f"{self}: the export failed ({cause}), and nothing was left there.") from error

    @property
    def _scratch_home(self) -> Path:
        """An existing folder may be a mount point, or have a read-only parent, so it holds its scratch folder."""
        return self.path if self.path.is_dir() else self.path.parent

    @contextmanager
    def stage(self) -> Iterator[Path]:
        home = self._scratch_home
        new_parents = [parent for parent in self.path.parents if not parent.exists()]
        try:
            home.mkdir(parents=True, exist_ok=True)
            with scratch_in(home) as scratch:
                (scratch / "stage").mkdir()
                yield scratch / "stage"
        finally:
            _remove_if_empty(new_parents)

    def publish(self, stage: Path, names: Sequence[str], decide: Decide, is_exclusive: bool = False) -> None:
        folder, backups = self.path, stage.with_name("replaced")
        if not folder.exists():  # then it appears whole
            _move([(stage / name, stage.with_name("ready") / name) for name in names])
            stage = stage.with_name("ready")
            try:
                stage.rename(folder)
                return
            except OSError:
                if not folder.exists():  # or else another export came first
                    raise
        with locked(folder / f"{PARTIAL}naming"):
            replaced, removed = decide()
            if len(names) == 1 and replaced and not removed:  # in one step, so that the name is never absent
                (stage / names[0]).replace(folder / names[0])
                return
            # The first file opens the others, so it leaves first and comes last: a kill mixes no old files with new.
            leaving = [(folder / name, backups / name) for name in (*replaced, *removed)]
            _move(leaving + [(stage / name, folder / name) for name in reversed(names)])
            _remove_if_empty([folder / parent for name in removed for parent in Path(name).parents[:-1]])

    def write(self, data: bytes) -> None:
        # Not by `publish`, whose scratch folder and two locks would slow a scan of small checkpoints.
        partial = self.path.with_name(f"{self.name}.new")
        with self._reporting_errors():
            with partial.open("wb") as out:
                out.write(data)
                out.flush()
                os.fsync(out.fileno())
            partial.replace(self.path)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ExportError(f"{self}: it cannot be written ({error.strerror}). Choose another place.") from error

    def make_folder(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[bool]:
        with ExitStack() as stack:
            with self._reporting_errors():
                self.make_folder()
                lock = FileLock(self.path / "lock", timeout=0)
                with suppress(Timeout):
                    stack.enter_context(lock)
            yield lock.is_locked

    def clear_leftovers(self) -> None:
        clear_dead_scratch(self._scratch_home)

    def folders_with_scratch(self) -> Iterable[Place]:
        return [
            LocalPlace(Path(folder))
            for folder, subfolders, names in os.walk(self.path)
            if any(name.startswith(PARTIAL) for name in (*subfolders, *names))
        ]


def _move(steps: Sequence[tuple[Path, Path]]) -> None:
    """Move files one by one; if any move fails, put everything back."""
    moves: list[tuple[Path, Path]] = []
    try:
        for old, new in steps:
            new.parent.mkdir(parents=True, exist_ok=True)
            moves.append((old, new))
            old.rename(new)
    except BaseException:
        for old, new in reversed(moves):
            if not os.path.lexists(old):
                new.rename(old)
        raise


def _remove_if_empty(folders: Sequence[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _inode(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
