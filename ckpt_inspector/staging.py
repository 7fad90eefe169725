"""Files appear at their destination whole and together, or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from .core.errors import ExportError
from .core.folder import PARTIAL
from .core.text import listed
from .remote.publishing import published
from .remote.url import Location, Url


@dataclass
class Stage:
    """`folder` is where to write. The lists name files of the destination, and are filled when the block ends."""

    folder: Path
    replaced: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)

    @property
    def changes(self) -> list[str]:
        """The lists in sentences."""
        told = {
            "Replaced the existing {}.": self.replaced,
            "Removed {}, of the checkpoint that was replaced.": self.removed,
        }
        return [wording.format(listed(names, len(names))) for wording, names in told.items() if names]


def write_file(file: Location, data: bytes, *, overwrite: bool) -> None:
    """Write one file that is no checkpoint, such as a recipe or a table."""
    with staged(file.parent, [file.name], protected=(), overwrite=overwrite, among_others=True) as stage:
        (stage.folder / file.name).write_bytes(data)


@contextmanager
def staged(
    folder: Location,
    names: Sequence[str],
    *,
    protected: Sequence[Location],
    overwrite: bool,
    among_others: bool = False,
) -> Iterator[Stage]:
    """Give a scratch folder in which to write `names`, and move them into `folder` if the block succeeds.

    Unless `among_others`, the folder has to be new or empty.
    """
    if isinstance(folder, Url):
        urls = [url for url in protected if isinstance(url, Url)]
        place = published(folder, names, protected=urls, overwrite=overwrite, among_others=among_others)
    else:
        place = _on_disk(folder, names, [path for path in protected if isinstance(path, Path)], overwrite, among_others)
    with place as scratch:
        yield Stage(scratch)


@contextmanager
def _on_disk(
    folder: Path, names: Sequence[str], protected: Sequence[Path], overwrite: bool, among_others: bool
) -> Iterator[Path]:
    new_parents: list[Path] = []
    # An existing folder may be a mount point, or have a read-only parent, so it holds the scratch folder itself.
    scratch = None
    try:
        _refuse_to_clobber(folder, names, protected, overwrite, among_others)
        existed = folder.is_dir()
        new_parents = [parent for parent in folder.parents if not parent.exists()]
        scratch = (folder if existed else folder.parent) / f"{PARTIAL}{uuid.uuid4().hex[:12]}"
        stage, ready = scratch / "stage", scratch / "ready"
        stage.mkdir(parents=True)
        yield stage
        if existed:
            _move(stage, folder, names, scratch / "replaced")
        else:
            _move(stage, ready, names, scratch / "replaced")
            ready.rename(folder)
        new_parents = []
    except OSError as error:
        cause = error.strerror or str(error)
        raise ExportError(f"{folder}: the export failed ({cause}), and nothing was left there.") from error
    finally:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
        for parent in new_parents:
            with suppress(OSError):
                parent.rmdir()


def _refuse_to_clobber(
    folder: Path, names: Sequence[str], protected: Sequence[Path], overwrite: bool, among_others: bool
) -> None:
    for path in (folder, *(folder / name for name in names)):
        if path.exists() and any(source.exists() and path.samefile(source) for source in protected):
            raise ExportError(f"{path}: this is the source, which is never written to. Export to another folder.")
    if folder.exists() and not folder.is_dir():
        raise ExportError(f"{folder}: this is a file. Export to a new or empty folder.")
    if (
        not (overwrite or among_others)
        and folder.exists()
        and any(not p.name.startswith(PARTIAL) for p in folder.iterdir())
    ):
        raise ExportError(
            f"{folder}: the folder is not empty. Export to a new or empty one, or allow overwriting (overwrite=True)."
        )
    for name in names:
        if (folder / name).is_dir():
            raise ExportError(f"{folder / name}: a folder is in the way of this file. Export to another folder.")
        if not overwrite and os.path.lexists(folder / name):
            raise ExportError(f"{folder / name}: the file exists. Choose another name, or pass overwrite=True.")


def _move(stage: Path, folder: Path, names: Sequence[str], backups: Path) -> None:
    """Move files one by one; if any move fails, put everything back.

    The first file opens the others, so it leaves first and comes last: even a kill mixes no old files with new.
    """
    steps = [(folder / name, backups / name) for name in names if os.path.lexists(folder / name)]
    steps += [(stage / name, folder / name) for name in reversed(names)]
    moves: list[tuple[Path, Path]] = []
    try:
        for old, new in steps:
            new.parent.mkdir(parents=True, exist_ok=True)
            moves.append((old, new))
            old.rename(new)
    except BaseException:
        for old, new in reversed(moves):
            if not old.exists():
                new.rename(old)
        raise
