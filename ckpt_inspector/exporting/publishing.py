"""The last step of an export, and the one overwrite policy for everything that is written, on disks and in stores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..core.contents import Output
from ..core.errors import ExportError
from ..core.folder import Folder, LocalFolder
from ..core.text import listed
from ..loading import file_names
from ..loading.identifying import identify
from ..models.contents import FolderContents
from ..storage.place import Place
from ..storage.resolving import Given, place_of
from .model_folders import kept_files, refuse_another_model
from .overwriting import Overwriting
from .writing import write_outputs


@dataclass
class Stage:
    """`folder` is where to write. The lists name files of the destination, and are filled when the block ends."""

    folder: Path
    replaced: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def changes(self) -> list[str]:
        """The lists in sentences."""
        told = {
            "Replaced the existing {}.": self.replaced,
            "Removed {}, of the checkpoint that was replaced.": self.removed,
        }
        return [wording.format(listed(names, len(names))) for wording, names in told.items() if names] + self.remarks


@dataclass(frozen=True)
class Destination:
    """The files `names` in `folder`. The first is the entry: `load()` of it must find the others."""

    folder: Place
    names: Sequence[str]
    overwrite: bool
    sources: Sequence[Given] = ()  # never written to
    beside_source: Callable[[str], bool] = lambda name: True  # whether the source's folder has a file of this name
    model_folder: FolderContents | None = None  # what the files make up, if they are a model's folder
    is_one_file: bool = False  # the user named the file, so its folder need not be new or empty
    is_note: bool = False  # no checkpoint, but a recipe, a table or a page
    is_vetted: bool = False  # the caller knows that no other file there matters, so the folder is not listed

    @classmethod
    def of_note(cls, file: Place, overwrite: bool, sources: Sequence[Given] = ()) -> "Destination":
        """One file that is no checkpoint, and so never replaces a checkpoint's file."""
        if not file.name:
            raise ExportError(f"{file}: this is a folder. Name the file itself.")
        return cls(file.parent, [file.name], overwrite, sources, is_one_file=True, is_note=True)

    @contextmanager
    def staged(self) -> Iterator[Stage]:
        """Give a scratch folder in which to write the files, and publish them if the block succeeds."""
        folder = self.folder
        with folder.writing():
            self.require_free()  # refuse now, and not after a long export
            if not (self.is_vetted or (self.is_note and folder.is_remote)):  # where a listing may take long
                folder.clear_leftovers()
            with folder.stage() as scratch:
                yield (stage := Stage(scratch))
                folder.publish(scratch, self.names, lambda: self._decide(stage), self._is_exclusive)

    def require_free(self) -> list[str]:
        """The names that exist already. Raises unless they may be replaced."""
        folder, is_source = self.folder, self._source_test()
        for name in ("", *self.names):
            if is_source(name):
                path = folder / name if name else folder
                raise ExportError(f"{path}: this is the source, which is never written to. Export to another folder.")
        if folder.kind() == "file":
            raise ExportError(f"{folder}: this is a file. Export to a new or empty folder.")
        if self._is_exclusive and folder.holds_files():
            raise ExportError(
                f"{folder}: the folder is not empty. Export to a new or empty one, or pass overwrite=True."
            )
        found = {name: kind for name in self.names if (kind := (folder / name).kind())}
        for name, kind in found.items():
            file = folder / name
            if kind == "folder":
                raise ExportError(f"{file}: a folder is in the way of this file. Choose another name.")
            if self.is_note and _may_be_of_a_checkpoint(folder.folder(will_list=False), name):
                raise ExportError(f"{file}: this may be a checkpoint's file, so it is kept. Choose another name.")
            if not self.overwrite:
                raise ExportError(f"{file}: the file exists. Choose another name, or pass overwrite=True.")
        return list(found)

    @property
    def _is_exclusive(self) -> bool:
        return not (self.overwrite or self.is_one_file)

    def _source_test(self) -> Callable[[str], bool]:
        return self.folder.file_test(map(place_of, self.sources))

    def _decide(self, stage: Stage) -> tuple[list[str], list[str]]:
        """The destination may have changed while the files were written, so all is asked again."""
        stage.replaced = self.require_free()
        if not (self.is_note or self.is_vetted):
            old, new, is_source = self.folder.folder(), LocalFolder(stage.folder), self._source_test()
            each = (Overwriting.of(old, new, names, self.is_one_file) for names in self._checkpoints())
            stage.removed = [name for overwriting in each for name in overwriting.stale(is_source, self.beside_source)]
            if self.model_folder and not self._is_exclusive:
                refuse_another_model(self.model_folder, old, self.names)
                stage.remarks = kept_files(self.model_folder, old, {*self.names, *stage.removed})
        if stage.removed and not self.overwrite:
            raise ExportError(
                f"{self.folder / self.names[0]}: this takes the place of {listed(stage.removed)}. Choose another name, "
                "or pass overwrite=True."
            )
        return stage.replaced, stage.removed

    def _checkpoints(self) -> list[Sequence[str]]:
        """The files of each, with its entry first. A pipeline has one in each component."""
        if not (self.model_folder and self.model_folder.index_name):
            return [self.names]
        models = self.model_folder.models
        return list(filter(None, ([name for name in self.names if name.startswith(m.prefix)] for m in models)))


def write_file(file: Given, data: bytes, *, overwrite: bool) -> None:
    """Write one file that is no checkpoint, such as a recipe or a table."""
    place = place_of(file)
    with Destination.of_note(place, overwrite).staged() as stage:
        write_outputs(stage.folder, [Output.of_bytes(place.name, data)])


def _may_be_of_a_checkpoint(folder: Folder, name: str) -> bool:
    """Bare values, such as ONNX's external data, have no mark, so any binary file but a table counts."""
    if file_names.confidence(name):
        return True
    head = folder.open(name).head(1 << 16)
    return not head.startswith(b"PAR1") and (b"\0" in head or identify(folder, name) is not None or not _is_text(head))


def _is_text(head: bytes) -> bool:
    return "\ufffd" not in head.decode(errors="replace")[:-1]  # the last character may be cut
