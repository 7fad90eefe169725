"""The one overwrite policy, for disks and stores. Files appear whole and together, or not at all."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..core.contents import Output
from ..core.errors import ExportError
from ..core.folder import Folder, LocalFolder
from ..core.text import listed
from ..loading import file_names
from ..loading.identifying import identify
from ..storage.moving import Disk
from ..storage.publishing import Bucket
from ..storage.url import Location, Url
from .overwriting import Overwriting
from .writing import write_outputs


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
    with staged_file(file, overwrite=overwrite) as stage:
        write_outputs(stage.folder, [Output.of_bytes(file.name, data)])


def staged_file(
    file: Location, *, overwrite: bool, protected: Sequence[Location] = ()
) -> AbstractContextManager[Stage]:
    """As `staged`, for one file that is no checkpoint, and so never replaces a checkpoint's file."""
    if not file.name:
        raise ExportError(f"{file}: this is a folder. Name the file itself.")
    return staged(file.parent, [file.name], protected=protected, overwrite=overwrite, among_others=True, is_note=True)


def clear_leftovers(folder: Location) -> None:
    """Remove the scratch folders of killed exports, and leave those of running ones."""
    _place(folder, ()).clear_leftovers()


@contextmanager
def staged(
    folder: Location,
    names: Sequence[str],
    *,
    protected: Sequence[Location],
    overwrite: bool,
    among_others: bool = False,
    is_note: bool = False,
    beside_source: Callable[[str], bool] = lambda name: True,
) -> Iterator[Stage]:
    """Give a scratch folder in which to write `names`, and move them into `folder` if the block succeeds.

    The first name opens the others. Unless `among_others` or `overwrite`, the folder has to be new or empty.
    `protected` are the source's files, and `beside_source` says whether its folder has a file of some name.
    """
    place = _place(folder, protected)

    def decide() -> tuple[list[str], list[str]]:
        """Asked when no other export can come between, since the destination may have changed meanwhile."""
        stage.replaced = _replaced(place, names, overwrite, among_others, is_note)
        if not is_note:
            overwriting = Overwriting.of(place.contents(), LocalFolder(stage.folder), names, among_others)
            stage.removed = overwriting.stale(place.is_source, beside_source)
        if stage.removed and not overwrite:
            raise ExportError(
                f"{folder / names[0]}: this takes the place of {listed(stage.removed)}. Choose another name, or pass "
                "overwrite=True."
            )
        return stage.replaced, stage.removed

    with place.failures():
        _replaced(place, names, overwrite, among_others, is_note)  # refuse now, and not after a long export
        if isinstance(place, Bucket) and not is_note:  # a disk does it when it makes the scratch folder
            place.clear_leftovers()
        with place.scratch() as scratch:
            yield (stage := Stage(scratch))
            place.publish(scratch, names, decide, is_exclusive=not (overwrite or among_others))


def _place(folder: Location, protected: Sequence[Location]) -> Disk | Bucket:
    return Bucket(folder, protected) if isinstance(folder, Url) else Disk(folder, protected)


def _replaced(
    place: Disk | Bucket, names: Sequence[str], overwrite: bool, among_others: bool, is_note: bool
) -> list[str]:
    """The names that exist already. Raises unless they may be replaced."""
    folder = place.location
    for name in ("", *names):
        if place.is_source(name):
            path = folder / name if name else folder
            raise ExportError(f"{path}: this is the source, which is never written to. Export to another folder.")
    if place.kind("") == "file":
        raise ExportError(f"{folder}: this is a file. Export to a new or empty folder.")
    if not (overwrite or among_others) and place.holds_files():
        raise ExportError(f"{folder}: the folder is not empty. Export to a new or empty one, or pass overwrite=True.")
    found = {name: kind for name in names if (kind := place.kind(name))}
    for name, kind in found.items():
        if kind == "folder":
            raise ExportError(f"{folder / name}: a folder is in the way of this file. Choose another name.")
        if is_note and _may_be_of_a_checkpoint(place.contents(will_list=False), name):
            raise ExportError(f"{folder / name}: this may be a checkpoint's file, so it is kept. Choose another name.")
        if not overwrite:
            raise ExportError(f"{folder / name}: the file exists. Choose another name, or pass overwrite=True.")
    return list(found)


def _may_be_of_a_checkpoint(folder: Folder, name: str) -> bool:
    """Bare values, such as ONNX's external data, have no mark, so any binary file but a table counts."""
    if file_names.confidence(name):
        return True
    head = folder.open(name).head(1 << 16)
    return not head.startswith(b"PAR1") and (b"\0" in head or identify(folder, name) is not None or not _is_text(head))


def _is_text(head: bytes) -> bool:
    return "\ufffd" not in head.decode(errors="replace")[:-1]  # the last character may be cut
