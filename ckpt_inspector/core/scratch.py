"""Hidden scratch folders on a disk. What a killed process left of one can be cleared by another."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from .folder import PARTIAL

_POLL_SECONDS = 0.002  # the workers of a scan take turns at a lock that each holds for less than this


@contextmanager
def scratch_in(home: Path) -> Iterator[Path]:
    scratch = home / f"{PARTIAL}{uuid.uuid4().hex[:12]}"
    with locked(scratch):
        try:
            scratch.mkdir(mode=0o700)
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def clear_dead_scratch(home: Path) -> None:
    """A running process holds the lock of its scratch folder, and the system releases that of a killed one."""
    for name in {path.name.removesuffix(".lock") for path in home.glob(f"{PARTIAL}*")}:
        with suppress(OSError), locked(home / name, timeout=0):
            shutil.rmtree(home / name)


@contextmanager
def locked(path: Path, timeout: float = -1) -> Iterator[None]:
    """The lock's file is removed while it is held. Whoever waits on it notices, and makes a new one."""
    file = path.with_name(f"{path.name}.lock")
    with FileLock(file).acquire(timeout, poll_interval=_POLL_SECONDS):
        try:
            yield
        finally:
            with suppress(OSError):
                file.unlink()
