"""A place behind a URL."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from ..checkpoint import Checkpoint
from ..core.errors import CheckpointError
from ..core.folder import PARTIAL, Folder
from ..exporting.export import ExportReport
from ..exporting.staging import write_file
from ..storage.credentials import Access
from ..storage.folder import RemoteFolder, store_for, writable_store
from ..storage.leases import Lease
from ..storage.store import AbsentError, Entry
from ..storage.url import Url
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
        url = self.location
        return (
            (*self.parent.steps, url.name) if url.name else tuple(filter(None, url.host.replace(":", "_").split("/")))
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
        write_file(self.location, data, overwrite=True)

    @contextmanager
    def locked(self) -> Iterator[bool]:
        """Each scan shows its lease before it looks for another's, so two never both go on."""
        home = self.location / "leases"
        lease = Lease(writable_store(home), home)
        (file := self.at(lease.file)).write(b"")  # this makes its folder, in a store that has folders
        try:
            with lease.held():
                others = set(self.at(home).folder().subfolders()) - {lease.scratch.name}
                yield not any(map(lease.is_running, others))
        finally:
            with suppress(CheckpointError):  # then it runs out
                file.remove()

    def require_writable(self) -> None:
        writable_store(self.location)

    def remove(self) -> None:
        store = writable_store(self.location)
        with suppress(AbsentError):
            store.attempt(self.location, lambda: store.fs.rm_file(store.key(self.location)))

    def receive(self, checkpoint: Checkpoint) -> ExportReport:
        return checkpoint.export(self.location.at(f"{self.text}/"), overwrite=True)

    def folders_with_scratch(self) -> Iterable[Place]:
        store, top = writable_store(self.location), self.location
        try:
            paths = [
                key.removeprefix(store.key(top).rstrip("/"))
                for key in store.attempt(top, lambda: store.fs.find(store.key(top)))
            ]
        except CheckpointError:  # what is left is hidden, and the next run tries again
            return ()
        return {self / path.partition(f"/{PARTIAL}")[0].strip("/") for path in paths if f"/{PARTIAL}" in path}

    def _entry(self) -> Entry | None:
        return store_for(self.location).find(self.location)
