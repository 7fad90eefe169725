"""From a path or a URL to the file that opens a checkpoint, identified by its content."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..core.errors import LimitError, SeveralCheckpointsError, UnreadableError, UnsupportedError
from ..core.folder import Folder, LocalFolder, is_clutter, loosely
from ..core.format import HEAD_BYTES, Candidate, Format
from ..core.source import Source
from ..core.text import listed, suggestion
from ..registry import FORMATS
from ..storage.folder import RemoteFolder, store_for
from ..storage.store import Entry, RefusedError
from ..storage.url import Location, Url
from ..wire.archive import Archive, open_archive
from ..wire.foreign import foreign
from ..wire.impostors import impostor
from ..wire.mangling import mangling
from . import file_names
from .origin import Origin
from .unwrapping import is_wrapped, unwrapping

_SEARCH_DEPTH = 3


def locate(place: Location) -> Origin:
    if isinstance(place, Path):
        return _on_disk(place)
    try:
        return _in_store(place)
    except SeveralCheckpointsError as error:
        error.choices = tuple(map(place.at, error.choices))
        raise


def _on_disk(path: Path) -> Origin:
    if path.is_dir():
        return _in_folder(LocalFolder(path), None)
    outer = next((parent for parent in path.parents if parent.exists()), path.parent)
    if outer.is_file() and (archive := open_archive(LocalFolder(outer.parent).open(outer.name))):
        return _in_archive(archive, path.relative_to(outer).parts)
    return by_name(LocalFolder(path.parent), path.name, None)


def _in_store(url: Url) -> Origin:
    around = RemoteFolder(store_for(url), url.parent)
    if not url.name or url.endswith("/"):
        return _in_folder(_with_usual_names(around.enter(url.name)), None)
    answer = around.ask(url.name)
    if isinstance(answer, Entry):
        inner = around.enter(url.name)
        return _in_folder(_with_usual_names(inner), None) if answer.is_folder else by_name(around, url.name, None)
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
        return _by_prefix(around, url.name, None)
    # With no listing, only asking tells a prefix from a folder, and either from a mistake.
    around.look_for(url.name + ending for ending in file_names.PREFIX_ENDINGS)
    if names := around.names():
        return by_name(around, names[0], None)
    if not isinstance(answer, RefusedError) and (inner := _with_usual_names(around.enter(url.name))).names():
        return _in_folder(inner, None)
    raise answer


def _with_usual_names(folder: RemoteFolder) -> RemoteFolder:
    if not folder.is_listed:
        folder.look_for(file_names.USUAL_NAMES)
        if not folder.names() and isinstance(refusal := folder.ask(file_names.USUAL_NAMES[0]), RefusedError):
            raise RefusedError(folder.path(), refusal.cause)
        for name in folder.names():
            look_around(folder, name)
    return folder


def _in_archive(archive: Archive, path: Sequence[str]) -> Origin:
    """`model.tar.gz/best` picks one of several checkpoints in an archive."""
    *subfolders, name = path
    folder = archive.folder.enter("/".join(subfolders)) if subfolders else archive.folder
    if name in folder.subfolders():
        return _in_folder(folder.enter(name), archive)
    return by_name(folder, name, archive)


def look_around(folder: Folder, name: str) -> None:
    """Where there is no listing, ask for the companions of a file by their usual names."""
    if not folder.is_listed and (format := identify(folder, name)):
        format.look_around(folder, name)


def near(folder: Folder, name: str) -> list[str]:
    """The files that may belong with a name. In a store, where each costs a request, those that start alike."""
    names = folder.names()
    if not folder.is_remote or len(names) <= file_names.FEW:
        return names
    return [other for other in names if other.startswith(file_names.stem(name))]


def _likely(folder: Folder, names: list[str], prefix: str = "") -> list[str]:
    """The files to identify: on a disk all, and in a store those that could be the last of their run, or `prefix`."""
    if not folder.is_remote:
        return names
    named = [name for name in names if prefix and re.match(rf"{re.escape(prefix)}(\.|$)", name)]
    return sorted({*named, *file_names.shortlist(names)})


def by_name(folder: Folder, name: str, archive: Archive | None) -> Origin:
    if name not in folder.names():
        return _by_prefix(folder, name, archive)
    source = folder.open(name)
    if format := identify(folder, name):
        look_around(folder, name)
        return Origin(format, folder, name, archive)
    if is_wrapped(folder, name):
        return by_name(*unwrapping(folder, name), archive)
    if archive is None and (packed := _sound_archive(source)):
        return _in_folder(packed.folder, packed)
    # An unreadable member of a checkpoint that is otherwise readable: show the rest, and the damage.
    for format, candidate in candidates(folder, _likely(folder, near(folder, name), name.partition(".")[0])):
        if loosely(name) in map(loosely, candidate.members):
            return Origin(format, folder, candidate.entry, archive)
    formats = listed((format.title for format in FORMATS), len(FORMATS))
    wrapped = f"inside its {folder.wrapper(name)}, " if folder.wrapper(name) else ""
    cause = f"this is not a checkpoint that ckpt_inspector reads ({formats}). It starts with {source.head(16)!r}."
    raise impostor(source) or mangling(source) or foreign(source) or UnsupportedError(source.name, wrapped + cause)


def _sound_archive(source: Source) -> Archive | None:
    try:
        archive = open_archive(source)
    except LimitError:
        raise
    except UnreadableError as error:
        raise mangling(source) or error from None
    if archive and archive.damage and (mangled := mangling(source)):
        raise mangled
    return archive


def _by_prefix(folder: Folder, prefix: str, archive: Archive | None) -> Origin:
    names = folder.names()
    nearby = candidates(folder, _likely(folder, near(folder, prefix), prefix))
    found = [(format, c) for format, c in nearby if prefix in (c.prefix, c.series)]
    if found:
        format, candidate = max(reversed(found), key=lambda pair: pair[1].prefix == prefix)
        return Origin(format, folder, candidate.entry, archive)
    if origin := _unrecognised(
        folder, [name for name in names if name.startswith((f"{prefix}.", f"{prefix}-"))], archive
    ):
        return origin
    raise UnreadableError(
        folder.path(prefix), f"there is no such file, folder or checkpoint prefix. {_hint(folder, prefix)}"
    )


def _hint(folder: Folder, name: str) -> str:
    """For the first part of a path that is not there."""
    while not (known := folder.names() + folder.subfolders()) and (outer := folder.outer()):
        folder, name = outer
    hint = "" if name in known else suggestion(name, known)
    return hint if hint.startswith("Did") else "Check the path."


def _in_folder(top: Folder, archive: Archive | None) -> Origin:
    """The one checkpoint in a folder, or at the shallowest level below it that has any."""
    level, searched = [top], list[Folder]()
    for _ in range(_SEARCH_DEPTH):
        found = [(folder, *pair) for folder in level for pair in candidates(folder, _likely(folder, folder.names()))]
        only_data = all(candidate.may_be_data for _, _, candidate in found)
        latest = {
            (folder.path(), format.name, candidate.series): Origin(format, folder, candidate.entry, archive)
            for folder, format, candidate in found
            if only_data or not candidate.may_be_data
        }
        if len(latest) == 1:
            return next(iter(latest.values()))
        if latest:
            choices = tuple(origin.path for origin in latest.values())
            names = listed((os.path.relpath(choice, top.path()) for choice in choices), 12)
            raise SeveralCheckpointsError(f"{top.path()}: there are several checkpoints. Open one of {names}.", choices)
        searched += level
        level = [folder.enter(name) for folder in level for name in folder.subfolders() if not is_clutter(name)]
    if archive and archive.damage:
        raise archive.damage[0]
    if origin := _unrecognised(top, [name for name in top.names() if not is_clutter(name)], archive):
        return origin
    _refuse_what_is_foreign(searched)
    if not top.is_listed:
        raise UnreadableError(top.path(), "the server does not list this folder. Give the URL of one of its files.")
    holds = f"It holds {listed(top.names() + top.subfolders(), 6) or 'nothing'}."
    raise UnreadableError(top.path(), f"no checkpoint was found in it. {holds}")


def _refuse_what_is_foreign(folders: Sequence[Folder]) -> None:
    files = ((folder, name) for folder in folders for name in folder.names() if not is_clutter(name))
    for folder, name in islice(files, file_names.FEW):
        error = None
        with suppress(UnreadableError):
            error = foreign(folder.open(name))
        if error:
            raise error


def candidates(folder: Folder, names: list[str]) -> list[tuple[Format, Candidate]]:
    """The checkpoints that these files of `folder` belong to. Reads the start of each file."""
    formats: dict[str, Format | None] = {}
    folder.expect(name for name in names if not is_clutter(name))
    for name in names:
        try:
            formats[name] = None if is_clutter(name) else identify(folder, name)
        except UnreadableError:  # a neighbour that cannot be opened must not hide the others
            continue
    return [
        (format, candidate)
        for format in FORMATS
        if (recognised := [name for name, found in formats.items() if found is format])
        for candidate in format.find(folder, recognised)
    ]


def identify(folder: Folder, name: str) -> Format | None:
    source = folder.open(name)
    head = source.head(HEAD_BYTES)
    confidence, format = max(((format.probe(source, head), format) for format in FORMATS), key=lambda pair: pair[0])
    return format if confidence else None


def _unrecognised(folder: Folder, names: list[str], archive: Archive | None) -> Origin | None:
    """Where no file is a checkpoint, one that is named like a checkpoint or an archive is opened, or tells why not."""
    named = [name for name in names if file_names.LIKELY.search(file_names.COMPRESSED.sub("", name))]
    packed = [] if archive else [name for name in names if file_names.ARCHIVE.search(name)]
    if len(packed) > 1:
        choices = tuple(map(folder.path, packed))
        raise SeveralCheckpointsError(
            f"{folder.path()}: there are several archives. Open one of {listed(packed, 12)}.", choices
        )
    if name := next(iter(packed or named[::-1]), None):
        return by_name(folder, name, archive)
    if len(names) == 1 and (error := impostor(folder.open(names[0]))):
        raise error
    return None
