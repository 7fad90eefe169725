"""The tensors that differ between two checkpoints, and the histograms of one of them."""

import ipywidgets as w

from ...analysis.comparison import Difference
from ...checkpoint import Checkpoint
from ...comparing import compared
from ...views import markup
from ...views.differences import HEADING, ORDERS, counts_html, list_line, parts_html, sides_html, sides_png
from ...workspace import Workspace
from ..controls import checkbox, column, prose, row, set_html, set_visible, styled
from ..pane import Pane

MOST_ROWS = 200


class DifferencesPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "differences")
        self._other: Checkpoint | None = None
        self._differing: list[Difference] = []
        self._listed: list[Difference] = []
        self._counts, self._range, self._facts, self._parts = prose(), prose(), prose(), prose()
        self._order = self.on_change(w.Dropdown(options=list(ORDERS)), lambda: self.refresh(self._fill_list))
        self._search = self.on_change(w.Text(placeholder="Filter by name"), lambda: self.refresh(self._fill_list))
        self._list = self.on_change(w.Select(rows=12), self._pick)
        self._log = self.on_change(checkbox("Log scale"), self._show_picked)
        self._image = w.Image(format="png")
        head = styled(prose(markup.muted(HEADING)), "list-head")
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
        self._counts.value = counts_html(label, rows)
        set_html(self._parts, parts_html(comparison.parts))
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
            (each for each in self._differing if wanted in each.name.casefold()), key=ORDERS[self._order.value]
        )
        self._listed = rows[:MOST_ROWS]
        self._list.options = [(list_line(each), each.name) for each in self._listed]
        self._list.value = picked if any(each.name == picked for each in self._listed) else None
        self._range.value = markup.muted(f"The first {MOST_ROWS} of {len(rows):,}. Sort or filter to reach the others.")
        set_visible(self._range, len(rows) > MOST_ROWS)
        self._show_picked()

    def _pick(self) -> None:
        self._show_picked()
        if self._list.value in self.workspace.current.tensors:
            self.workspace.select_tensors([self._list.value])

    def _show_picked(self) -> None:
        name, png = self._list.value, b""
        try:
            if name is None or self._other is None:
                self._facts.value = markup.muted("Pick a tensor to see its values on both sides.")
                return
            here, there = self.workspace.current.tensors.get(name), self._other.tensors.get(name)
            reason = next((each.reason for each in self._listed if each.name == name), "")
            self._facts.value = sides_html(name, here, there, reason)
            if not reason and (png := sides_png(here, there, self._log.value)):
                self._image.value = png
        finally:
            set_visible(self._image, png)
            set_visible(self._log, png)
