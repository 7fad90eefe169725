"""Small pieces of HTML. Every argument is text, and is escaped here."""

import base64
import html
import re
from collections.abc import Iterable, Mapping, Sequence

from ..core.findings import Finding
from ..core.losses import Loss
from ..core.progress import Task
from ..core.text import format_bytes, printable

_MOST_LINES = 200
_AFTER_SEPARATOR = re.compile(r"(?<=[._/])")


def text(value: object) -> str:
    """The one place where text becomes HTML. Control characters, line breaks among them, are spelt out."""
    return html.escape(printable(str(value)))


def lines(value: object) -> str:
    """Text that keeps its line breaks."""
    return "\n".join(map(text, str(value).split("\n")))


def breakable(name: str) -> str:
    """A name that may wrap after its separators."""
    return "<wbr>".join(map(text, filter(None, _AFTER_SEPARATOR.split(name))))


def muted(value: str) -> str:
    return f'<span class="ckpt-muted">{text(value)}</span>'


def badge(label: str, tone: str) -> str:
    """`tone` is a severity or a safety."""
    return f'<b class="ckpt-badge ckpt-{text(tone)}">{text(label)}</b>'


def code(source: str) -> str:
    return f'<pre class="ckpt-code">{lines(source.rstrip())}</pre>'


def notice(message: str, tone: str) -> str:
    role = "alert" if tone == "error" else "status"
    return f'<div role="{role}" class="ckpt-notice ckpt-{text(tone)}">{lines(message)}</div>'


def finding(found: Finding, with_code: bool = False) -> str:
    """Wherever a finding is shown, this is inside its frame."""
    parts = [badge(found.severity, found.severity)]
    if found.unchecked:
        parts.append(badge("not checked", "warning"))
    if found.explains_error:
        parts.append(badge("explains your error", "info"))
    if with_code:
        parts.append(f"<code>{text(found.code)}</code>")
    return " ".join([*parts, f'<span class="ckpt-message">{text(found.message)}</span>'])


def progress(task: Task) -> str:
    if task.unit != "bytes":
        return muted(f"{task.label}: {task.done:,} of {task.total:,} {task.unit}" if task.unit else f"{task.label}…")
    return muted(f"{task.label}: {format_bytes(task.done)} of {format_bytes(task.total)}")


def download_link(name: str, content: bytes, label: str, media_type: str = "application/octet-stream") -> str:
    address = f"data:{media_type};base64,{base64.b64encode(content).decode('ascii')}"
    return f'<a download="{text(name)}" href="{address}">{text(label)}</a>'


def labelled(groups: Mapping[str, Sequence[object]]) -> str:
    """Lines under their labels. A label with no lines is left out."""
    rows = []
    for label, values in groups.items():
        rest = [f"and {len(values) - _MOST_LINES:,} more"] if len(values) > _MOST_LINES else []
        if items := "".join(f"<div>{lines(value)}</div>" for value in [*values[:_MOST_LINES], *rest]):
            rows.append(f"<dt>{text(label)}</dt><dd>{items}</dd>")
    return f'<dl class="ckpt-lines">{"".join(rows)}</dl>'


def effects(changes: Sequence[str], lost: Iterable[Loss], is_preview: bool = False, steps: Sequence[str] = ()) -> str:
    """What a fix or an export did or, in a preview, would do."""
    labels = ("Would change", "Would lose") if is_preview else ("Changed", "Lost")
    return labelled({"Steps": steps, labels[0]: changes, labels[1]: [loss.brief() for loss in lost]})
