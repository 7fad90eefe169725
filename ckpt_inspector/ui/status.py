"""The place in a pane where its progress, results and errors appear."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, TypeVar

import ipywidgets as w

from ..core import progress
from ..core.errors import CheckpointError
from ..views import markup
from ..views.screen_words import for_the_screen
from ..workspace.worker import ONE_AT_A_TIME, Job, Worker
from .controls import class_names, prose, row, set_class, set_html, set_visible, styled

T = TypeVar("T")

_SECONDS_BETWEEN_UPDATES = 0.2


class Status:
    def __init__(self) -> None:
        self.error = ""
        self._progress: Any = None  # made when first needed, which in most panes is never
        self._job: Job | None = None
        self._on_end: Callable[[], object] = lambda: None
        self._writes = False
        self._message: Any = None  # likewise
        self._updated_at = 0.0
        self.widget = w.VBox(_dom_classes=class_names("column", "status"))

    def clear(self) -> None:
        self._show("")

    def say(self, message: str, tone: str = "info") -> None:
        self._show(markup.notice(message, tone))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show the block's progress, and its error instead of raising it: a notebook hides what a callback raises."""
        self._updated_at = monotonic()  # so that quick work shows no bar
        try:
            with progress.watch(self._advance):
                yield
        except (Exception, KeyboardInterrupt) as error:
            self.fail(error)
        finally:
            if self._job is None:
                self._hide_progress()

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def run(
        self,
        worker: Worker,
        label: str,
        work: Callable[[], T],
        on_done: Callable[[T], object],
        on_end: Callable[[], object] = lambda: None,
        *,
        writes: bool = False,
    ) -> None:
        """Do `work` on the worker's thread, with a bar and Cancel, in place of any work that was started here before.

        `on_end` is called however it ends, and before `on_done`. If the work `writes` files, Cancel waits to hear
        that it has stopped, and where it came too late `on_done` is called all the same.
        """

        def finish(show: Callable[[], object]) -> None:
            self._end()
            with self.reporting():
                show()

        self.stop()
        self._on_end, self._writes = on_end, writes
        self._job = worker.submit(
            work,
            lambda result: finish(lambda: on_done(result)),
            lambda error: finish(lambda: self.fail(error)),
            self._show_task,
        )
        self._show_progress(None, markup.muted(f"{label}…"))

    def stop(self) -> None:
        """Cancel the work that `run` started, and say nothing of it."""
        if self._job:
            self._job.cancel()
            self._end()

    def fail(self, error: BaseException) -> None:
        message, details = "Interrupted." if isinstance(error, KeyboardInterrupt) else for_the_screen(str(error)), ""
        if not isinstance(error, CheckpointError | KeyboardInterrupt):
            trace = markup.code("".join(traceback.format_exception(error)))
            message = f"Unexpected {type(error).__name__}: {error}"
            details = f"<details><summary>Traceback</summary>{trace}</details>"
        self._show(markup.notice(message, "error") + details)
        self.error = message

    def _show(self, html: str) -> None:
        self.error = ""
        if html and self._message is None:
            self._message = prose()
            self.widget.children += (self._message,)
        if self._message is not None:
            set_html(self._message, html)

    def _advance(self, task: progress.Task) -> None:
        if (now := monotonic()) - self._updated_at < _SECONDS_BETWEEN_UPDATES:
            return
        self._updated_at = now
        self._show_task(task)

    def _show_task(self, task: progress.Task) -> None:
        if not (self._job and self._job.on_stopped):
            self._show_progress(min(1, task.done / task.total) if task.total else None, markup.progress(task))

    def _show_progress(self, share: float | None, html: str) -> None:
        """With no `share`, the bar only shows that work is going on."""
        if self._progress is None:
            button = w.Button(description="Cancel")
            button.on_click(lambda _: self._cancel())
            self._progress = row(styled(w.FloatProgress(max=1), "progress"), prose(), button)
            self.widget.children = (self._progress, *self.widget.children)
        bar, label, button = self._progress.children
        bar.value, label.value = 1 if share is None else share, html
        set_class(bar, "unmeasured", share is None)
        set_visible(button, self.is_busy)
        set_visible(self._progress, True)

    def _hide_progress(self) -> None:
        if self._progress is not None:
            set_visible(self._progress, False)

    def _cancel(self) -> None:
        with ONE_AT_A_TIME:
            if (job := self._job) is None:
                return
            job.interrupt(self._say_cancelled)  # first, so that a job which starts just now stops at once
            if self._writes and job.has_started:
                self._show_progress(None, markup.muted("Stopping…"))
            else:
                self._say_cancelled()

    def _say_cancelled(self) -> None:
        self.stop()
        self.say("Cancelled. Nothing was written." if self._writes else "Cancelled.")

    def _end(self) -> None:
        self._job = None
        self._hide_progress()
        self._on_end()
