"""The tensor pane's text, as HTML. Whatever comes from a file is escaped here."""

import html
import math

from ...analysis.stats import Stats
from ...core.tensor import Tensor
from ...core.text import format_bytes, printable

TEXT = "line-height:1.45;overflow-wrap:anywhere"
MUTED = "color:var(--jp-ui-font-color2,gray)"
ALARM = "color:var(--jp-error-color1,#d32f2f);font-weight:600"


def number(value: float, digits: int = 5) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return "\N{EN DASH}" if math.isnan(value) else f"{value:.{digits}g}"


def note(text: str) -> str:
    return f'<div style="{TEXT};{MUTED}">{_escaped(text)}</div>'


def description(tensor: Tensor) -> str:
    facts = [
        "unknown shape" if tensor.shape is None else str(tensor.shape),
        tensor.dtype or "unknown dtype",
        tensor.stype,
        "not stored" if tensor.nbytes is None else format_bytes(tensor.nbytes),
    ]
    details = [f"{label}: {text}" for label, text in tensor.details().items()]
    name = f'<div style="{TEXT};font-weight:600">{_escaped(tensor.name)}</div>'
    return name + "".join(note(" · ".join(line)) for line in (facts, details) if line)


def statistics(stats: Stats) -> str:
    cells = [_cell(label, number(getattr(stats, label))) for label in ("min", "max", "mean", "std")]
    cells += [
        _cell("zeros", number(stats.zeros) + _share(stats.zeros, stats.count)),
        _cell("NaN", number(stats.nan), ALARM if stats.nan else ""),
        _cell("inf", number(stats.inf), ALARM if stats.inf else ""),
    ]
    return f'<div style="{TEXT};display:flex;flex-wrap:wrap;gap:2px 20px">{"".join(cells)}</div>'


def _share(part: int, whole: int) -> str:
    if not part:
        return ""
    percent = 100 * part / whole
    if percent < 0.1:
        return " (<0.1%)"
    return " (>99.9%)" if percent > 99.9 and part < whole else f" ({percent:.3g}%)"


def _cell(label: str, text: str, style: str = "") -> str:
    caption = f'<div style="{MUTED};font-size:11px">{label}</div>'
    return f'<div>{caption}<div data-stat="{label}" style="{style}">{_escaped(text)}</div></div>'


def _escaped(text: str) -> str:
    # The front end typesets TeX between delimiters in one run of text, so each of them is put in a run of its own.
    escaped = html.escape(printable(text))
    return escaped.replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
