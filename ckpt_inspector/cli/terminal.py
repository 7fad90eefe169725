"""Output for people. Every string is shown as it is: never as rich's markup, never as a control sequence."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
from rich.text import Text

from ..core import progress
from ..core.text import printable
from ..display import aligned


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which here means that errors were found


class Terminal:
    def __init__(self) -> None:
        self._console = _Console(markup=False, emoji=False, highlight=False)

    def line(self, text: str = "", style: str = "", indent: int = 0) -> None:
        """One line, never broken, so that a path or a command can be copied."""
        self._console.print(Text(" " * indent + printable(text), style), soft_wrap=True)

    def paragraph(self, text: str, style: str = "", indent: int = 0) -> None:
        """Prose, wrapped between words on a terminal and left whole in a pipe."""
        if not self._console.is_terminal:
            self.line(text, style, indent)
            return
        width = max(self._console.width - indent, 20)
        for line in Text(printable(text)).wrap(self._console, width, overflow="fold"):
            self.line(line.plain.rstrip(), style, indent)

    def table(self, rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> None:
        """A line per row. Unlike rich's tables, it never cuts a name, and suits 100,000 rows."""
        lines = aligned([[printable(cell) for cell in row] for row in [header, *rows] if row])
        if header:
            self.line(lines.pop(0), "bold")
        if lines:
            self._console.out("\n".join(lines))


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw a bar for each long task in this block, on stderr if that is a terminal."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield
        return
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn(True), TimeRemainingColumn())
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    shown: dict[str, TaskID] = {}

    def draw(task: progress.Task) -> None:
        if task.label not in shown:
            bars.start()  # not sooner: a command may first read from the terminal
            shown[task.label] = bars.add_task(printable(task.label))
        bars.update(shown[task.label], completed=task.done, total=max(task.total, task.done))
        if task.finished:
            bars.remove_task(shown.pop(task.label))

    try:
        with progress.watch(draw):
            yield
    finally:
        bars.stop()
