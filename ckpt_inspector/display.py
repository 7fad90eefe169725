"""A checkpoint shown by itself, as text and as HTML that needs no JavaScript."""

import html
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from .analysis.nesting import nest, slot_owners
from .core.findings import Finding
from .core.tensor import Tensor
from .core.text import counted, format_bytes, printable

COLUMNS = ("name", "shape", "dtype", "stype", "collection", "size")
SLOT_MARK = "└ "
_MOST_ROWS = 20
_MOST_FINDINGS = 10
_NOT_CHECKED = "No target was checked and values were not read: use .diagnose(target=..., values=True)."

# Text takes the page's colour and the rest is translucent, so one style suits light and dark themes.
_STYLE = """<style>
.ckpt-static table { border-collapse: collapse; margin: 0.5em 0; table-layout: auto; }
.ckpt-static table tr :is(th, td) { padding: 0.2em 0.8em; text-align: left; overflow-wrap: anywhere; }
.ckpt-static thead { border-bottom: 1px solid #8888; }
.ckpt-static table.ckpt-rows tr > :last-child { text-align: right; white-space: nowrap; }
.ckpt-static p { margin: 0.4em 0; }
.ckpt-static .ckpt-note { opacity: 0.75; }
.ckpt-static .ckpt-finding { padding: 0.3em 0.6em; border-left: 4px solid #38d; background: #38d2; }
.ckpt-static .ckpt-warning { border-color: #d90; background: #d902; }
.ckpt-static .ckpt-error { border-color: #d44; background: #d442; }
</style>"""


def cells(row: Tensor) -> list[str]:
    """A tensor under `COLUMNS`, as printable text."""
    shape = "?" if row.shape is None else str(row.shape)
    size = "not stored" if row.nbytes is None else format_bytes(row.nbytes)
    return [printable(cell) for cell in (row.name, shape, row.dtype or "?", row.stype, row.collection or "", size)]


def as_text(name: str, summary: Mapping[str, str], rows: Sequence[Tensor], findings: Sequence[Finding]) -> str:
    lines = [f"Checkpoint {printable(name)}"]
    lines += aligned([[printable(label), printable(value)] for label, value in summary.items()])
    lines.append("")
    for finding in findings[:_MOST_FINDINGS]:
        lines += textwrap.wrap(printable(str(finding)), 100, subsequent_indent="  ", break_on_hyphens=False)
    lines += _findings_notes(findings)
    if rows:
        lines += ["", *aligned([COLUMNS, *_first_lines(rows)]), *_rows_notes(rows)]
    return "\n".join(lines)


def as_html(name: str, summary: Mapping[str, str], rows: Sequence[Tensor], findings: Sequence[Finding]) -> str:
    facts = "".join(f"<tr>{_tag('th', label)}{_tag('td', value)}</tr>" for label, value in summary.items())
    parts = [f"<p>Checkpoint {_tag('b', name)}</p><table>{facts}</table>"]
    parts += map(_finding_html, findings[:_MOST_FINDINGS])
    parts += map(_note_html, _findings_notes(findings))
    if rows:
        head, body = _row_html("th", COLUMNS), "".join(_row_html("td", line) for line in _first_lines(rows))
        parts.append(f'<table class="ckpt-rows"><thead>{head}</thead><tbody>{body}</tbody></table>')
        parts += map(_note_html, _rows_notes(rows))
    # The two other classes keep MathJax from typesetting a name with dollar signs.
    return f'<div class="ckpt-static tex2jax_ignore mathjax_ignore">{_STYLE}{"".join(parts)}</div>'


def _first_lines(rows: Sequence[Tensor]) -> list[list[str]]:
    """The cells of the rows that there is room for, with optimizer slots under their parameters."""
    by_name = {row.name: row for row in rows}
    order, nested = nest(list(by_name), slot_owners(rows))
    lines = {name: cells(by_name[name]) for name in order[:_MOST_ROWS]}
    return [[SLOT_MARK * (name in nested) + first, *rest] for name, (first, *rest) in lines.items()]


def _findings_notes(findings: Sequence[Finding]) -> list[str]:
    if not findings:
        return ["Nothing was found wrong in the headers or the graph.", _NOT_CHECKED]
    hidden = len(findings) - _MOST_FINDINGS
    return [f"{counted(hidden, 'more finding')} in .diagnose().", _NOT_CHECKED] if hidden > 0 else [_NOT_CHECKED]


def _rows_notes(rows: Sequence[Tensor]) -> list[str]:
    hidden = len(rows) - _MOST_ROWS
    return [f"{counted(hidden, 'more tensor')} in .table()."] if hidden > 0 else []


def aligned(lines: Sequence[Sequence[str]]) -> list[str]:
    """Rows of cells as indented lines, in columns."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _tag(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(printable(text))}</{tag}>"


def _row_html(tag: str, texts: Iterable[str]) -> str:
    return f"<tr>{''.join(_tag(tag, text) for text in texts)}</tr>"


def _note_html(text: str) -> str:
    return f'<p class="ckpt-note">{html.escape(text)}</p>'


def _finding_html(finding: Finding) -> str:
    words = (_tag("b", finding.severity), _tag("code", finding.code), _tag("span", finding.message))
    return f'<p class="ckpt-finding ckpt-{finding.severity}">{" ".join(words)}</p>'
