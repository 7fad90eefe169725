"""Long work on a thread of its own, with its results handed back to the thread that owns the state."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Any, TypeVar

from ..core import progress

T = TypeVar("T")

# Held while state or widgets change: clicks, timers, cells and results can each arrive on a thread of their own.
# A worker's thread never takes it, so whoever holds it may wait for that thread.
ONE_AT_A_TIME = threading.RLock()
SECONDS_BETWEEN_REPORTS = 0.4
SECONDS_TO_STOP = 2.0


class _Cancelled(BaseException):
    """Not an `Exception`, which the work might catch."""


@dataclass(eq=False)
class Job:
    work: Callable[[], Any]
    on_done: Callable[[Any], object]
    on_error: Callable[[Exception], object]
    on_progress: Callable[[progress.Task], object] | None
    is_cancelled: bool = False
    has_started: bool = False
    on_stopped: Callable[[], object] | None = None

    def cancel(self) -> None:
        """No callback is called after this. The work stops when it next reports progress."""
        self.is_cancelled = True

    def interrupt(self, on_stopped: Callable[[], object]) -> None:
        """For work that leaves something behind: `on_stopped` is called once it has stopped and cleaned up.

        Work that is past its last report of progress ends as usual instead.
        """
        self.on_stopped = on_stopped


class Worker:
    """Runs jobs in order, on a thread that lives only while there are some.

    Callbacks run on the event loop that the worker was made in, such as a kernel's, or else inside `wait`.
    """

    def __init__(self) -> None:
        self._loop = _running_loop()
        self._changed = threading.Condition()
        self._jobs: deque[Job] = deque()  # each stays until it has finished
        self._replies: deque[tuple[Job, Callable[[], object]]] = deque()
        self._thread: threading.Thread | None = None
        self._held_until = self._reported_at = 0.0
        self._reported_label = ""
        self._is_running = self._is_closed = False

    def submit(
        self,
        work: Callable[[], T],
        on_done: Callable[[T], object],
        on_error: Callable[[Exception], object],
        on_progress: Callable[[progress.Task], object] | None = None,
        *,
        urgent: bool = False,
    ) -> Job:
        """An `urgent` job goes before those that have not started."""
        job = Job(work, on_done, on_error, on_progress, self._is_closed)
        with self._changed:
            if not self._is_closed:
                self._jobs.insert(0 if urgent else len(self._jobs), job)
                if not self._is_running:
                    self._is_running = True
                    self._thread = threading.Thread(target=self._run, name="ckpt-inspector-worker", daemon=True)
                    self._thread.start()
        return job

    def hold(self, seconds: float) -> None:
        """Start no job for this long, in place of any earlier hold. Busy Python code slows every other thread."""
        with self._changed:
            self._held_until = monotonic() + seconds
            self._changed.notify_all()

    def wait(self, timeout: float | None = None) -> bool:
        """Finish all jobs and those that follow from them, calling back on this thread. False if time ran out."""
        deadline = None if timeout is None else monotonic() + timeout
        while True:
            with ONE_AT_A_TIME:
                self._deliver()
                if self.is_idle:
                    return True
            self.hold(0)
            left = None if deadline is None else deadline - monotonic()
            if left is not None and left <= 0:
                return False
            with self._changed:
                self._changed.wait_for(lambda: self._replies or not self._jobs, left)

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return not (self._jobs or self._replies)

    def close(self) -> None:
        """Cancel everything, and wait for the thread. One that is held up in a library ends later, unheard."""
        with self._changed:
            self._is_closed, thread = True, self._thread
            for job in self._jobs:
                job.cancel()
        self.hold(0)
        if thread and thread is not threading.current_thread():  # the garbage collector can close from any thread
            thread.join(SECONDS_TO_STOP)
        self._replies.clear()

    def _run(self) -> None:
        while job := self._next():
            try:
                job.has_started = True
                if not job.is_cancelled:
                    with progress.watch(partial(self._advance, job)):
                        self._reply(job, partial(job.on_done, job.work()))
            except _Cancelled:
                if job.on_stopped:
                    self._reply(job, job.on_stopped)
            except Exception as error:
                self._reply(job, partial(job.on_error, error))
            with self._changed:
                self._jobs.remove(job)
                self._changed.notify_all()

    def _next(self) -> Job | None:
        with self._changed:
            while self._jobs and (left := self._held_until - monotonic()) > 0:
                self._changed.wait(left)
            if self._jobs:
                return self._jobs[0]
            self._is_running = False
            return None

    def _advance(self, job: Job, task: progress.Task) -> None:
        if job.is_cancelled or job.on_stopped:
            raise _Cancelled
        # While a report is waiting, as behind a long cell, no more pile up. A step is announced only once.
        is_due = not self._replies and monotonic() - self._reported_at >= SECONDS_BETWEEN_REPORTS
        if job.on_progress and (is_due or (not task.unit and task.label != self._reported_label)):
            self._reported_at, self._reported_label = monotonic(), task.label
            self._reply(job, partial(job.on_progress, task))

    def _reply(self, job: Job, callback: Callable[[], object]) -> None:
        with self._changed:
            self._replies.append((job, callback))
            self._changed.notify_all()
        if self._loop:
            with suppress(RuntimeError):  # the loop has been closed
                self._loop.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        with ONE_AT_A_TIME:
            while self._replies:
                job, callback = self._replies.popleft()
                if not job.is_cancelled:
                    callback()


def wait_for_all(workers: Sequence[Worker], timeout: float | None = None) -> bool:
    """`Worker.wait` for several, whose callbacks may give each other more to do."""
    deadline = None if timeout is None else monotonic() + timeout
    while busy := next((worker for worker in workers if not worker.is_idle), None):
        if not busy.wait(None if deadline is None else max(0, deadline - monotonic())):
            return False
    return True


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
