"""A comparison as tables, for a terminal and for Markdown."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..analysis.comparison import Difference, worst_first
from ..core.text import printable
from .differences import is_misnamed
from .part_comparison import PartDifference

MOST_MARKDOWN_ROWS = 100  # a comment on a pull request has room for 65,536 characters
_TENSOR_COLUMNS = "name", "status", "max_abs_diff", "rel_diff", "other", "how", "reason"
_OUR_OWN_WORDS = "status", "kind", "max_abs_diff", "rel_diff"

Table = tuple[Sequence[str], list[Sequence[str]]]


def tables(tensors: Sequence[Difference], parts: Sequence[PartDifference]) -> Iterator[Table]:
    """The header and the rows of what is not the same, worst first. An empty column is left out."""
    if rows := [_cells(row) for row in worst_first(tensors) if row.status != "same" or row.how]:
        used = [at for at in range(len(_TENSOR_COLUMNS)) if any(row[at] for row in rows)]
        yield [_TENSOR_COLUMNS[at] for at in used], [[row[at] for at in used] for row in rows]
    if others := [part for part in parts if part.status != "same"]:
        yield PartDifference._fields, [*sorted(others, key=lambda part: part.status != "changed")]


def summary(tensors: Sequence[Difference], parts: Sequence[PartDifference]) -> str:
    counts = _counts("misnamed" if is_misnamed(row) else row.status for row in tensors)
    if parts:
        return f"Tensors: {counts or 'none'}. Besides them: {_counts(part.status for part in parts)}."
    return counts or "No stored tensors."


def markdown(paths: Sequence[str], tensors: Sequence[Difference], parts: Sequence[PartDifference]) -> Iterator[str]:
    """Lines in GitHub's dialect."""
    yield f"A is {_code(paths[0])}, and B is {_code(paths[1])}."
    yield ""
    yield f"**{summary(tensors, parts)}**"
    for header, rows in tables(tensors, parts):
        yield ""
        yield _line(header)
        yield _line("---:" if column.endswith("_diff") else "---" for column in header)
        for row in rows[:MOST_MARKDOWN_ROWS]:
            cells = zip(header, row, strict=True)
            yield _line(cell if column in _OUR_OWN_WORDS else _code(cell) for column, cell in cells)
        if len(rows) > MOST_MARKDOWN_ROWS:
            yield ""
            yield f"And {len(rows) - MOST_MARKDOWN_ROWS:,} more, which `--json` lists."


def _cells(row: Difference) -> Sequence[str]:
    is_measured = row.status in ("changed", "close")
    gap = f"{row.max_abs_diff:.6g}" if is_measured else ""
    share = f"{row.rel_diff:.3g}" if is_measured and not math.isnan(row.rel_diff) else ""
    return row.name, row.status, gap, share, row.other, row.how, row.reason


def _counts(statuses: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in Counter(statuses).items())


def _line(cells: Iterable[str]) -> str:
    """Renderers disagree on a bar that follows a backslash, so such a one is spelt out like a control character."""
    return "| " + " | ".join(cell.replace("\\|", "\\\\x7c").replace("|", "\\|") for cell in cells) + " |"


def _code(text: str) -> str:
    """In a code span, text is never a link, a mention, an image or HTML."""
    text = printable(text)
    if "`" not in text:
        return text and f"`{text}`"
    fence = "`" * (1 + max(map(len, re.findall("`+", text))))
    return f"{fence} {text} {fence}"
