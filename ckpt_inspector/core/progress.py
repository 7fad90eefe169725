"""Progress of long work, reported to whoever is watching, with no parameter to pass down."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Task:
    """Work measured in `unit`. `total` may be an estimate."""

    label: str
    total: int
    done: int = 0
    finished: bool = False
    unit: str = "bytes"


Watcher = Callable[[Task], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_task: ContextVar[Task | None] = ContextVar("task", default=None)


@contextmanager
def watch(watcher: Watcher) -> Iterator[None]:
    """Call `watcher` when a task in this block starts, advances or finishes. It may raise to stop the work."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def is_watched() -> bool:
    return _watcher.get() is not None


@contextmanager
def counting(label: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """A task that counts things, by the function that is yielded. Bytes that move meanwhile are not counted in it."""
    current, watcher = Task(label, total, unit=unit), _watcher.get()

    def count(number: int) -> None:
        current.done += number
        if watcher is not None:
            watcher(current)

    count(0)
    yield count
    current.finished = True
    count(0)


@contextmanager
def task(label: str, total: int) -> Iterator[None]:
    """Count the `advance` calls in this block towards `total`."""
    current = Task(label, total)
    token = _task.set(current)
    try:
        advance(0)
        yield
        current.finished = True
        advance(0)
    finally:
        _task.reset(token)


def step(label: str) -> None:
    """Say what is being done, where it cannot be measured. Like any report, this is a place to be stopped at."""
    if (watcher := _watcher.get()) is not None:
        watcher(Task(label, 0, unit=""))


def advance(count: int) -> None:
    current, watcher = _task.get(), _watcher.get()
    if current is not None and watcher is not None:
        current.done += count
        watcher(current)
