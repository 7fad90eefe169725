"""Tells running exports in a store from killed ones, and lets one at a time give its files their names."""

import errno
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ..core.errors import CheckpointError
from ..core.folder import PARTIAL
from .buckets import FileSystemStore
from .store import AbsentError, RefusedError
from .url import Url

LEASE_SECONDS = 120.0  # well above the time between renewals, and the usual difference between clocks
_RENEWAL_SECONDS = 15.0
_POLL_SECONDS = 0.2


class Lease:
    """A store has no locks that end with their process, so each export keeps writing the time into its `scratch`."""

    def __init__(self, store: FileSystemStore, folder: Url) -> None:
        self._store = store
        self._folder = folder
        self._lock = folder / f"{PARTIAL}naming.lock"
        self.scratch = folder / f"{PARTIAL}{uuid.uuid4().hex[:12]}"
        self.file = self.scratch / "lease"

    @contextmanager
    def held(self) -> Iterator[None]:
        def keep_renewing() -> None:
            while not ended.wait(_RENEWAL_SECONDS):
                with suppress(CheckpointError):
                    self._renew()

        self._renew()
        self._store.stat(self.file)  # credentials that cannot read back what they wrote are refused here
        ended = threading.Event()
        (thread := threading.Thread(target=keep_renewing, daemon=True)).start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    @contextmanager
    def naming(self) -> Iterator[None]:
        """Wait until no other running export names its files in this folder."""
        store, ours = self._store, self.scratch.name

        def claim(is_new: bool) -> None:
            store.fs.pipe_file(store.key(self._lock), ours.encode(), mode="create" if is_new else "overwrite")

        try:
            # Reading the lock back also serves a store that ignores the condition.
            while (holder := self._read(self._lock)) != ours:
                if holder is None:
                    if not store.attempt(self._lock, lambda: created(claim)):
                        time.sleep(_POLL_SECONDS)
                elif not self.is_running(holder) and self._read(self._lock) == holder:
                    store.attempt(self._lock, lambda: claim(False))
                    time.sleep(_POLL_SECONDS)  # of several that take it over, the last one has it
                else:
                    time.sleep(_POLL_SECONDS)
            yield
        finally:
            with suppress(CheckpointError):
                if self._read(self._lock) == ours:
                    store.remove(self._lock)

    def is_running(self, scratch_name: str) -> bool:
        renewed = self._read(self._folder / scratch_name / "lease") or ""
        return renewed.isdecimal() and time.time() - int(renewed) < LEASE_SECONDS

    def _renew(self) -> None:
        store, now = self._store, str(int(time.time())).encode()
        store.attempt(self.file, lambda: store.fs.pipe_file(store.key(self.file), now))

    def _read(self, url: Url) -> str | None:
        store = self._store
        store.fs.invalidate_cache(store.key(url))
        try:
            return bytes(store.attempt(url, lambda: store.fs.cat_file(store.key(url)))).decode(errors="replace")
        except (AbsentError, RefusedError):
            return None


def created(write: Callable[[bool], None]) -> bool:
    """Have `write(True)` make an object only if there is none, and say whether it did.

    A store without conditional writes gets `write(False)`.
    """
    try:
        write(True)
    except NotImplementedError:
        write(False)
    except OSError as error:
        match getattr(error.__cause__, "response", None):  # S3's answer, of which s3fs knows only Amazon's wording
            case {"Error": {"Code": "PreconditionFailed" | "ConditionalRequestConflict"}}:
                return False
        if isinstance(error, FileExistsError):
            return False
        if error.errno != errno.ENOSYS:
            raise
        write(False)
    return True
