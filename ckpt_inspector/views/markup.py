"""Small pieces of HTML. Every argument is text, and is escaped here."""

import html
from collections.abc import Iterable, Sequence

from ..core.text import printable
from ..editing.history import Applied

_MOST_LINES = 200


def text(value: object) -> str:
    return "\n".join(html.escape(printable(line)) for line in str(value).split("\n"))


def muted(value: str) -> str:
    return f'<span class="ckpt-muted">{text(value)}</span>'


def badge(label: str, tone: str) -> str:
    """`tone` is a severity or a safety."""
    return f'<span class="ckpt-badge ckpt-{text(tone)}">{text(label)}</span>'


def code(source: str) -> str:
    return f'<pre class="ckpt-code">{text(source.rstrip())}</pre>'


def notice(message: str, tone: str) -> str:
    role = "alert" if tone == "error" else "status"
    return f'<div role="{role}" class="ckpt-notice ckpt-{text(tone)}">{text(message)}</div>'


def labelled(groups: Iterable[tuple[str, Sequence[object]]]) -> str:
    """Lines under their labels. A label with no lines is left out."""
    rows = []
    for label, lines in groups:
        rest = [f"and {len(lines) - _MOST_LINES:,} more"] if len(lines) > _MOST_LINES else []
        if items := "".join(f"<div>{text(line)}</div>" for line in [*lines[:_MOST_LINES], *rest]):
            rows.append(f"<dt>{text(label)}</dt><dd>{items}</dd>")
    return f'<dl class="ckpt-lines">{"".join(rows)}</dl>'


def effects(applied: Applied) -> str:
    return labelled([("Changed", applied.changes), ("Lost", [loss.brief() for loss in applied.lost])])
