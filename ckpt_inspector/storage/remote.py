"""A place behind a URL."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from ..core.errors import CheckpointError, ExportError
from ..core.folder import PARTIAL
from ..core.scratch import clear_dead_scratch, scratch_in
from .buckets import FileSystemStore, HubStore, S3Store
from .credentials import Access, StorageOptions
from .folder import RemoteFolder
from .leases import Lease
from .place import Decide, Place
from .store import Store
from .uploading import Upload
from .url import Link, Url, options_for
from .web import WebStore

_FILE_SYSTEMS = {"s3": S3Store, "hf": HubStore}


@dataclass(frozen=True)
class RemotePlace(Place):
    """`access` is for the store, and goes nowhere else."""

    url: Url
    access: Access = field(compare=False, repr=False)

    is_remote = True

    def __str__(self) -> str:
        return str(self.url)

    def __truediv__(self, name: str) -> "RemotePlace":
        return replace(self, url=self.url / name)

    @property
    def parent(self) -> "RemotePlace":
        return replace(self, url=self.url.parent)

    @property
    def location(self) -> Link:
        return Link(self.url, self.access)

    def link_to(self, path: str) -> str:
        return self.location.at(path)

    @property
    def steps(self) -> tuple[str, ...]:
        if self.name:
            return (*self.parent.steps, self.name)
        return tuple(filter(None, self.url.host.replace(":", "_").split("/")))

    def normalised(self) -> "RemotePlace":
        return self / ""

    @property
    def version(self) -> str:
        return self.url.version

    @property
    def is_private(self) -> bool:
        return self.url.protocol == "memory"

    def borrowing(self, lenders: Iterable[Place]) -> "RemotePlace":
        for lender in lenders:
            if isinstance(lender, RemotePlace) and self.url.shares_store_with(lender.url):
                own, lent = self.access, lender.access
                query = own.query or (lent.query if self.url.parent == lender.url.parent and not self.version else "")
                return replace(self, access=Access(own.userinfo or lent.userinfo, query, own.options or lent.options))
        return self

    def with_options(self, options: StorageOptions, nested_only: bool = False) -> "RemotePlace":
        return replace(self, access=replace(self.access, options=options_for(self.url, options, nested_only)))

    def describe(self, error: Exception) -> str:
        message = super().describe(error)
        return message if isinstance(error, CheckpointError) else self.access.scrubbed(message)

    def store(self) -> Store:
        return WebStore(self.url, self.access) if self.url.is_web else self._file_system()

    def _file_system(self) -> FileSystemStore:
        return _FILE_SYSTEMS.get(self.url.protocol, FileSystemStore)(self.url, self.access)

    def kind(self) -> Literal["file", "folder"] | None:
        if not self.name:
            return "folder"
        entry = self.store().find(self.url / "")
        return None if entry is None else "folder" if entry.is_folder else "file"

    def size(self) -> int | None:
        entry = self.store().find(self.url) if self.name else None
        return None if entry is None or entry.is_folder else entry.size

    def names_a_folder(self) -> bool:
        return self.url.endswith("/")

    def folder(self, will_list: bool = True) -> RemoteFolder:
        folder = RemoteFolder(self.store(), self.url)
        return folder if will_list else folder.without_listing()

    def holds_files(self) -> bool:
        """Some stores keep the folders of what was deleted, and those do not count."""
        folder = self.folder()
        inner = (name for name in folder.subfolders() if not name.startswith(PARTIAL))
        return any(not name.startswith(PARTIAL) for name in folder.names()) or any(map(folder.walk, inner))

    def file_test(self, files: Iterable[Place]) -> Callable[[str], bool]:
        """Endpoints are not compared, since one server has many names, and it may serve a bucket to the web too."""
        store, urls = self._writable_store(), [file.url for file in files if isinstance(file, RemotePlace)]

        def is_one_of_them(name: str) -> bool:
            url = self.url / name
            bucket, _, key = url.place.partition("/")
            for other in urls:
                is_same = other.protocol == url.protocol and store.key(other) == store.key(url)
                if is_same or (other.is_web and bucket in other and other.endswith(f"/{key}")):
                    return (self / name).kind() == "file"
            return False

        return is_one_of_them

    def require_writable(self) -> None:
        self._writable_store()

    def _writable_store(self) -> FileSystemStore:
        if self.url.is_web or self.url.protocol == "hf":
            what = "a web server" if self.url.is_web else "the Hugging Face Hub"
            raise ExportError(f"{self}: {what} is only read. Write to a folder, or to a store such as s3://.")
        if self.version:
            raise ExportError(f"{self}: a version of an object cannot be written. Leave out ?versionId=.")
        return self._file_system()

    @contextmanager
    def writing(self) -> Iterator[None]:
        if self.url.place and {"", ".", ".."} & set(self.url.place.split("/")):
            raise ExportError(f"{self}: the URL has an empty part, or one of dots. Spell it out in full.")
        self.require_writable()
        try:
            yield
        except OSError as error:
            raise ExportError(
                f"{self}: the export could not be prepared in {tempfile.gettempdir()} "
                f"({error.strerror or error}). Set TMPDIR to a folder with room for it."
            ) from error

    def stage(self) -> AbstractContextManager[Path]:
        clear_dead_scratch(home := Path(tempfile.gettempdir()))
        return scratch_in(home)

    def publish(self, stage: Path, names: Sequence[str], decide: Decide, is_exclusive: bool = False) -> None:
        Upload(self._writable_store(), self.url, stage, names).run(decide, is_exclusive)

    def write(self, data: bytes) -> None:
        folder, names = self.parent, [self.name]
        with folder.writing(), folder.stage() as stage:
            (stage / self.name).write_bytes(data)
            folder.publish(stage, names, lambda: (names if self.kind() else [], []))

    def remove(self) -> None:
        self._writable_store().remove(self.url)

    @contextmanager
    def locked(self) -> Iterator[bool]:
        """Each scan shows its lease before it looks for another's, so two never both go on."""
        home = self / "leases"
        lease = Lease(home._writable_store(), home.url)
        file = replace(self, url=lease.file)
        file.write(b"")  # this makes its folder, in a store that has folders
        try:
            with lease.held():
                others = set(home.folder().subfolders()) - {lease.scratch.name}
                yield not any(map(lease.is_running, others))
        finally:
            with suppress(CheckpointError):  # then it runs out
                file.remove()

    def clear_leftovers(self) -> None:
        """What cannot be removed is hidden, and the next export tries again."""
        store = self._writable_store()
        lease = Lease(store, self.url)
        with suppress(CheckpointError):
            for name in self.folder().subfolders():
                if name.startswith(PARTIAL) and not lease.is_running(name):
                    url = self.url / name
                    store.attempt(url, partial(store.fs.rm, store.key(url), recursive=True))

    def folders_with_scratch(self) -> Iterable[Place]:
        store = self._writable_store()
        top = store.key(self.url)
        try:
            paths = [key.removeprefix(top.rstrip("/")) for key in store.attempt(self.url, lambda: store.fs.find(top))]
        except CheckpointError:  # what is left is hidden, and the next run tries again
            return ()
        return {self / path.partition(f"/{PARTIAL}")[0].strip("/") for path in paths if f"/{PARTIAL}" in path}
