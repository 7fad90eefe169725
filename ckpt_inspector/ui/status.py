"""The place in a pane where its progress, results and errors appear."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

import ipywidgets as w

from ..core import progress
from ..core.errors import CheckpointError
from ..views import markup
from .controls import column, prose, row, set_html, set_visible, styled

_SECONDS_BETWEEN_UPDATES = 0.2


class Status:
    def __init__(self) -> None:
        self.error = ""
        self._progress: Any = None  # made when first needed, which in most panes is never
        self._message = prose()
        self._updated_at = 0.0
        self.widget = styled(column(self._message), "status")
        self.clear()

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
            if self._progress is not None:
                set_visible(self._progress, False)

    def fail(self, error: BaseException) -> None:
        message, details = "Interrupted." if isinstance(error, KeyboardInterrupt) else str(error), ""
        if not isinstance(error, CheckpointError | KeyboardInterrupt):
            trace = markup.code("".join(traceback.format_exception(error)))
            message = f"Unexpected {type(error).__name__}: {error}"
            details = f"<details><summary>Traceback</summary>{trace}</details>"
        self._show(markup.notice(message, "error") + details)
        self.error = message

    def _show(self, html: str) -> None:
        self.error = ""
        set_html(self._message, html)

    def _advance(self, task: progress.Task) -> None:
        if (now := monotonic()) - self._updated_at < _SECONDS_BETWEEN_UPDATES:
            return
        self._updated_at = now
        if self._progress is None:
            self._progress = row(styled(w.FloatProgress(max=1), "progress"), prose())
            self.widget.children = (self._progress, self._message)
        bar, label = self._progress.children
        bar.value = min(1, task.done / max(1, task.total))
        label.value = markup.progress(task)
        set_visible(self._progress, True)
