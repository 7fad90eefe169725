"""How a comparison is worded and plotted. Of each pair, the other checkpoint comes first and the open one second."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from ..analysis.comparison import Difference, Sides, badness
from ..analysis.stats import has_stats
from ..core.tensor import Tensor
from ..core.text import natural, printable
from . import markup
from .dimensions import compact
from .part_comparison import PartDifference
from .tensor.histogram import Distribution, on_shared_bins
from .tensor.palette import ACCENT, WARM, Size

MOST_PARTS = 200
_LONGEST_NAME = 44  # in the list
_COLOURS = WARM, ACCENT
_STATUSES = {
    "changed": ("changed", "warning"),
    "reshaped": ("reshaped", "error"),
    "not_compared": ("not compared", "warning"),
    "only_b": ("only in {1}", "info"),
    "only_a": ("only in {0}", "info"),
    "close": ("close", "safe"),
    "same": ("same", "safe"),
}
ORDERS: dict[str, Callable[[Difference], Any]] = {
    # What cannot be subtracted, such as a new NaN, matters most.
    "Largest difference first": lambda row: -math.inf if math.isnan(row.max_abs_diff) else -row.max_abs_diff,
    "Worst relative difference first": badness,
    "By status": lambda row: list(_STATUSES).index(row.status),
    "By name": lambda row: natural(row.name),
    "In file order": lambda _: 0,
}


def side_names(other: str, opened: str) -> Sides:
    """As much of the end of two paths as tells them apart."""
    a, b = PurePath(other).parts, PurePath(opened).parts
    length = next((n for n in range(1, max(len(a), len(b)) + 1) if a[-n:] != b[-n:]), 1)
    return PurePath(*a[-length:]).as_posix(), PurePath(*b[-length:]).as_posix()


def is_misnamed(row: Difference) -> bool:
    """Paired by value, its values are there, but its name holds others."""
    return row.status in ("same", "close") and bool(row.reason)


def counts_html(sides: Sides, rows: Sequence[Difference], is_whole: bool) -> str:
    counts = Counter[str](each.status for each in rows)
    badges = [
        markup.badge(f"{counts[key]:,} {word.format(*sides)}", tone)
        for key, (word, tone) in _STATUSES.items()
        if counts[key]
    ]
    if not rows:
        badges.append(markup.badge("no tensor could be compared", "warning"))
    elif misnamed := sum(map(is_misnamed, rows)):
        badges.append(markup.badge(f"{misnamed:,} of these misnamed", "error"))
    elif is_whole and counts["same"] == len(rows):
        is_converted = any(row.how for row in rows)
        badges.append(markup.muted("Every tensor has its partner." if is_converted else "No tensor differs."))
    return " ".join([f"<b>{markup.text(sides[1])}</b> against <b>{markup.text(sides[0])}</b>:", *badges])


def parts_html(sides: Sides, parts: Sequence[PartDifference]) -> str:
    rows = [part for part in parts if part.status != "same"]
    lines = []
    for name, kind, status, detail in rows[:MOST_PARTS]:
        word, tone = _STATUSES[status]
        lines.append(
            f"{markup.badge(word.format(*sides), tone)} {kind} <b>{markup.text(name)}</b> {markup.muted(detail)}"
        )
    if len(rows) > MOST_PARTS:
        lines.append(markup.muted(f"And {len(rows) - MOST_PARTS:,} more."))
    return markup.muted("Besides the tensors: ") + "<br>".join(lines) if rows else ""


def list_lines(sides: Sides, rows: Sequence[Difference]) -> list[str]:
    """The name comes first, so that typing its start goes to it."""
    names = [_shortened(printable(row.name)) for row in rows]
    width = max(map(len, names), default=0)
    return [f"{name:<{width}}  {_how(sides, row)}{_partner(row)}" for name, row in zip(names, rows, strict=True)]


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:12]}…{name[13 - _LONGEST_NAME :]}"


def _how(sides: Sides, row: Difference) -> str:
    if row.status not in ("changed", "close"):
        return printable(_STATUSES[row.status][0].format(*sides))
    if math.isnan(row.max_abs_diff):
        return "changed: NaN or text"
    verb = "changed" if row.status == "changed" else "close, off"
    return f"{verb} by up to {row.max_abs_diff:.4g}" if row.max_abs_diff else f"{verb} in type"


def _partner(row: Difference) -> str:
    if not row.how:
        return ""
    return printable(f": {row.how}" if row.other == row.name else f" → {_shortened(row.other)}")


def sides_html(sides: Sides, row: Difference, pair: Sequence[Tensor | None]) -> str:
    html = f"<b>{markup.text(row.name)}</b>"
    if row.how:
        html += f" → <b>{markup.text(row.other)}</b><div>{markup.text(row.how)}</div>"
    for label, colour, tensor in reversed(list(zip(sides, _COLOURS, pair, strict=True))):
        facts = "not read" if row.reason else "absent"
        if tensor and tensor.stored:
            storage = "" if tensor.stype == "default" else f" · {tensor.stype}"
            facts = f"{compact(tensor.shape)} · {tensor.dtype}{storage}"
        html += f'<div><span style="color:{colour}">■</span> {markup.text(label)} {markup.muted(facts)}</div>'
    return html + markup.muted(f"Relative difference {row.rel_diff:.3g}" if row.rel_diff > 0 else row.reason)


class Histograms(NamedTuple):
    """Of one tensor on both sides, by colour."""

    found: dict[str, Distribution]
    title: str

    @classmethod
    def of(cls, pair: Sequence[Tensor | None]) -> "Histograms | None":
        """Reads the values. None if neither side has numbers."""
        sides = reversed(list(zip(_COLOURS, pair, strict=True)))
        numeric = {colour: tensor for colour, tensor in sides if tensor and has_stats(tensor) and tensor.size}
        if not numeric:
            return None
        found = dict(zip(numeric, on_shared_bins(list(numeric.values())), strict=True))
        title = "Stored values" if any(tensor.stype != "default" for tensor in numeric.values()) else "Values"
        return cls(found, title + (" (sample)" if any(each.is_sample for each in found.values()) else ""))

    def png(self, log: bool) -> bytes:
        from .tensor.plots import histogram_png  # matplotlib is slow to import

        series = {colour: (each.bars, each.stats) for colour, each in self.found.items()}
        return histogram_png(series, self.title, log, Size(380, 190))
