"""Publishing in a store: files go up under hidden names, and then get their own."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..core import progress
from ..core.errors import CheckpointError, ExportError, TransferError, UnreadableError
from ..core.source import CHUNK_BYTES, FileSource
from ..core.text import listed
from .buckets import FileSystemStore
from .leases import Lease, created
from .place import Decide
from .url import Url

_PART_BYTES = 16 << 20
_MOST_PARTS = 9000  # S3 takes 10,000
_ATOMIC = ("s3", "gs", "abfs", "az")  # where an object appears only when its upload is complete
_FLAT = (*_ATOMIC, "memory")  # no folder has to be made there, and trying could make a bucket


class Upload:
    def __init__(self, store: FileSystemStore, folder: Url, stage: Path, names: Sequence[str]) -> None:
        self._store = store
        self._folder = folder
        self._stage = stage
        self._names = names
        self._lease = Lease(store, folder)
        self._temporary: list[Url] = []
        self._touched: dict[Url, Url | None] = {}  # each final name, and the copy of what it held before
        self._left: list[str] = []

    def run(self, decide: Decide, is_exclusive: bool) -> None:
        try:
            replaced, removed = decide()  # before the upload, which takes time
            if len(self._names) == 1 and self._folder.protocol in _ATOMIC and not (removed or is_exclusive):
                self._upload(self._names[0], self._folder / self._names[0], must_be_new=not replaced)
            else:
                self._send_and_name(decide)
        except BaseException as error:
            left = self._left + self._tidy()
            if not isinstance(error, TransferError | UnreadableError):
                raise
            state = f"These could not be removed or restored: {listed(left)}." if left else "Nothing was left there."
            raise ExportError(f"{self._folder}: the export failed. {error} {state}") from None
        if left := self._tidy():
            self._store.tell(f"{self._folder}: the export is whole, but {listed(left)} could not be removed.")

    def _send_and_name(self, decide: Decide) -> None:
        self._make_room(self._lease.file)
        self._temporary.append(self._lease.file)
        with self._lease.held():
            for number, name in enumerate(self._names):
                self._temporary.append(url := self._lease.scratch / f"new-{number}")
                self._upload(name, url)
            with self._lease.naming():
                try:
                    self._name(*decide())
                except BaseException:
                    self._undo()
                    raise

    def _upload(self, name: str, url: Url, must_be_new: bool = False) -> None:
        file = FileSource(self._stage / name, name)
        put = partial(self._put, url, file)
        if not must_be_new:
            self._store.attempt(self._folder / name, partial(put, False))
        elif not self._store.attempt(url, partial(created, put)):
            raise ExportError(f"{url}: another export wrote this file first. Choose another name.")
        if (size := self._store.stat(url).size) != file.size:
            # Only an object that had to be new is surely ours to remove.
            (self._temporary if must_be_new or url in self._temporary else self._left).append(url)
            raise TransferError(f"{name}: the store holds {size:,} bytes, and not its {file.size:,}.")

    def _put(self, url: Url, file: FileSource, must_be_new: bool) -> None:
        part_bytes = max(_PART_BYTES, (file.size // _MOST_PARTS // CHUNK_BYTES + 1) * CHUNK_BYTES)
        out = self._store.fs.open(self._store.key(url), "xb" if must_be_new else "wb", block_size=part_bytes)
        try:
            with progress.task(f"Uploading {file.name}", file.size):
                for chunk in file.chunks():
                    out.write(bytes(chunk))
                    progress.advance(len(chunk))
            out.close()
        except BaseException:
            _abandon(out)
            raise

    def _name(self, replaced: Sequence[str], removed: Sequence[str]) -> None:
        """The first file opens the others, so it leaves first and comes last: a kill mixes no old files with new."""
        for number, name in enumerate((*replaced, *removed)):
            self._temporary.append(backup := self._lease.scratch / f"old-{number}")
            self._copy(self._folder / name, backup)
        for number, name in enumerate((*replaced, *removed)):
            self._touched[self._folder / name] = self._lease.scratch / f"old-{number}"
            self._store.remove(self._folder / name)
        for number, name in reversed(list(enumerate(self._names))):
            self._touched.setdefault(url := self._folder / name, None)
            self._make_room(url)
            self._copy(self._lease.scratch / f"new-{number}", url)

    def _undo(self) -> None:
        for url, backup in reversed(self._touched.items()):
            try:
                self._copy(backup, url) if backup else self._store.remove(url)
            except CheckpointError:
                self._left.append(f"{url} (its old content is in {backup}, until the next export)" if backup else url)
                self._temporary = [each for each in self._temporary if each != backup]

    def _tidy(self) -> list[str]:
        try:
            for url in reversed(self._temporary):
                self._store.remove(url)
        except CheckpointError:  # each further one would wait as long, to fail alike
            return [self._lease.scratch]
        self._remove_folder(self._lease.scratch)
        return []

    def _copy(self, old: Url, new: Url) -> None:
        store = self._store
        store.attempt(new, lambda: store.fs.cp_file(store.key(old), store.key(new)))

    def _make_room(self, url: Url) -> None:
        if url.protocol not in _FLAT:
            self._store.attempt(url, lambda: self._store.fs.makedirs(self._store.key(url.parent), exist_ok=True))

    def _remove_folder(self, url: Url) -> None:
        if url.protocol not in _FLAT:
            with suppress(CheckpointError):
                self._store.attempt(url, lambda: self._store.fs.rmdir(self._store.key(url)))


def _abandon(file: Any) -> None:
    """Give up a multipart upload, which would otherwise be completed when its file object is collected."""
    with suppress(Exception):
        file.discard()
    with suppress(AttributeError):
        file.closed = True
