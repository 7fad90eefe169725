"""Where the work runs: in this process, in a pool of local ones, or on a Dask cluster."""

import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import contextmanager
from multiprocessing import resource_tracker
from pickle import PicklingError
from typing import TYPE_CHECKING, Any, TypeVar, cast

import loky

from ..core.errors import CheckpointError, OptionError
from ..core.extras import import_extra

if TYPE_CHECKING:
    from distributed import Client

Job = TypeVar("Job")
Result = TypeVar("Result")
Work = Callable[[Sequence[Job]], list[Result]]

# Handing over a batch costs as much as a small checkpoint. Much larger ones would leave workers idle at the end.
_LARGEST_BATCH = 16
_BATCHES_PER_WORKER = 8
_PATIENCE_SETTING = "distributed.comm.timeouts.connect"
_WORK_HERE = "With workers=0 (--workers 0) the scan runs in this process."


class Pool:
    """Works in this process."""

    def run(self, work: Work[Job, Result], jobs: Sequence[Job]) -> Iterator[tuple[Job, Result | None]]:
        """Each job with its result, in any order. The result is None if the job kills every process that tries it."""
        for job in jobs:
            yield job, work([job])[0]

    def close(self) -> None:
        """Stop whatever work is left."""


class _Elsewhere(Pool, ABC):
    """Hands batches to other processes. When one dies, its jobs are tried again one at a time, to find the cause."""

    workers: int
    window: int  # batches that are out at once
    death: type[BaseException]  # what a future raises when its process is gone

    @abstractmethod
    def _submit(self, work: Work[Job, Result], batch: Sequence[Job]) -> Future[list[Result]]: ...

    def _recover(self) -> None:
        """Get ready for more work after a death."""

    def _wait(self, futures: Collection[Future[list[Result]]]) -> set[Future[list[Result]]]:
        """Until at least one is done."""
        return wait(futures, return_when=FIRST_COMPLETED).done

    def run(self, work: Work[Job, Result], jobs: Sequence[Job]) -> Iterator[tuple[Job, Result | None]]:
        size = max(1, min(_LARGEST_BATCH, len(jobs) // (self.workers * _BATCHES_PER_WORKER)))
        waiting = deque(jobs[start : start + size] for start in range(0, len(jobs), size))
        while waiting:
            suspects: list[Job] = []
            yield from self._until_a_death(work, waiting, suspects)
            if suspects:
                self._recover()
            for job in suspects:
                yield job, self._alone(work, job)

    def _until_a_death(
        self, work: Work[Job, Result], waiting: deque[Sequence[Job]], suspects: list[Job]
    ) -> Iterator[tuple[Job, Result]]:
        out: dict[Future[list[Result]], Sequence[Job]] = {}
        while out or (waiting and not suspects):
            while waiting and not suspects and len(out) < self.window:
                batch = waiting.popleft()
                out[self._submit(work, batch)] = batch
            for future in self._wait(out):
                batch = out.pop(future)
                if (results := self._results(future)) is None:
                    suspects += batch
                else:
                    yield from zip(batch, results, strict=True)

    def _alone(self, work: Work[Job, Result], job: Job) -> Result | None:
        (future,) = self._wait([self._submit(work, [job])])
        if results := self._results(future):
            return results[0]
        self._recover()
        return None

    def _results(self, future: Future[list[Result]]) -> list[Result] | None:
        try:
            return future.result()
        except self.death:
            return None


class ProcessPool(_Elsewhere):
    """loky's workers neither fork a kernel's threads nor import `__main__`, so any notebook or script can use them."""

    death = BrokenExecutor

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.window = 2 * workers
        self._pool = self._new_pool()

    def _new_pool(self) -> Any:
        # Workers are killed, and cannot remove what they have unpacked, so it goes into a folder of ours.
        self._scratch = tempfile.TemporaryDirectory(prefix="ckpt-inspector-", ignore_cleanup_errors=True)
        return loky.ProcessPoolExecutor(self.workers, initializer=_serve, initargs=(os.getpid(), self._scratch.name))

    def _submit(self, work: Work[Job, Result], batch: Sequence[Job]) -> Future[list[Result]]:
        future: Future[list[Result]] = Future()
        try:
            with _interrupts_held():  # this is when workers start
                future = self._pool.submit(work, batch)
        except BrokenExecutor as error:
            future.set_exception(error)
        return future

    def _results(self, future: Future[list[Result]]) -> list[Result] | None:
        try:
            return super()._results(future)
        except PicklingError:  # not chained, since its cause may quote them
            raise OptionError(f"the storage_options cannot be sent to another process. {_WORK_HERE}") from None

    def _recover(self) -> None:
        self.close()
        self._pool = self._new_pool()
        if self._results(self._submit(list, [])) is None:  # else each checkpoint in turn would be blamed
            raise CheckpointError(f"{sys.executable}: its worker processes die before they get any work. {_WORK_HERE}")

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)
        self._scratch.cleanup()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A new process inherits the mask, so a Ctrl-C during its imports prints no traceback."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # now, since starting it clears the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(parent: int, scratch: str) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it: an orphan would write into the tree of the next run."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    tempfile.tempdir = scratch
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # on Windows the parent may be a virtual environment's launcher
        threading.Thread(target=follow, daemon=True).start()


class DaskPool(_Elsewhere):
    """Dask itself moves the work of a lost worker, and gives up only on a batch that has killed several."""

    def __init__(self, scheduler: "str | Client") -> None:
        distributed = import_extra("distributed", "dask", str(scheduler))
        self._owns_client = not isinstance(scheduler, distributed.Client)
        self._client = _connect(distributed.Client, scheduler) if self._owns_client else cast(Any, scheduler)
        self._address = self._client.scheduler.address if self._client.scheduler else None
        if self._client.status != "running" or self._client.asynchronous:
            raise OptionError("the Dask client is closed or asynchronous. Give a running one, or an address.")
        self._executor = self._client.get_executor(pure=False)
        self.workers = max(1, sum(self._client.nthreads().values()))
        self.window = max(64, 4 * self.workers)  # with room for workers that join later
        self.death = distributed.KilledWorker
        dask = import_extra("dask", "dask", str(scheduler))
        self._patience = float(dask.utils.parse_timedelta(dask.config.get(_PATIENCE_SETTING)))

    def _submit(self, work: Work[Job, Result], batch: Sequence[Job]) -> Future[list[Result]]:
        if self._client.status != "running":
            raise self._lost()
        future: Future[list[Result]] = self._executor.submit(work, batch)
        return future

    def _wait(self, futures: Collection[Future[list[Result]]]) -> set[Future[list[Result]]]:
        """Not before the work is handed over, since an adaptive cluster starts its workers only then."""
        last_seen = time.monotonic()
        while not (done := wait(futures, min(1.0, self._patience), FIRST_COMPLETED).done):
            if self._has_workers():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen >= self._patience:
                raise CheckpointError(
                    f"{self._address}: the cluster has had no workers for {self._patience:g} s. Start one with "
                    f"`dask worker {self._address}`, or raise Dask's setting {_PATIENCE_SETTING}."
                )
        return done

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.nthreads())
        except (OSError, RuntimeError, AttributeError):  # a client that has lost its scheduler has none to ask
            raise self._lost() from None

    def _results(self, future: Future[list[Result]]) -> list[Result] | None:
        try:
            return super()._results(future)
        except CancelledError:
            raise self._lost() from None
        except Exception as error:  # a checkpoint's own faults come back as rows, so this is the cluster's
            raise CheckpointError(
                f"{self._address}: the cluster could not run the scan ({type(error).__name__}: {error}). "
                "Check that its workers have this version of ckpt_inspector."
            ) from error

    def _lost(self) -> CheckpointError:
        return CheckpointError(f"{self._address}: the Dask scheduler was lost, or cancelled the scan. Run it again.")

    def close(self) -> None:
        if self._client.status == "running":
            self._executor.shutdown(wait=False)
        if self._owns_client:
            self._client.close()


def _connect(client: Callable[..., Any], scheduler: object) -> Any:
    # Given no address, Dask would start a cluster of its own.
    if not (isinstance(scheduler, str) and scheduler.strip()) and not hasattr(scheduler, "scheduler_address"):
        raise OptionError(f"the scheduler {scheduler!r} is neither an address, such as tcp://host:8786, nor a Client.")
    try:
        return client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CheckpointError(
            f"{scheduler}: no Dask scheduler answers there ({error}). Check the address that `dask scheduler` printed."
        ) from error
