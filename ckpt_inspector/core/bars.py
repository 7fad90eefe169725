"""Progress bars, for a terminal or a notebook."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from . import progress
from .text import format_bytes, printable


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw a bar for each long task in this block: in a notebook's cell, or on stderr if that is a terminal."""
    console = Console(stderr=True)
    if progress.is_watched() or not (console.is_terminal or console.is_jupyter):
        yield
        return
    label, amount = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[amount]}"))
    bars = Progress(
        label, BarColumn(), amount, TimeRemainingColumn(), console=console, transient=True, redirect_stdout=False
    )
    shown: dict[str, TaskID] = {}

    def draw(task: progress.Task) -> None:
        if task.label not in shown:
            bars.start()  # not sooner: a command may first read from the terminal
            shown[task.label] = bars.add_task(printable(task.label), amount="")
        total = max(task.total, task.done)
        bars.update(shown[task.label], completed=task.done, total=total, amount=_amount(task.done, total, task.unit))
        if task.finished:
            bars.remove_task(shown.pop(task.label))

    try:
        with progress.watch(draw):
            yield
    finally:
        bars.stop()


def _amount(done: int, total: int, unit: str) -> str:
    return f"{format_bytes(done)} of {format_bytes(total)}" if unit == "bytes" else f"{done:,} of {total:,} {unit}"
