"""The tensors that differ between two checkpoints, and the histograms of one of them."""

from functools import partial

import ipywidgets as w

from ...analysis.comparison import Difference
from ...analysis.gaps import Tolerance
from ...checkpoint import Checkpoint
from ...views import markup
from ...views.differences import ORDERS, Histograms, counts_html, list_lines, parts_html, sides_html
from ...workspace import Workspace
from ...workspace.comparison import Compared
from ..controls import checkbox, column, named, prose, row, set_html, set_visible, styled
from ..pane import Pane
from ..status import Status

MOST_ROWS = 200
_PAIRINGS = {"Pair by name": "name", "Pair by value": "value"}
_TOLERANCES = {"Exact": 0.0} | {f"Within 1e-{digits}": 10.0**-digits for digits in range(6, 0, -1)}


def _is_listed(row: Difference) -> bool:
    return row.status != "same" or bool(row.how)


class DifferencesPane(Pane):
    """A pick changes only what is beside the list, so the list stays under the pointer and keeps the focus."""

    def __init__(self, workspace: Workspace, outcome: Status) -> None:
        """`outcome` is the status of the tab, which stays in view when the list does not."""
        super().__init__(workspace, "differences")
        self._compared: Compared | None = None
        self._listed: dict[str, Difference] = {}
        self._histograms: Histograms | None = None
        self._counts, self._range, self._facts = prose(), prose(), prose()
        self._damage, self._parts = styled(prose(), "damage"), styled(prose(), "parts")
        fill = partial(self.refresh, self._fill_list)
        self._order = named(self.on_change(w.Dropdown(options=list(ORDERS)), fill), "Order of the differences")
        self._search = self.on_change(w.Text(placeholder="Filter by name"), fill)
        self._list = named(self.on_change(w.Select(rows=4), self._pick), "Tensors that differ")
        self._log = self.on_change(checkbox("Log scale"), self._draw)
        self._image = w.Image(format="png")
        listing = styled(column(row(styled(self._search, "grow"), self._order), self._list, self._range), "list")
        detail = styled(column(self._facts, self._image, self._log, self.status.widget), "picked")
        self._body = styled(row(listing, detail), "list-and-plot")
        self._by = named(self.on_change(w.Dropdown(options=_PAIRINGS), self._compare_again), "How tensors are paired")
        self._rtol = named(self.on_change(w.Dropdown(options=_TOLERANCES), self._compare_again), "Relative tolerance")
        self._convert = self.button("Convert to match", self._start_converting)
        self._convert.tooltip = "Convert to match: give the open checkpoint the other's names, layouts and types"
        self._outcome = outcome
        heading = row(styled(self._counts, "grow"), self._by, self._rtol, self._convert)
        self.children = (heading, self._damage, self._parts, self._body)
        self.forget()

    def show(self, compared: Compared) -> None:
        self._compared = compared
        self.refresh(partial(self._show_options, compared))
        set_visible(self._convert, any(row.how for row in compared.tensors))
        self._counts.value = counts_html(compared.sides, compared.tensors, is_whole=not compared.damage)
        set_html(self._damage, "".join(markup.notice(sentence, "error") for sentence in compared.damage))
        set_html(self._parts, parts_html(compared.sides, compared.parts))
        self.refresh(self._fill_list)
        set_visible(self._body, any(map(_is_listed, compared.tensors)))
        set_visible(self, True)

    def forget(self) -> None:
        self._compared, self._listed, self._histograms = None, {}, None
        self.status.stop()
        self.status.clear()
        self.refresh(lambda: setattr(self._search, "value", ""))
        set_visible(self, False)

    def _show_options(self, compared: Compared) -> None:
        self._by.value, self._rtol.value = compared.by, compared.tolerance.rtol

    def _compare_again(self) -> None:
        if old := self._compared:
            work = partial(Compared.of, old.other, old.opened, Tolerance(self._rtol.value), self._by.value)
            self._outcome.run(self.workspace.errands, "Comparing", work, self._show_again)

    def _show_again(self, compared: Compared) -> None:
        self.show(compared)
        self.workspace.record_comparison(compared.opened, compared.other, **compared.options)

    def _start_converting(self) -> None:
        if self._compared:
            self._outcome.run(self.workspace.errands, "Converting", self._compared.converted, self._adopt)

    def _adopt(self, result: tuple[Checkpoint, list[str]]) -> None:
        converted, shortfalls = result
        is_changed = self.workspace.advance(converted)
        said = "Converted. History has the steps, to save as a recipe." if is_changed else "No step applies."
        self._outcome.say(" ".join([said, *shortfalls]), "warning" if shortfalls else "safe")

    def _fill_list(self) -> None:
        if self._compared is None:
            return
        picked, wanted = self._list.value, self._search.value.strip().casefold()
        rows = [
            row for row in self._compared.tensors if _is_listed(row) and wanted in f"{row.name} {row.other}".casefold()
        ]
        first = sorted(rows, key=ORDERS[self._order.value])[:MOST_ROWS]
        self._listed = {}
        for each in first:
            key = each.name
            while key in self._listed:  # by value, a name can have a row for each side
                key += " "
            self._listed[key] = each
        self._list.options = list(zip(list_lines(self._compared.sides, first), self._listed, strict=True))
        self._list.value = picked if picked in self._listed else None
        note = f"The first {MOST_ROWS} of {len(rows):,}. Sort or filter to reach the others."
        self._range.value = markup.muted(note if rows else "No tensor that differs has such a name.")
        set_visible(self._range, not 0 < len(rows) <= MOST_ROWS)
        self._show_picked()

    def _pick(self) -> None:
        self._show_picked()
        picked = self._listed.get(self._list.value)
        if self._compared and picked and (ours := self._compared.pair(picked)[1]):
            self.workspace.select_tensors([ours.name])

    def _show_picked(self) -> None:
        self.status.stop()
        self._show_histograms(None)
        compared, picked = self._compared, self._listed.get(self._list.value)
        if compared is None or picked is None:
            self._facts.value = markup.muted("Pick a tensor to see its values on both sides.")
            return
        pair = compared.pair(picked)
        self._facts.value = sides_html(compared.sides, picked, pair)
        if picked.status != "not_compared":
            work = partial(Histograms.of, pair)
            self.status.run(self.workspace.errands, "Reading the values", work, self._show_histograms)

    def _show_histograms(self, histograms: Histograms | None) -> None:
        self._histograms = histograms
        self._draw()

    def _draw(self) -> None:
        if self._histograms:
            self._image.value = self._histograms.png(self._log.value)
        set_visible(self._image, self._histograms)
        set_visible(self._log, self._histograms)
