"""A checkpoint shown by itself, as text and as HTML that needs no JavaScript."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..analysis.nesting import nest, slot_owners
from ..core.findings import Finding
from ..core.tensor import Tensor
from ..core.text import counted, format_bytes, printable
from . import markup
from .table.columns import NOT_STORED, SLOT_MARK, STORAGE

_MOST_ROWS = 20
_MOST_FINDINGS = 10
_NOT_CHECKED = "These findings hold for any target, and values were not read: use .diagnose(target=..., values=True)."
_NOT_RUNNING = "This is a saved summary of an inspector that is not running. Run the cell again to revive it."

# A sanitiser drops an attribute silently, but may print a tag as text: nbconvert's does so for style, p and th.
# Text takes the page's colour and the rest is translucent, which suits light and dark themes.
_CELL = "padding:0.2em 0.8em;text-align:left;overflow-wrap:anywhere"
_TABLE = "border-collapse:collapse;margin:0.5em 0;table-layout:auto"
_TONES = {"error": "#d44", "warning": "#d90", "info": "#38d"}


def cells(row: Tensor) -> list[str]:
    """A tensor under `STORAGE`, as printable text."""
    shape = "?" if row.shape is None else str(row.shape)
    size = NOT_STORED if row.nbytes is None else format_bytes(row.nbytes)
    return [printable(cell) for cell in (row.name, shape, row.dtype or "?", row.stype, row.collection or "", size)]


@dataclass(frozen=True)
class StaticSummary:
    """`findings` is None if no check has been made; `target` and `values` say what they cover."""

    name: str
    facts: Mapping[str, str]
    rows: Sequence[Tensor]
    findings: Sequence[Finding] | None
    target: str | None = None
    values: bool = False

    def text(self) -> str:
        lines = [f"Checkpoint {printable(self.name)}"]
        lines += aligned([[printable(label), printable(value)] for label, value in self.facts.items()])
        lines.append("")
        for finding in (self.findings or ())[:_MOST_FINDINGS]:
            lines += textwrap.wrap(printable(str(finding)), 100, subsequent_indent="  ", break_on_hyphens=False)
        lines += self._findings_notes()
        if self.rows:
            lines += ["", *aligned([STORAGE, *first_lines(self.rows).values()]), *self._rows_notes()]
        return "\n".join(lines)

    def html(self) -> str:
        facts = "".join(_row_html([_tag("b", label), _tag("span", value)]) for label, value in self.facts.items())
        parts = [f'<div>Checkpoint {_tag("b", self.name)}</div><table style="{_TABLE}">{facts}</table>']
        parts += map(_finding_html, (self.findings or ())[:_MOST_FINDINGS])
        parts += map(_note_html, self._findings_notes())
        if self.rows:
            head = _row_html(_tag("b", column) for column in STORAGE)
            body = "".join(_row_html(map(markup.text, line)) for line in first_lines(self.rows).values())
            parts.append(f'<table style="{_TABLE}">{head}{body}</table>')
            parts += map(_note_html, self._rows_notes())
        # The two other classes keep MathJax from typesetting a name with dollar signs.
        return f'<div class="ckpt-static tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _findings_notes(self) -> list[str]:
        if self.findings is None:
            return ["Findings: not checked. Use .diagnose()."]
        notes = [] if self.findings else ["Nothing was found wrong in the headers or the graph."]
        if (hidden := len(self.findings) - _MOST_FINDINGS) > 0:
            notes.append(f"{counted(hidden, 'more finding')} in .diagnose().")
        if not self.target and not self.values:
            return [*notes, _NOT_CHECKED]
        checked = f"Checked for {self.target}" if self.target else "No target was chosen"
        return [*notes, f"{checked}, and values were {'read' if self.values else 'not read'}."]

    def _rows_notes(self) -> list[str]:
        hidden = len(self.rows) - _MOST_ROWS
        return [f"{counted(hidden, 'more tensor')} in .table()."] if hidden > 0 else []


def saved_html(summary: StaticSummary | None, findings: Sequence[Finding], python: str) -> str:
    """Stands for a widget that is not running. `python` applies its fixes; `findings` count if nothing is open."""
    style = "margin:0.4em 0;padding:0.3em 0.6em;border-left:4px solid #888;background:#8882"
    parts = [f'<div class="ckpt-saved-note" style="{style}">{_NOT_RUNNING}</div>']
    parts += [summary.html()] if summary else [_note_html("No checkpoint was open."), *map(_finding_html, findings)]
    if python:
        parts += [_note_html("That is with these fixes, which the source file does not have:")]
        parts += [f"<pre>{markup.lines(python.rstrip())}</pre>"]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def first_lines(rows: Sequence[Tensor], most: int = _MOST_ROWS) -> dict[str, list[str]]:
    """By name, the cells of the rows that there is room for, with optimizer slots under their parameters."""
    by_name = {row.name: row for row in rows}
    order, nested = nest(list(by_name), slot_owners(rows))
    lines = {name: cells(by_name[name]) for name in order[:most]}
    return {name: [SLOT_MARK + first if name in nested else first, *rest] for name, (first, *rest) in lines.items()}


def aligned(lines: Sequence[Sequence[str]]) -> list[str]:
    """Rows of cells as indented lines, in columns."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _tag(tag: str, text: str, style: str = "") -> str:
    attribute = f' style="{style}"' if style else ""
    return f"<{tag}{attribute}>{markup.text(text)}</{tag}>"


def _row_html(contents: Iterable[str]) -> str:
    return "<tr>" + "".join(f'<td style="{_CELL}">{content}</td>' for content in contents) + "</tr>"


def _note_html(text: str) -> str:
    return _tag("div", text, "margin:0.4em 0;opacity:0.75")


def _finding_html(finding: Finding) -> str:
    tone = _TONES[finding.severity]
    style = f"margin:0.4em 0;padding:0.3em 0.6em;border-left:4px solid {tone};background:{tone}2"
    return f'<div style="{style}">{markup.finding(finding, with_code=True)}</div>'
