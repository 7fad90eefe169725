"""From a path to a checkpoint: identify by content, and find the companions."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .core.contents import Contents
from .core.errors import OptionError, SeveralCheckpointsError, UnreadableError
from .core.folder import Folder, ListedFolder, LocalFolder
from .core.format import HEAD_BYTES, Candidate, Format
from .core.options import checked_options
from .core.text import listed, suggestion
from .formats import FORMATS
from .wire.archive import Archive, open_archive
from .wire.impostors import impostor

_SEARCH_DEPTH = 3


@dataclass(frozen=True)
class Origin:
    """Where a checkpoint was read from. `entry` is the member of `folder` that opens it."""

    format: Format
    folder: Folder
    entry: str
    archive: Archive | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def path(self) -> str:
        return self.folder.path(self.entry)

    @property
    def inner_prefix(self) -> str:
        """The path of `folder` inside the archive."""
        return self.folder.prefix if isinstance(self.folder, ListedFolder) else ""

    def files(self, contents: Contents[Any]) -> list[Path]:
        if self.archive:
            return [Path(self.archive.source.name)]
        return [Path(self.folder.path(member)) for member in contents.members]


def open_path(given: str | os.PathLike[str], options: Mapping[str, Any]) -> tuple[Origin, Contents[Any]]:
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise OptionError(f"{given!r} is not a path. Give a checkpoint's file, prefix, folder or archive.")
    try:
        # Not resolve(): the companions of a link lie beside the link.
        origin = _locate(Path(given).expanduser().absolute())
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UnreadableError(os.fspath(given), f"it cannot be opened ({cause}).") from error
    folder, entry = origin.format.root(origin.folder, origin.entry)
    try:
        options = checked_options(origin.format.options, options)
    except OptionError as error:
        raise OptionError(f"{origin.path}: {error}") from None
    return replace(origin, folder=folder, entry=entry, options=options), origin.format.read(folder, entry, **options)


def folder_at(path_or_url: str | os.PathLike[str], storage_options: Mapping[str, Any] | None = None) -> Folder:
    """A folder, which need not exist. Nothing is read until it is asked for."""
    return LocalFolder(Path(path_or_url).expanduser().absolute())


def steps(origin: Origin) -> dict[str, str]:
    folder = origin.folder
    found = [candidate for format, candidate in candidates(folder, folder.names()) if format is origin.format]
    series = next((candidate.series for candidate in found if origin.entry in candidate.members), None)
    return {c.prefix: folder.path(c.entry) for c in found if c.series == series} or {origin.entry: origin.path}


def _locate(path: Path) -> Origin:
    if path.is_dir():
        return _in_folder(LocalFolder(path), None)
    outer = next((parent for parent in path.parents if parent.exists()), path.parent)
    if outer.is_file() and (archive := open_archive(LocalFolder(outer.parent).open(outer.name))):
        # `model.tar.gz/best` picks one of several checkpoints in an archive.
        *subfolders, name = path.relative_to(outer).parts
        folder = archive.folder.enter("/".join(subfolders)) if subfolders else archive.folder
        if name in folder.subfolders():
            return _in_folder(folder.enter(name), archive)
        return _by_name(folder, name, archive)
    return _by_name(LocalFolder(path.parent), path.name, None)


def _by_name(folder: Folder, name: str, archive: Archive | None) -> Origin:
    if name not in folder.names():
        return _by_prefix(folder, name, archive)
    source = folder.open(name)
    if format := _identify(folder, name):
        return Origin(format, folder, name, archive)
    if archive is None and (archive := open_archive(source)):
        return _in_folder(archive.folder, archive)
    # An unreadable member of a checkpoint that is otherwise readable: show the rest, and the damage.
    for format, candidate in candidates(folder, folder.names()):
        if name in candidate.members:
            return Origin(format, folder, candidate.entry, archive)
    formats = listed((format.title for format in FORMATS), len(FORMATS))
    raise impostor(source) or UnreadableError(
        source.name,
        f"this is not a checkpoint that ckpt_inspector reads ({formats}). It starts with {source.head(16)!r}.",
    )


def _by_prefix(folder: Folder, prefix: str, archive: Archive | None) -> Origin:
    names = folder.names()
    found = [(format, c) for format, c in candidates(folder, names) if prefix in (c.prefix, c.series)]
    if found:
        format, candidate = max(reversed(found), key=lambda pair: pair[1].prefix == prefix)
        return Origin(format, folder, candidate.entry, archive)
    _raise_first_impostor(folder, [name for name in names if name.startswith(prefix)])
    hint = suggestion(prefix, names)
    cause = "there is no such file, folder or checkpoint prefix."
    raise UnreadableError(folder.path(prefix), f"{cause} {hint if hint.startswith('Did') else 'Check the path.'}")


def _in_folder(top: Folder, archive: Archive | None) -> Origin:
    """The one checkpoint in a folder, or at the shallowest level below it that has any."""
    level = [top]
    for _ in range(_SEARCH_DEPTH):
        found = [(folder, *pair) for folder in level for pair in candidates(folder, folder.names())]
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
        level = [folder.enter(name) for folder in level for name in folder.subfolders() if not _is_clutter(name)]
    if archive is None:
        packed = [name for name in top.names() if name.lower().endswith((".tar", ".tar.gz", ".tgz", ".zip"))]
        if len(packed) == 1:
            return _by_name(top, packed[0], None)
    _raise_first_impostor(top, top.names())
    holds = f"It holds {listed(top.names() + top.subfolders(), 6) or 'nothing'}."
    raise UnreadableError(top.path(), f"no checkpoint was found in it. {holds}")


def candidates(folder: Folder, names: list[str]) -> list[tuple[Format, Candidate]]:
    """The checkpoints that these files of `folder` belong to. Reads the start of each file."""
    formats: dict[str, Format | None] = {}
    for name in names:
        try:
            formats[name] = None if _is_clutter(name) else _identify(folder, name)
        except UnreadableError:  # a neighbour that cannot be opened must not hide the others
            continue
    return [
        (format, candidate)
        for format in FORMATS
        if (recognised := [name for name, found in formats.items() if found is format])
        for candidate in format.find(folder, recognised)
    ]


def _identify(folder: Folder, name: str) -> Format | None:
    source = folder.open(name)
    head = source.head(HEAD_BYTES)
    confidence, format = max(((format.probe(source, head), format) for format in FORMATS), key=lambda pair: pair[0])
    return format if confidence else None


def _raise_first_impostor(folder: Folder, names: list[str]) -> None:
    """Where no checkpoint was found, a lone placeholder is the likely reason."""
    if len(names) == 1 and (error := impostor(folder.open(names[0]))):
        raise error


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"
