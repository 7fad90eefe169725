"""Where the members of a checkpoint lie: a directory, a store, or the inside of an archive."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from .errors import UnreadableError
from .source import FileSource, Source

PARTIAL = ".ckpt-partial-"  # starts the name of whatever is still being written

_COPY_MARK = re.compile(r" ?\(\d{1,4}\)(?=\.|$)")


class Folder(ABC):
    """Member names are relative and use `/`."""

    is_remote = False  # so that each file that is looked into costs a request

    @property
    def is_listed(self) -> bool:
        """If not, `names` gives only the files that have been asked for and found."""
        return True

    @property
    def real(self) -> "Folder":
        """Of a view, the folder that it shows."""
        return self

    def wrapper(self, name: str) -> str:
        """What `open` takes off this file, such as gzip."""
        return ""

    def look_for(self, names: Iterable[str], caveat: str = "") -> None:  # noqa: B027
        """Where there is no listing, ask for these names. `caveat` tells the user what that cannot find."""

    def expect(self, names: Iterable[str], starts: bool = True) -> None:  # noqa: B027
        """These files are about to be opened and their `starts` read, which a store can do side by side."""

    @abstractmethod
    def names(self, under: str = "") -> list[str]:
        """The files directly in this folder, or in its subfolder `under`, sorted."""

    @abstractmethod
    def subfolders(self, under: str = "") -> list[str]: ...

    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def open(self, name: str) -> Source: ...

    @abstractmethod
    def path(self, name: str = "") -> str:
        """How to name a member to the user."""

    @abstractmethod
    def enter(self, subfolder: str) -> "Folder": ...

    @abstractmethod
    def outer(self) -> "tuple[Folder, str] | None":
        """The folder around this one, and this one's name in it."""

    def walk(self, under: str, depth: int = 16) -> list[str]:
        """The files below a subfolder. The depth is bounded, since links can form a loop."""
        below = (self.walk(f"{under}/{name}", depth - 1) for name in self.subfolders(under) if depth)
        return [f"{under}/{name}" for name in self.names(under)] + [name for names in below for name in names]


def stays_inside(name: str) -> bool:
    """Whether a path that a file gave us is relative and never climbs, on any operating system."""
    parts = name.replace("\\", "/").split("/")
    return bool(parts[0]) and ".." not in parts and parts[0][1:2] != ":" and _is_spellable(name)


def _is_spellable(name: str) -> bool:
    try:
        return b"\0" not in os.fsencode(name)
    except UnicodeEncodeError:  # half of a surrogate pair, from a JSON escape
        return False


def loosely(name: str) -> str:
    """A file's name without what a browser or a careless copy changes: a ` (1)`, and the case."""
    return _COPY_MARK.sub("", name).lower()


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")


class LocalFolder(Folder):
    def __init__(self, root: Path) -> None:
        self.root = root

    def names(self, under: str = "") -> list[str]:
        # A dangling link is listed, so that it is reported as unreadable and not as absent.
        return sorted(entry.name for entry in self._entries(under) if _kind(entry) in ("file", "dangling"))

    def subfolders(self, under: str = "") -> list[str]:
        return sorted(entry.name for entry in self._entries(under) if _kind(entry) == "folder")

    def has(self, name: str) -> bool:
        path = self.root / name  # whose own methods raise for a name that is too long
        is_dangling = os.path.islink(path) and not os.path.exists(path)  # noqa: PTH110, PTH114
        return stays_inside(name) and (is_dangling or os.path.isfile(path))  # noqa: PTH113

    def open(self, name: str) -> Source:
        if ".." in name.split("/") or Path(name).anchor or not _is_spellable(name):
            raise UnreadableError(self.path(), f"the member {name!r} lies outside this folder, so it is not read.")
        return FileSource(self.root / name)

    def path(self, name: str = "") -> str:
        return str(self.root / name)

    def enter(self, subfolder: str) -> Folder:
        return LocalFolder(self.root / subfolder)

    def outer(self) -> tuple[Folder, str] | None:
        root = self.root.resolve() if self.root.name == ".." else self.root
        return (LocalFolder(root.parent), root.name) if root.name else None

    def _entries(self, under: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self.root / under) as entries:
                return list(entries)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise UnreadableError(self.path(under), f"the folder cannot be listed ({error.strerror}).") from error


def _kind(entry: os.DirEntry[str]) -> Literal["file", "folder", "dangling", "special"]:
    try:
        if entry.is_symlink():
            entry.stat()
        return "file" if entry.is_file() else "folder" if entry.is_dir() else "special"
    except OSError:  # a link to nothing, to itself, or to where we may not look
        return "dangling"


class ListedFolder(Folder):
    """Sources that are already at hand, such as the members of an archive."""

    def __init__(self, label: str, sources: Mapping[str, Source], prefix: str = "") -> None:
        self._label = label
        self._sources = sources
        self.prefix = prefix

    def names(self, under: str = "") -> list[str]:
        return sorted(name for name in self._below(under) if "/" not in name)

    def subfolders(self, under: str = "") -> list[str]:
        return sorted({name.partition("/")[0] for name in self._below(under) if "/" in name})

    def has(self, name: str) -> bool:
        return self.prefix + name in self._sources

    def open(self, name: str) -> Source:
        if not self.has(name):
            raise UnreadableError(self.path(name), "this file is missing from the archive. Get it again.")
        return self._sources[self.prefix + name]

    def path(self, name: str = "") -> str:
        return f"{self._label}/{self.prefix}{name}".rstrip("/")

    def enter(self, subfolder: str) -> Folder:
        return ListedFolder(self._label, self._sources, f"{self.prefix}{subfolder}/")

    def outer(self) -> tuple[Folder, str] | None:
        above, slash, name = self.prefix.rstrip("/").rpartition("/")
        return (ListedFolder(self._label, self._sources, above + slash), name) if name else None

    def _below(self, under: str) -> list[str]:
        prefix = self.prefix + (f"{under}/" if under else "")
        return [name.removeprefix(prefix) for name in self._sources if name.startswith(prefix)]
