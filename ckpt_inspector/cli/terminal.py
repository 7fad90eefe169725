"""Output for people. Every string is shown as it is: never as rich's markup, never as a control sequence."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from ..core.text import printable
from ..views.static_summary import aligned
from .wording import for_the_shell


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
        """Prose, wrapped between words on a terminal and left whole in a pipe. It names options, not Python's."""
        text = for_the_shell(text)
        if not self._console.is_terminal:
            self.line(text, style, indent)
            return
        width = max(self._console.width - indent, 20)
        for line in Text(printable(text)).wrap(self._console, width, overflow="fold"):
            self.line(line.plain.rstrip(), style, indent)

    def table(self, rows: Iterable[Sequence[str]], header: Sequence[str] = (), indent: int = 0) -> None:
        """A line per row. Unlike rich's tables, it never cuts a name, and suits 100,000 rows."""
        lines = aligned([[printable(cell) for cell in row] for row in [header, *rows] if row])
        if header:
            self.line(lines.pop(0), "bold", indent)
        if lines:
            self._console.out("\n".join(" " * indent + line for line in lines))
