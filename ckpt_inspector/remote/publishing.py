"""Uploads the files of an export under a hidden name, and only then gives them their own."""

import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..core import progress
from ..core.errors import CheckpointError, ExportError, TransferError, UnreadableError
from ..core.folder import PARTIAL
from ..core.source import CHUNK_BYTES, FileSource
from ..core.text import listed
from .buckets import FileSystemStore
from .folder import RemoteFolder, store_for
from .store import AbsentError, Entry
from .url import Url

_PART_BYTES = 16 << 20
_MOST_PARTS = 9000  # S3 takes 10,000
_ATOMIC = ("s3", "gs", "hf", "abfs", "az")  # where an object appears only when its upload is complete
_FLAT = (*_ATOMIC, "memory")  # no folder has to be made there, and trying could make a bucket


@contextmanager
def published(
    folder: Url, names: Sequence[str], *, protected: Sequence[Url], overwrite: bool, among_others: bool
) -> Iterator[Path]:
    """Give a local scratch folder in which to write and check `names`, and upload them if the block succeeds."""
    if folder.is_web:
        raise ExportError(f"{folder}: a web server is only read. Export to a folder, or to a store such as s3://.")
    if {"", ".", ".."} & set(folder.place.split("/")) and folder.place:
        raise ExportError(f"{folder}: the URL has an empty part, or one of dots. Spell it out in full.")
    store = store_for(folder)
    assert isinstance(store, FileSystemStore)
    upload = _Upload(store, folder, names, overwrite, among_others)
    upload.refuse_the_source(protected)
    upload.replaced()  # refuse now what would otherwise fail after a long export
    try:
        with tempfile.TemporaryDirectory(prefix="ckpt-export-") as stage:
            yield Path(stage)
            upload.run(Path(stage))
    except OSError as error:
        raise ExportError(
            f"{folder}: the export could not be prepared in {tempfile.gettempdir()} ({error.strerror or error}). "
            "Set TMPDIR to a folder with room for it."
        ) from error


class _Upload:
    def __init__(
        self, store: FileSystemStore, folder: Url, names: Sequence[str], overwrite: bool, among_others: bool
    ) -> None:
        self._store = store
        self._folder = folder
        self._names = names
        self._overwrite = overwrite
        self._among_others = among_others
        self._scratch = folder / f"{PARTIAL}{uuid.uuid4().hex[:12]}"
        self._temporary: list[Url] = []
        self._touched: dict[Url, Url | None] = {}  # each final name, and the copy of what it held before

    def refuse_the_source(self, protected: Sequence[Url]) -> None:
        """Endpoints are not compared, since one server has many names, and it may serve a bucket to the web too."""
        for url in (self._folder, *(self._folder / name for name in self._names)):
            bucket, _, key = url.place.partition("/")
            for source in protected:
                is_same = source.protocol == url.protocol and self._store.key(source) == self._store.key(url)
                is_served = source.is_web and bucket in source and source.endswith(f"/{key}")
                if (is_same or is_served) and (entry := self._entry(url)) and not entry.is_folder:
                    raise ExportError(
                        f"{url}: this is the source, which is never written to. Export to another folder."
                    )

    def replaced(self) -> list[str]:
        """The names that exist already. Raises unless they may be replaced."""
        folder = self._folder
        if folder.name and (entry := self._entry(folder)) and not entry.is_folder:
            raise ExportError(f"{folder}: this is a file. Export to a new or empty folder.")
        if not (self._overwrite or self._among_others) and self._holds_files():
            raise ExportError(
                f"{folder}: the folder is not empty. Export to a new or empty one, or allow overwriting "
                "(overwrite=True)."
            )
        found = {name: entry for name in self._names if (entry := self._entry(folder / name))}
        for name, entry in found.items():
            if entry.is_folder:
                raise ExportError(f"{folder / name}: a folder is in the way of this file. Export to another folder.")
            if not self._overwrite:
                raise ExportError(f"{folder / name}: the file exists. Choose another name, or pass overwrite=True.")
        return list(found)

    def run(self, stage: Path) -> None:
        try:
            if len(self._names) == 1 and self._folder.protocol in _ATOMIC:
                self.replaced()  # again, since the export took time
                self._upload(stage, self._names[0], self._folder / self._names[0])
            else:
                self._send(stage)
                self._name()
        except BaseException as error:
            left = self._undo() + self._tidy()
            if not isinstance(error, TransferError | UnreadableError):
                raise
            state = f"These could not be removed or restored: {listed(left)}." if left else "Nothing was left there."
            raise ExportError(f"{self._folder}: the export failed. {error} {state}") from None
        if left := self._tidy():
            self._store.tell(f"{self._folder}: the export is whole, but {listed(left)} could not be removed.")

    def _send(self, stage: Path) -> None:
        for number, name in enumerate(self._names):
            self._temporary.append(url := self._scratch / f"new-{number}")
            self._make_room(url)
            self._upload(stage, name, url)

    def _upload(self, stage: Path, name: str, url: Url) -> None:
        file = FileSource(stage / name, name)
        self._store.attempt(self._folder / name, partial(self._put, url, file))
        if (size := self._store.stat(url).size) != file.size:
            self._temporary.append(url)
            raise TransferError(f"{name}: {size:,} of its {file.size:,} bytes arrived.")

    def _put(self, url: Url, file: FileSource) -> None:
        part_bytes = max(_PART_BYTES, (file.size // _MOST_PARTS // CHUNK_BYTES + 1) * CHUNK_BYTES)
        out = self._store.fs.open(self._store.key(url), "wb", block_size=part_bytes)
        try:
            with progress.task(f"Uploading {file.name}", file.size):
                for chunk in file.chunks():
                    out.write(bytes(chunk))
                    progress.advance(len(chunk))
            out.close()
        except BaseException:
            _abandon(out)
            raise

    def _name(self) -> None:
        """The first file opens the others, so it comes last."""
        replaced = self.replaced()  # again, since the upload took time
        for number, name in reversed(list(enumerate(self._names))):
            url, backup = self._folder / name, None
            if name in replaced:
                self._temporary.append(backup := self._scratch / f"old-{number}")
                self._copy(url, backup)
            self._touched[url] = backup
            self._make_room(url)
            self._copy(self._scratch / f"new-{number}", url)

    def _undo(self) -> list[str]:
        left = []
        for url, backup in self._touched.items():
            try:
                self._copy(backup, url) if backup else self._remove(url)
            except CheckpointError:
                left.append(f"{url} (its old content is in {backup})" if backup else url)
                self._temporary = [each for each in self._temporary if each != backup]
        return left

    def _tidy(self) -> list[str]:
        try:
            for url in self._temporary:
                self._remove(url)
        except CheckpointError:  # each further one would wait as long, to fail alike
            return [self._scratch]
        if self._folder.protocol not in _FLAT:
            with suppress(CheckpointError):
                self._store.attempt(self._scratch, lambda: self._store.fs.rmdir(self._store.key(self._scratch)))
        return []

    def _copy(self, old: Url, new: Url) -> None:
        store = self._store
        store.attempt(new, lambda: store.fs.cp_file(store.key(old), store.key(new)))

    def _remove(self, url: Url) -> None:
        with suppress(AbsentError):
            self._store.attempt(url, lambda: self._store.fs.rm_file(self._store.key(url)))

    def _make_room(self, url: Url) -> None:
        if url.protocol not in _FLAT:
            self._store.attempt(url, lambda: self._store.fs.makedirs(self._store.key(url.parent), exist_ok=True))

    def _holds_files(self) -> bool:
        """Some stores keep the folders of what was deleted, and those do not count."""
        folder = RemoteFolder(self._store, self._folder)
        inner = (name for name in folder.subfolders() if not name.startswith(PARTIAL))
        return bool(folder.names()) or any(map(folder.walk, inner))

    def _entry(self, url: Url) -> Entry | None:
        try:
            return self._store.stat(url)
        except AbsentError:
            return None


def _abandon(file: Any) -> None:
    """Give up a multipart upload, which would otherwise be completed when its file object is collected."""
    with suppress(Exception):
        file.discard()
    with suppress(AttributeError):
        file.closed = True
