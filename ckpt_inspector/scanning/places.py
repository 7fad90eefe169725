"""A file or folder that can be sent to a worker, and the few things that a scan does there itself."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress

from ..checkpoint import Checkpoint
from ..core.errors import CheckpointError, UnreadableError
from ..core.folder import Folder
from ..core.source import Source
from ..exporting.export import ExportReport
from ..storage.url import Location
from ..wire.archive import Archive
from .rows import Row

Stamps = dict[str, str | None]


class Place(ABC):
    """`str` gives its name for people, which holds no credentials."""

    @abstractmethod
    def __truediv__(self, name: str) -> "Place": ...

    @property
    @abstractmethod
    def location(self) -> Location: ...

    @property
    @abstractmethod
    def parent(self) -> "Place": ...

    @property
    @abstractmethod
    def steps(self) -> tuple[str, ...]:
        """The names that lead here."""

    @property
    def name(self) -> str:
        return self.steps[-1]

    @property
    def identity(self) -> str:
        """The same by whichever links it was reached."""
        return str(self)

    @property
    def is_link(self) -> bool:
        return False

    @property
    def is_private(self) -> bool:
        """Whether only this process can see it."""
        return False

    def joined(self, names: Iterable[str]) -> "Place":
        return self / "/".join(names)

    def is_within(self, other: "Place") -> bool:
        return any((self.identity + mark).startswith(other.identity.rstrip(mark) + mark) for mark in ("/", os.path.sep))

    def exists(self) -> bool:
        """As a file."""
        return self.size() is not None

    def describe(self, error: Exception) -> str:
        """For the row of something here."""
        if isinstance(error, CheckpointError):
            return str(error)
        return f"{self}: it could not be handled ({type(error).__name__}: {error})."

    def failure(self, error: Exception, path: str = "", format: str | None = None) -> Row:
        """The row of something here that could not be opened."""
        return Row.unopened(path or str(self), error, self.describe(error), format)

    @abstractmethod
    def folder(self, will_list: bool = True) -> Folder:
        """Unless it `will_list` its files, a store is asked about each name that is needed."""

    @abstractmethod
    def is_folder(self) -> bool: ...

    @abstractmethod
    def size(self) -> int | None:
        """None if this is no file."""

    @abstractmethod
    def read(self) -> bytes: ...

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Whole or not at all. For the records of the scan that holds the lock."""

    @abstractmethod
    def locked(self) -> AbstractContextManager[bool]:
        """Hold this folder for one scan. Gives False if another has it."""

    @abstractmethod
    def require_writable(self) -> None:
        """Refuse now a file that surely cannot be written later."""

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def receive(self, checkpoint: Checkpoint) -> ExportReport:
        """Export into this folder, among what it already holds."""

    @abstractmethod
    def folders_with_scratch(self) -> Iterable["Place"]:
        """Those of this tree in which an export is running, or was killed."""


def stamps(folder: Folder, archive: Archive | None, members: Iterable[str]) -> Stamps:
    """What changes when a checkpoint's files do, got without reading them."""
    if archive:
        return {archive.name: _stamp(archive.source)}
    result: Stamps = dict.fromkeys(members)
    for name in result:
        with suppress(UnreadableError):
            result[name] = _stamp(folder.open(name))
    return result


def _stamp(source: Source) -> str:
    return f"{source.size} {source.version}"
