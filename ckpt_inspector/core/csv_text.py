"""CSV in which text from a file stays text."""

import csv
import io
from collections.abc import Iterable

from .text import printable


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """Numbers are not rounded, and None is an empty cell."""
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return out.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses another encoding


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe leads."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
