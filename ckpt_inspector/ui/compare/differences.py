"""The tensors that differ between two checkpoints, and the histograms of one of them."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import ipywidgets as w

from ...analysis.comparison import Difference
from ...analysis.stats import has_stats
from ...checkpoint import Checkpoint
from ...comparing import compared
from ...core.tensor import Tensor
from ...core.text import printable
from ...views import markup
from ...views.part_comparison import PartDifference
from ...views.tensor import wording
from ...views.tensor.histogram import on_shared_bins
from ...views.tensor.palette import ACCENT, WARM
from ...workspace import Workspace
from ..controls import checkbox, column, prose, row, set_visible, styled
from ..pane import Pane

MOST_ROWS = 200
MOST_PARTS = 20
# The other checkpoint is `a`, and the open one `b`.
_SIDES = "A is the other checkpoint, and B the open one."
_STATUSES = {
    "changed": ("changed", "warning"),
    "reshaped": ("reshaped", "error"),
    "not_compared": ("not compared", "warning"),
    "only_b": ("only here", "info"),
    "only_a": ("only there", "info"),
    "same": ("same", "safe"),
}
_ORDERS: dict[str, Callable[[Difference], Any]] = {
    # What cannot be subtracted, such as a new NaN, matters most.
    "Largest difference first": lambda row: -math.inf if math.isnan(row.max_abs_diff) else -row.max_abs_diff,
    "By status": lambda row: list(_STATUSES).index(row.status),
    "By name": lambda row: row.name,
    "In file order": lambda _: 0,
}


class DifferencesPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "differences")
        self._other: Checkpoint | None = None
        self._differing: list[Difference] = []
        self._listed: list[Difference] = []
        self._counts, self._range, self._facts, self._parts = prose(), prose(), prose(), prose()
        self._order = self.on_change(w.Dropdown(options=list(_ORDERS)), lambda: self.refresh(self._fill_list))
        self._search = self.on_change(w.Text(placeholder="Filter by name"), lambda: self.refresh(self._fill_list))
        self._list = self.on_change(w.Select(rows=12), self._pick)
        self._log = self.on_change(checkbox("Log scale"), self._show_picked)
        self._image = w.Image(format="png")
        head = styled(prose(markup.muted(_line("max_abs_diff", "status", "name"))), "list-head")
        controls = row(self._order, styled(self._search, "grow"))
        listing = styled(column(controls, styled(column(head, self._list), "list"), self._range), "half")
        self._detail = styled(column(self._facts, self.status.widget, self._image, self._log), "half")
        self._body = styled(row(listing, self._detail), "sides")
        self.children = (self._counts, self._parts, self._body)
        self.follow(self._forget, "checkpoint")

    def compare(self, other: Checkpoint, label: str) -> None:
        self._forget()
        comparison = compared(other, self.workspace.current)
        rows = comparison.tensors
        self._other, self._differing = other, [each for each in rows if each.status != "same"]
        counts = Counter[str](each.status for each in rows)
        badges = [
            markup.badge(f"{counts[key]:,} {word}", tone) for key, (word, tone) in _STATUSES.items() if counts[key]
        ]
        verdict = [] if self._differing else [markup.muted("No tensor differs.")]
        self._counts.value = " ".join([f"Compared with <b>{wording.escaped(label)}</b>:", *badges, *verdict])
        self._parts.value = _parts([part for part in comparison.parts if part.status != "same"])
        set_visible(self._parts, self._parts.value)
        self.refresh(self._fill_list)
        set_visible(self._body, self._differing)
        set_visible(self, True)

    def _forget(self) -> None:
        self._other, self._differing, self._listed = None, [], []
        self.status.clear()
        set_visible(self, False)

    def _fill_list(self) -> None:
        picked, wanted = self._list.value, self._search.value.strip().casefold()
        rows = sorted(
            (each for each in self._differing if wanted in each.name.casefold()), key=_ORDERS[self._order.value]
        )
        self._listed = rows[:MOST_ROWS]
        self._list.options = [
            (_line(_gap(each), _STATUSES[each.status][0], each.name), each.name) for each in self._listed
        ]
        self._list.value = picked if any(each.name == picked for each in self._listed) else None
        self._range.value = markup.muted(f"The first {MOST_ROWS} of {len(rows):,}. Sort or filter to reach the others.")
        set_visible(self._range, len(rows) > MOST_ROWS)
        self._show_picked()

    def _pick(self) -> None:
        self._show_picked()
        if self._list.value in self.workspace.current.tensors:
            self.workspace.select_tensors([self._list.value])

    def _show_picked(self) -> None:
        name, is_plotted = self._list.value, False
        try:
            if name is None or self._other is None:
                self._facts.value = markup.muted("Pick a tensor to see its values on both sides.")
            else:
                is_plotted = self._plot(name, self.workspace.current.tensors.get(name), self._other.tensors.get(name))
        finally:
            set_visible(self._image, is_plotted)
            set_visible(self._log, is_plotted)

    def _plot(self, name: str, here: Tensor | None, there: Tensor | None) -> bool:
        heading = f"<b>{wording.escaped(name)}</b>"
        sides = [("here", ACCENT, here), ("there", WARM, there)]
        self._facts.value = heading + "".join(_side(*side) for side in sides)
        if reason := next((each.reason for each in self._listed if each.name == name), ""):
            self._facts.value += markup.muted(f"{reason} {_SIDES}")
            return False
        numeric = {colour: tensor for _, colour, tensor in sides if tensor and has_stats(tensor) and tensor.size}
        if not numeric:
            return False
        from ...views.tensor.plots import histogram_png  # matplotlib is slow to import

        found = dict(zip(numeric, on_shared_bins(list(numeric.values())), strict=True))
        title = "Stored values" if any(tensor.stype != "default" for tensor in numeric.values()) else "Values"
        title += " (sample)" if any(each.is_sample for each in found.values()) else ""
        series = {colour: (each.bars, each.stats) for colour, each in found.items()}
        self._image.value = histogram_png(series, title, self._log.value)
        return True


def _parts(rows: list[PartDifference]) -> str:
    lines = [
        f"{markup.badge(*_STATUSES[status])} {kind} <b>{wording.escaped(name)}</b> {markup.muted(detail)}"
        for name, kind, status, detail in rows[:MOST_PARTS]
    ]
    if len(rows) > MOST_PARTS:
        lines.append(markup.muted(f"And {len(rows) - MOST_PARTS:,} more, which ci.diff_parts lists."))
    return "<br>".join([markup.muted(f"Besides the tensors. {_SIDES}"), *lines]) if rows else ""


def _side(label: str, colour: str, tensor: Tensor | None) -> str:
    facts = f"{tensor.shape} · {tensor.dtype} · {tensor.stype}" if tensor and tensor.stored else "absent"
    return f'<div><span style="color:{colour}">■</span> {label} {markup.muted(facts)}</div>'


def _gap(difference: Difference) -> str:
    if not math.isnan(difference.max_abs_diff):
        return f"{difference.max_abs_diff:.4g}"
    return "NaN" if difference.status == "changed" else "\N{EN DASH}"


def _line(gap: str, status: str, name: str) -> str:
    return f"{gap:>12}  {status:<12}  {printable(name)}"
