"""The table in stock widgets: a list of fixed-width lines under a row of sort buttons, a page at a time."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from ...views import markup
from ...views.table.columns import INFERRED_MARK, SLOT_MARK, VALUES, sorting_hint
from ...views.table.listing import Line, Query, TableListing
from ...views.table.rows import TableRows
from ..controls import prose, set_html, set_visible, styled

PAGE_ROWS = 7  # all in sight at once: a stock list cannot be scrolled to a selected row
LINE_CHARACTERS = 76
SIGNS = {"slot": SLOT_MARK, "inferred": INFERRED_MARK, "folded": "▸ ", "unfolded": "▾ ", "flawed": "! "}
STYLE = """<style>
.ckpt-stock-table :is(select, option, .ckpt-stock-head button) {
  font: 11px/1.5 var(--jp-code-font-family, monospace) !important;
}
.ckpt-stock-table select { padding: 0 !important; }
.ckpt-stock-table option { padding: 1px 0 1px 5px !important; }
.ckpt-stock-head { padding-left: 8px; }
.ckpt-stock-head button { margin: 0; padding: 0 !important; text-align: left; background: none; font-weight: 600; }
</style>"""


class StockView(widgets.VBox):  # type: ignore[misc]
    def __init__(
        self, on_sort: Callable[[str], None], on_pick: Callable[[list[int]], None], on_fold: Callable[[int], None]
    ) -> None:
        self._on_pick, self._on_fold = on_pick, on_fold
        self._listing = TableListing(TableRows(), Query())
        self._positions: list[int] = []
        self._page = 0
        self._drawing = False
        self._headers = [widgets.Button(layout={"flex": "none"}) for _ in VALUES]
        for index, header in enumerate(self._headers):
            header.on_click(lambda _, index=index: on_sort(self._listing.columns[index]))
        self._link = prose()
        set_visible(self._link, False)
        self._lines = widgets.SelectMultiple(layout={"width": "auto"})
        self._lines.observe(self._picked, "value")
        self._previous = widgets.Button(description="Previous", layout={"width": "auto"})
        self._next = widgets.Button(description="Next", layout={"width": "auto"})
        for button in (self._previous, self._next, *self._headers):
            styled(button, "repeats")
        self._previous.on_click(lambda _: self._draw(self._page - 1))
        self._next.on_click(lambda _: self._draw(self._page + 1))
        self._range = widgets.Label()
        self._pager = widgets.HBox([self._previous, self._next, self._range])
        head = widgets.HBox(self._headers).add_class("ckpt-stock-head")
        style = widgets.HTML(STYLE, layout={"display": "none"})
        super().__init__([style, head, self._lines, self._pager, self._link])
        self.add_class("ckpt-stock-table")

    def show(self, listing: TableListing, positions: list[int], rewind: bool) -> None:
        self._listing, self._positions = listing, positions
        set_html(self._link, "")  # it holds the rows as they were
        self._draw(0 if rewind else self._page)

    def reword(self) -> None:
        self._draw(self._page)

    def select(self, positions: list[int], reveal: bool = True) -> None:
        self._positions = positions
        self._draw(positions[0] // PAGE_ROWS if positions and reveal else self._page)

    def download(self, name: str, content: bytes) -> None:
        set_html(self._link, markup.download_link(name, content, f"Save {name}", "text/csv"))

    def _draw(self, page: int) -> None:
        listing, query = self._listing, self._listing.query
        self._page = max(0, min(page, (len(listing) - 1) // PAGE_ROWS))
        start = self._page * PAGE_ROWS
        stop = min(start + PAGE_ROWS, len(listing))
        columns = listing.columns
        widths = [max(map(len, [f"{column} ", *listing.rows.longest[column]])) for column in columns]
        widths[0] = max(16, LINE_CHARACTERS - sum(width + 1 for width in widths[1:]))
        for index, header in enumerate(self._headers):
            set_visible(header, index < len(columns))
        for column, header, width in zip(columns, self._headers, widths, strict=False):
            header.tooltip = sorting_hint(column)
            header.description = column + ("" if column != query.sort else "↓" if query.descending else "↑")
            header.layout.width = f"{width + 1}ch"
        lines = [_text(line, widths) for line in listing.page(start, stop)]
        self._drawing = True
        if (options := tuple(zip(lines, range(start, stop), strict=True))) != self._lines.options:
            self._lines.options = options
        self._lines.value = sorted(position for position in self._positions if start <= position < stop)
        self._drawing = False
        self._lines.rows = max(2, len(lines))
        set_visible(self._pager, len(listing) > PAGE_ROWS)
        self._previous.disabled, self._next.disabled = start == 0, stop == len(listing)
        self._range.value = f"rows {start + 1:,} to {stop:,}"

    def _picked(self, change: Any) -> None:
        if self._drawing:
            return
        if len(change["new"]) == 1 and self._listing.scope_at(change["new"][0]) is not None:
            self._on_fold(change["new"][0])
        else:
            # A list reports its rows from the top; the clicked one is among those that were not selected before.
            self._positions = sorted(change["new"], key=lambda position: position in change["old"])
            self._on_pick(self._positions)


def _text(line: Line, widths: list[int]) -> str:
    lead = "  " * line.depth + "".join(SIGNS.get(mark, "") for mark in line.marks.split())
    if "folded" in line.marks:
        widths = [LINE_CHARACTERS - 18 - widths[-1], 16, widths[-1]]
    return lead + " ".join(map(_fitted, line.cells, [max(8, widths[0] - len(lead)), *widths[1:]]))


def _fitted(text: str, width: int) -> str:
    """Long names lose their beginning, since it is the end that tells them apart."""
    return text.ljust(width) if len(text) <= width else "…" + text[1 - width :]
