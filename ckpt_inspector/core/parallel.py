"""Reading and computing on every core. NumPy and file reads let go of the interpreter's lock, so threads will do."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

from . import progress
from .source import Source

Job = TypeVar("Job")
Result = TypeVar("Result")

SPAN_BYTES = 32 << 20  # the most of one tensor that a thread takes at a time
_MOST_THREADS = 32  # each holds a few MiB
_LEAST_JOB_BYTES = 256 << 10  # smaller jobs spend their time in Python, where threads only hinder each other
_LEAST_TOTAL_BYTES = 8 << 20
_REPORT_SECONDS = 0.05


def cores() -> int:
    """Within this process's affinity, and a container's quota."""
    import loky  # slow to import

    return int(loky.cpu_count())


def most_threads() -> int:
    return min(cores(), _MOST_THREADS)


def spans(count: int, width: int, *sources: Source) -> Iterator[tuple[int, int]]:
    """Runs of `count` elements to share out: at least one, and only one if a source has to be read in order."""
    length = SPAN_BYTES // width if all(source.is_seekable for source in sources) else max(count, 1)
    return ((start, min(start + length, count)) for start in range(0, max(count, 1), length))


def in_parallel(work: Callable[[Job], Result], jobs: Sequence[Job], nbytes: Callable[[Job], int]) -> list[Result]:
    """The results, in order. Progress reaches the caller's task, on the caller's thread.

    An error, an interrupt or a watcher that raises stops every thread at its next `progress.advance`.
    """
    large = [index for index, job in enumerate(jobs) if nbytes(job) >= _LEAST_JOB_BYTES]
    is_worth_it = len(large) > 1 and sum(nbytes(jobs[index]) for index in large) >= _LEAST_TOTAL_BYTES
    threads = min(most_threads(), len(large)) if is_worth_it else 1
    results: dict[int, Result] = {}
    if threads > 1:
        _share_out(lambda index: results.__setitem__(index, work(jobs[index])), large, threads)
    return [results[index] if index in results else work(job) for index, job in enumerate(jobs)]


def _share_out(work: Callable[[int], None], indices: Sequence[int], threads: int) -> None:
    waiting, stopping, done = iter(indices), threading.Event(), [0] * threads

    def serve(thread: int) -> None:
        def relay(task: progress.Task) -> None:
            if stopping.is_set():
                raise CancelledError
            if task.label == "":  # and not some task that the work has begun inside it
                done[thread] = task.done

        with progress.watch(relay), progress.task("", 0):
            for index in waiting:
                work(index)

    with ThreadPoolExecutor(threads, thread_name_prefix="ckpt-inspector") as pool:
        try:
            running, reported = {pool.submit(serve, thread) for thread in range(threads)}, 0
            while running:
                finished, running = wait(running, _REPORT_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                progress.advance(fresh := sum(done) - reported)
                reported += fresh
        finally:
            stopping.set()
