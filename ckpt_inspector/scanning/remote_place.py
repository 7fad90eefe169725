"""A place behind a URL."""

from contextlib import suppress
from dataclasses import dataclass, field

from ..checkpoint import Checkpoint
from ..core.errors import CheckpointError, ExportError
from ..core.folder import PARTIAL, Folder
from ..exporting import ExportReport
from ..remote.buckets import FileSystemStore
from ..remote.credentials import Access
from ..remote.folder import RemoteFolder, store_for
from ..remote.store import AbsentError, Entry
from ..remote.url import Url
from ..staging import staged
from .places import Place


@dataclass(frozen=True)
class RemotePlace(Place):
    """Unlike a `Url`, it takes its credentials along to a worker."""

    text: str
    access: Access = field(compare=False)

    @classmethod
    def at(cls, url: Url) -> "RemotePlace":
        return cls(str(url if url.name and not url.endswith("/") else url / ""), url.access)

    def __str__(self) -> str:
        return self.text

    def __truediv__(self, name: str) -> Place:
        return self.at(self.location / name)

    @property
    def parent(self) -> Place:
        return self.at(self.location.parent)

    @property
    def steps(self) -> tuple[str, ...]:
        return (
            (*self.parent.steps, self.location.name)
            if self.location.name
            else tuple(filter(None, [self.location.host.replace(":", "_")]))
        )

    @property
    def location(self) -> Url:
        return Url(self.text, self.access)

    @property
    def is_private(self) -> bool:
        return self.location.protocol == "memory"

    def describe(self, error: Exception) -> str:
        message = super().describe(error)
        return message if isinstance(error, CheckpointError) else self.access.scrubbed(message)

    def folder(self, will_list: bool = True) -> Folder:
        folder = RemoteFolder(store_for(self.location), self.location)
        return folder if will_list else folder.without_listing()

    def is_folder(self) -> bool:
        return not self.location.name or bool((entry := self._entry()) and entry.is_folder)

    def size(self) -> int | None:
        entry = self._entry() if self.location.name else None
        return None if entry is None or entry.is_folder else entry.size

    def read(self) -> bytes:
        return self.parent.folder(will_list=False).open(self.name).read()

    def write(self, data: bytes) -> None:
        with staged(self.location.parent, [self.name], protected=(), overwrite=True, among_others=True) as stage:
            (stage.folder / self.name).write_bytes(data)

    def require_writable(self) -> None:
        self._writable_store()

    def remove(self) -> None:
        store = self._writable_store()
        with suppress(AbsentError):
            store.attempt(self.location, lambda: store.fs.rm_file(store.key(self.location)))

    def receive(self, checkpoint: Checkpoint) -> ExportReport:
        return checkpoint.export(self.location.at(f"{self.text}/"), overwrite=True)

    def sweep(self) -> None:
        store = self._writable_store()

        def remove_scratch() -> None:
            top = store.key(self.location)
            for key in store.fs.find(top):
                if f"/{PARTIAL}" in key.removeprefix(top):
                    store.fs.rm_file(key)

        with suppress(CheckpointError):  # what is left is hidden, and the next run tries again
            store.attempt(self.location, remove_scratch)

    def _entry(self) -> Entry | None:
        try:
            return store_for(self.location).stat(self.location)
        except AbsentError:
            return None

    def _writable_store(self) -> FileSystemStore:
        if isinstance(store := store_for(self.location), FileSystemStore):
            return store
        raise ExportError(f"{self}: a web server is only read. Write to a folder, or to a store such as s3://.")
