"""Where a checkpoint was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.contents import BareTensors, Contents
from ..core.folder import Folder, ListedFolder
from ..core.format import Format
from ..storage.folder import RemoteFolder
from ..storage.source import RemoteSource
from ..storage.store import Store
from ..storage.url import Location, Url
from ..wire.archive import Archive


@dataclass(frozen=True)
class Origin:
    """`entry` is the member of `folder` that opens it."""

    format: Format
    folder: Folder
    entry: str
    archive: Archive | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def path(self) -> str:
        return self.path_of(self.entry)

    @property
    def inner_prefix(self) -> str:
        """The path of `folder` inside the archive."""
        return self.folder.real.prefix if isinstance(self.folder.real, ListedFolder) else ""

    @property
    def store(self) -> Store | None:
        holder = self.archive.source if self.archive else self.folder.real
        return holder.store if isinstance(holder, RemoteSource | RemoteFolder) else None

    @property
    def url(self) -> Url | None:
        """Holds the credentials, which other URLs of the same store may use."""
        return self.store.link if self.store else None

    def format_of(self, contents: Contents) -> Format:
        """The one whose checks and fixes suit contents that were read from here, and perhaps edited since."""
        if not isinstance(contents, BareTensors):
            return self.format
        return Format(name=self.format.name, title=self.format.title, probe=self.format.probe, read=self.format.read)

    def path_of(self, member: str) -> str:
        path = self.folder.path(member)
        return self.url.at(path) if self.url else path

    def files(self, contents: Contents) -> list[Location]:
        paths = [self.archive.source.name] if self.archive else map(self.folder.path, contents.members)
        return [self.url.at(path) if self.url else Path(path) for path in paths]

    def finish_opening(self, contents: Contents) -> None:
        """Tell a store that the headers have been read, and the user if that took whole files."""
        if self.store:
            self.store.is_opening = False
            for source in self._remote_sources(contents):
                source.tell_if_read_whole()

    def _remote_sources(self, contents: Contents) -> list[RemoteSource]:
        if self.archive:
            return [self.archive.source] if isinstance(self.archive.source, RemoteSource) else []
        folder = self.folder.real
        return folder.opened(map(self.folder.path, contents.members)) if isinstance(folder, RemoteFolder) else []
