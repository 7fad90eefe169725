import threading

import pytest

from ckpt_inspector.core import parallel, progress
from ckpt_inspector.core.computed import joined
from ckpt_inspector.core.source import MemorySource

LARGE = 8 << 20


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 3)


def forever(job):
    while True:
        progress.advance(1)


def test_large_jobs_run_side_by_side_and_come_back_in_order():
    together = threading.Barrier(3, timeout=30)

    def work(size):
        if size >= LARGE:
            together.wait()
        return size, threading.current_thread() is threading.main_thread()

    sizes = [LARGE + 2, 5, LARGE + 1, LARGE, 7]
    assert parallel.in_parallel(work, sizes, int) == [(size, size < LARGE) for size in sizes]


def test_progress_adds_up_on_the_callers_thread():
    seen = []
    with progress.watch(lambda task: seen.append((task.done, threading.get_ident()))), progress.task("All", 0):
        parallel.in_parallel(progress.advance, [LARGE] * 7 + [3], int)
    assert seen[-1][0] == 7 * LARGE + 3
    assert {thread for _, thread in seen} == {threading.get_ident()}


def test_an_error_stops_the_other_threads():
    with pytest.raises(ZeroDivisionError):
        parallel.in_parallel(lambda job: forever(job) if job else 1 / job, [1, 1, 0], lambda _: LARGE)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("ckpt-inspector_")]


def test_an_interrupt_stops_every_thread():
    def interrupt(task):
        if task.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.watch(interrupt), progress.task("All", 0):
        parallel.in_parallel(forever, [1, 2, 3], lambda _: LARGE)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("ckpt-inspector_")]


def test_only_seekable_sources_are_split(monkeypatch):
    monkeypatch.setattr(parallel, "SPAN_BYTES", 16)
    stored = MemorySource("file", bytes(40))
    assert list(parallel.spans(10, 4, stored)) == [(0, 4), (4, 8), (8, 10)]
    assert list(parallel.spans(10, 4, stored, joined("file", [stored]))) == [(0, 10)]
    assert list(parallel.spans(0, 4, stored)) == [(0, 0)]
