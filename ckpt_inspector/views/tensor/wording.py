"""The tensor pane's text, as HTML."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...analysis.stats import Stats
from ...core.tensor import Tensor
from ...core.text import format_bytes
from .. import markup
from ..table.columns import MOMENTS, NOT_STORED
from .palette import INF, NAN

LONGEST_STRING = 200
NOTHING_SELECTED = "Click a row of the table to see a tensor's statistics and plots."
TEXT = "line-height:1.45;overflow-wrap:anywhere"
MUTED = "color:var(--jp-ui-font-color2,gray)"
ALARM = "color:var(--jp-error-color1,#d32f2f);font-weight:600"


def number(value: float, digits: int = 5) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return "\N{EN DASH}" if math.isnan(value) else f"{value:.{digits}g}"


def note(text: str) -> str:
    return f'<div style="{TEXT};{MUTED}">{markup.text(text)}</div>'


def description(tensor: Tensor) -> str:
    facts = [
        "unknown shape" if tensor.shape is None else str(tensor.shape),
        tensor.dtype or "unknown dtype",
        tensor.stype,
        NOT_STORED if tensor.nbytes is None else format_bytes(tensor.nbytes),
    ]
    return f'<div class="ckpt-heading"><b>{markup.text(tensor.name)}</b> {markup.muted(" · ".join(facts))}</div>'


def details(tensor: Tensor) -> str:
    """Whose state it is, and what only its format says of it, if anything."""
    facts = tensor.details()
    if (slot := tensor.slot) and slot.parameter_name is not None:
        how = " (inferred from the order and shapes of the parameters)" if slot.is_inferred else ""
        facts = {"Optimizer state of": slot.parameter_name + how} | facts
    line = " · ".join(f"{label}: {text}" for label, text in facts.items())
    return line and note(line)


def statistics(stats: Stats | None, size: int = 0) -> str:
    """With no `stats`, blanks that keep their place. `size` is the tensor's, of which they may cover a sample."""
    if stats is None:
        cells = [_cell(label, "\N{EN DASH}") for label in (*MOMENTS, "zeros", "NaN", "inf")]
    else:
        cells = [_cell(label, number(getattr(stats, label), 4)) for label in MOMENTS]
        cells += [
            _cell("zeros", number(stats.zeros) + _share(stats.zeros, stats.count)),
            _cell("NaN", number(stats.nan), ALARM if stats.nan else ""),
            _cell("inf", number(stats.inf), ALARM if stats.inf else ""),
        ]
    line = f'<div class="ckpt-figures">{"".join(cells)}</div>'
    if stats and stats.count < size:
        line += note(f"These figures are for a sample: {stats.count:,} of {size:,} values. The rest may hold NaN.")
    return line


def legend(nan: int, inf: int, stats: Stats) -> str:
    """The key to a view that takes in so many NaN and infinities, with those that it leaves out."""
    keys = []
    for label, sign, colour, shown, known in (("NaN", "✖", NAN, nan, stats.nan), ("inf", "◆", INF, inf, stats.inf)):
        if shown or known:
            words = f"{shown:,} {label}" + (f" in this view, {known - shown:,} outside it" if known > shown else "")
            keys.append((colour, sign, words))
    return colour_key(keys) if keys else ""


def colour_key(keys: Sequence[tuple[str, str, str]]) -> str:
    """Each key is a colour, the sign that is drawn in it, and what that means."""
    spans = (
        f'<span><span style="color:{colour}">{sign}</span> {markup.text(words)}</span>' for colour, sign, words in keys
    )
    return f'<div class="ckpt-legend">{"".join(spans)}</div>'


def value_table(values: np.ndarray, corner: Sequence[int], columns: int, marked: Sequence[bool]) -> str:
    """A window whose first element has the index `corner`. A vector is wrapped into rows of `columns`."""
    if values.ndim >= 2:
        columns = values.shape[-1]
        heads, first, step = [str(corner[-1] + n) for n in range(columns)], corner[-2], 1
    else:
        heads, first, step = [f"+{n}" for n in range(min(columns, values.size))], sum(corner), columns
    cells = [_value_cell(value, is_marked) for value, is_marked in zip(values.ravel(), marked, strict=True)]
    rows = (
        f"<tr><th>{first + line * step}</th>{''.join(cells[start : start + columns])}</tr>"
        for line, start in enumerate(range(0, len(cells), columns))
    )
    head = "".join(f"<th>{label}</th>" for label in ("", *heads))
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
    return f'<div class="ckpt-window" tabindex="0" role="group" aria-label="Window of values">{table}</div>'


def _value_cell(value: Any, is_marked: bool) -> str:
    if isinstance(value, bytes | str):
        start = value[:LONGEST_STRING]
        text = start.decode(errors="backslashreplace") if isinstance(start, bytes) else start
        return f'<td class="ckpt-string">{markup.text(text)}{"…" if len(value) > LONGEST_STRING else ""}</td>'
    with np.errstate(invalid="ignore"):
        colour = NAN if np.isnan(value) else INF if np.isinf(value) else ""
        style = f"color:{colour};font-weight:700" if colour else MUTED if value == 0 else ""
    mark = ' aria-current="true"' if is_marked else ""
    return f'<td{mark} style="{style}">{str(value).replace("nan", "NaN")}</td>'


def _share(part: int, whole: int) -> str:
    if not part:
        return ""
    percent = 100 * part / whole
    if percent < 0.1:
        return " (<0.1%)"
    return " (>99.9%)" if percent > 99.9 and part < whole else f" ({percent:.3g}%)"


def _cell(label: str, text: str, style: str = "") -> str:
    return f'<span>{markup.muted(label)} <span data-stat="{label}" style="{style}">{markup.text(text)}</span></span>'
