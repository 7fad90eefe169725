"""How a comparison is worded and plotted. "Here" is the open checkpoint, and "there" the other."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from ..analysis.comparison import Difference
from ..analysis.stats import has_stats
from ..core.tensor import Tensor
from ..core.text import printable
from . import markup
from .part_comparison import PartDifference
from .tensor.histogram import on_shared_bins
from .tensor.palette import ACCENT, WARM

_LINE = "{:>12}  {:<12}  {}"
HEADING = _LINE.format("max_abs_diff", "status", "name")
MOST_PARTS = 20
_SIDES = "A is the other checkpoint, and B the open one."
_STATUSES = {
    "changed": ("changed", "warning"),
    "reshaped": ("reshaped", "error"),
    "not_compared": ("not compared", "warning"),
    "only_b": ("only here", "info"),
    "only_a": ("only there", "info"),
    "same": ("same", "safe"),
}
ORDERS: dict[str, Callable[[Difference], Any]] = {
    # What cannot be subtracted, such as a new NaN, matters most.
    "Largest difference first": lambda row: -math.inf if math.isnan(row.max_abs_diff) else -row.max_abs_diff,
    "By status": lambda row: list(_STATUSES).index(row.status),
    "By name": lambda row: row.name,
    "In file order": lambda _: 0,
}


def counts_html(label: str, rows: Sequence[Difference]) -> str:
    counts = Counter[str](each.status for each in rows)
    badges = [markup.badge(f"{counts[key]:,} {word}", tone) for key, (word, tone) in _STATUSES.items() if counts[key]]
    verdict = [markup.muted("No tensor differs.")] if counts["same"] == len(rows) else []
    return " ".join([f"Compared with <b>{markup.text(label)}</b>:", *badges, *verdict])


def parts_html(parts: Sequence[PartDifference]) -> str:
    rows = [part for part in parts if part.status != "same"]
    lines = [
        f"{markup.badge(*_STATUSES[status])} {kind} <b>{markup.text(name)}</b> {markup.muted(detail)}"
        for name, kind, status, detail in rows[:MOST_PARTS]
    ]
    if len(rows) > MOST_PARTS:
        lines.append(markup.muted(f"And {len(rows) - MOST_PARTS:,} more, which ci.diff_parts lists."))
    return "<br>".join([markup.muted(f"Besides the tensors. {_SIDES}"), *lines]) if rows else ""


def list_line(difference: Difference) -> str:
    gap = f"{difference.max_abs_diff:.4g}"
    if math.isnan(difference.max_abs_diff):
        gap = "NaN" if difference.status == "changed" else "\N{EN DASH}"
    return _LINE.format(gap, _STATUSES[difference.status][0], printable(difference.name))


def sides_html(name: str, here: Tensor | None, there: Tensor | None, reason: str) -> str:
    """`reason` says why the two were not compared, if they were not."""
    html = f"<b>{markup.text(name)}</b>"
    for label, colour, tensor in (("here", ACCENT, here), ("there", WARM, there)):
        facts = f"{tensor.shape} · {tensor.dtype} · {tensor.stype}" if tensor and tensor.stored else "absent"
        html += f'<div><span style="color:{colour}">■</span> {label} {markup.muted(facts)}</div>'
    return html + (markup.muted(f"{reason} {_SIDES}") if reason else "")


def sides_png(here: Tensor | None, there: Tensor | None, log: bool) -> bytes:
    """Both histograms in one plot. Empty if neither side has numbers."""
    sides = ((ACCENT, here), (WARM, there))
    numeric = {colour: tensor for colour, tensor in sides if tensor and has_stats(tensor) and tensor.size}
    if not numeric:
        return b""
    from .tensor.plots import histogram_png  # matplotlib is slow to import

    found = dict(zip(numeric, on_shared_bins(list(numeric.values())), strict=True))
    title = "Stored values" if any(tensor.stype != "default" for tensor in numeric.values()) else "Values"
    title += " (sample)" if any(each.is_sample for each in found.values()) else ""
    return histogram_png({colour: (each.bars, each.stats) for colour, each in found.items()}, title, log)
