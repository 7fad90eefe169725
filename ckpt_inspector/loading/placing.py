"""From a path or a URL to a folder, and a name in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.folder import Folder, LocalFolder
from ..storage.folder import RemoteFolder
from ..storage.place import Place
from ..storage.remote import RemotePlace
from ..storage.store import Entry, RefusedError
from ..wire.archive import Archive, open_archive
from . import file_names, model_folders
from .identifying import ask_for_companions


class Spot(NamedTuple):
    """A file or a prefix in `folder` or, with no `name`, all of it. `archive` is the one that `folder` lies in."""

    folder: Folder
    name: str = ""
    archive: Archive | None = None


def spot_of(place: Place) -> Spot:
    return _in_store(place) if isinstance(place, RemotePlace) else _on_disk(Path(place.location))


def _on_disk(path: Path) -> Spot:
    if path.is_dir():
        return Spot(LocalFolder(path))
    outer = next((parent for parent in path.parents if parent.exists()), path.parent)
    if outer.is_file() and (archive := open_archive(LocalFolder(outer.parent).open(outer.name))):
        return _in_archive(archive, path.relative_to(outer).parts)
    return Spot(LocalFolder(path.parent), path.name)


def _in_store(place: RemotePlace) -> Spot:
    url = place.url
    around = RemoteFolder(place.store(), url.parent)
    if not url.name or url.endswith("/"):
        return Spot(_with_usual_names(around.enter(url.name)))
    answer = around.ask(url.name)
    if isinstance(answer, Entry):
        return Spot(_with_usual_names(around.enter(url.name))) if answer.is_folder else Spot(around, url.name)
    folder, inside = around, [url.name]
    while outer := folder.outer():
        folder, name = outer
        is_file = (
            file_names.ARCHIVE.search(name) and isinstance(entry := folder.ask(name), Entry) and not entry.is_folder
        )
        if is_file and (archive := open_archive(folder.open(name))):
            return _in_archive(archive, inside)
        inside.insert(0, name)
    if around.is_listed:
        return Spot(around, url.name)
    # With no listing, only asking tells a prefix from a folder, and either from a mistake.
    around.look_for(url.name + ending for ending in file_names.endings("weights", "graph", "index"))
    if names := around.names():
        return Spot(around, names[0])
    if not isinstance(answer, RefusedError) and (inner := _with_usual_names(around.enter(url.name))).names():
        return Spot(inner)
    raise answer


def _with_usual_names(folder: RemoteFolder) -> RemoteFolder:
    if not folder.is_listed:
        folder.look_for([*file_names.USUAL_NAMES, *model_folders.CONFIGS])
        if not folder.names() and isinstance(refusal := folder.ask(file_names.USUAL_NAMES[0]), RefusedError):
            raise RefusedError(folder.path(), refusal.cause)
        for name in folder.names():
            ask_for_companions(folder, name)
    return folder


def _in_archive(archive: Archive, path: Sequence[str]) -> Spot:
    """`model.tar.gz/best` picks one of several checkpoints in an archive."""
    *subfolders, name = path
    folder = archive.folder.enter("/".join(subfolders)) if subfolders else archive.folder
    return Spot(folder.enter(name), "", archive) if name in folder.subfolders() else Spot(folder, name, archive)
