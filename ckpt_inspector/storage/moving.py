"""A folder on a disk as the destination of an export: scratch space, locks and renaming."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from ..core.errors import ExportError
from ..core.folder import PARTIAL, Folder, LocalFolder
from ..core.scratch import clear_dead_scratch, locked, scratch_in
from .url import Location


class Disk:
    """Names are relative to `location`, and the empty one is the folder itself."""

    def __init__(self, location: Path, protected: Sequence[Location]) -> None:
        self.location = location
        self._sources = {_identity(path) for path in protected if isinstance(path, Path)} - {None}

    def kind(self, name: str) -> Literal["file", "folder"] | None:
        path = self.location / name
        return "folder" if path.is_dir() else "file" if os.path.lexists(path) else None

    def is_source(self, name: str) -> bool:
        return _identity(self.location / name) in self._sources

    def holds_files(self) -> bool:
        return self.location.is_dir() and any(not path.name.startswith(PARTIAL) for path in self.location.iterdir())

    def contents(self, will_list: bool = True) -> Folder:
        return LocalFolder(self.location)

    def clear_leftovers(self) -> None:
        clear_dead_scratch(self.location)

    @contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or str(error)
            raise ExportError(f"{self.location}: the export failed ({cause}), and nothing was left there.") from error

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        # An existing folder may be a mount point, or have a read-only parent, so it holds the scratch folder itself.
        home = self.location if self.location.is_dir() else self.location.parent
        new_parents = [parent for parent in self.location.parents if not parent.exists()]
        try:
            home.mkdir(parents=True, exist_ok=True)
            with scratch_in(home) as scratch:
                (scratch / "stage").mkdir()
                yield scratch / "stage"
        finally:
            _remove_if_empty(new_parents)

    def publish(
        self, stage: Path, names: Sequence[str], decide: Callable[[], tuple[list[str], list[str]]], is_exclusive: bool
    ) -> None:
        folder, backups = self.location, stage.with_name("replaced")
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


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
