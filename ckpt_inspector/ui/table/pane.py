"""The table with its filters. It owns the query and the selection; a view only draws them and reports clicks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import ipywidgets as widgets

from ...core.text import counted, printable
from .rows import CATEGORIES, Listing, Query, Rows
from .stock import StockView

if TYPE_CHECKING:
    from .paged import PagedView

if TYPE_CHECKING:
    import pandas as pd

EVERYTHING = object()  # a dropdown takes None to mean that nothing is chosen


class TablePane(widgets.VBox):  # type: ignore[misc]
    """With `static`, it is made of stock widgets only, for front ends that cannot load a custom view."""

    def __init__(self, static: bool = False) -> None:
        self._listing = Listing(Rows(), Query())
        self._selected: list[str] = []
        self._callbacks: list[Callable[[list[str]], object]] = []
        self._loading = False
        self._search = widgets.Text(placeholder="Search names", layout={"flex": "1 1 110px", "width": "auto"})
        self._dropdowns = {column: widgets.Dropdown(layout={"width": "auto"}) for column in CATEGORIES}
        self._state = widgets.Checkbox(True, description="optimizer state", indent=False, layout={"width": "auto"})
        self._view: StockView | PagedView
        if static:
            self._view = StockView(self._sort_by, self._picked)
        else:
            from . import paged  # the static view has to work without anywidget

            self._view = paged.PagedView(self._sort_by, self._picked)
        self._count = widgets.Label(
            style={"text_color": "var(--jp-ui-font-color2, gray)", "font_size": "11px"},
            layout={"height": "20px", "align_items": "center"},
        )
        filters = [self._search, *self._dropdowns.values(), self._state]
        for control in filters:
            control.observe(lambda _: self._filter(), "value")
        bar = widgets.HBox(filters, layout={"flex_flow": "row wrap"})
        super().__init__([bar, self._view, self._count], layout={"min_width": "0"})
        self._load(Rows())

    def show(self, table: "pd.DataFrame", owners: Mapping[str, str] | None = None) -> None:
        """Show a `Checkpoint.table()`, keeping the sort, the selection and the filters that still apply.

        `owners` names the parameter under which to put each optimizer slot.
        """
        self._load(Rows(table, owners))

    def select(self, names: Sequence[str]) -> None:
        """Highlight rows and scroll to the first. No callback is called."""
        self._selected = list(dict.fromkeys(names))
        self._view.select(self._listing.positions(self._selected))
        self._show_count()

    def on_select(self, callback: Callable[[list[str]], object]) -> None:
        """Call `callback(names)` when the user selects rows. The clicked row comes first."""
        self._callbacks.append(callback)

    def close(self) -> None:
        _close_parts(self)
        super().close()

    def _load(self, rows: Rows) -> None:
        self._loading = True
        for column, dropdown in self._dropdowns.items():
            chosen, choices = dropdown.value, rows.choices(column)
            options = [(printable(choice) or f"no {column}", choice) for choice in choices]
            dropdown.options = [(f"any {column}", EVERYTHING), *options]
            dropdown.value = chosen if len(choices) > 1 and chosen in choices else EVERYTHING
            dropdown.layout.display = None if len(choices) > 1 else "none"
        is_mixed = 0 < len(rows.state) < len(rows.names)
        self._state.value = self._state.value or not is_mixed
        self._state.layout.display = None if is_mixed else "none"
        self._loading = False
        self._list(rows, self._filtered())

    def _filtered(self) -> Query:
        equal = {column: box.value for column, box in self._dropdowns.items() if isinstance(box.value, str)}
        return replace(self._listing.query, text=self._search.value, equal=equal, with_state=self._state.value)

    def _filter(self) -> None:
        if not self._loading:
            self._list(self._listing.rows, self._filtered())

    def _sort_by(self, column: str) -> None:
        """Ascending, then descending, then back to the file's order."""
        query = self._listing.query
        if query.sort != column:
            query = replace(query, sort=column, descending=False)
        else:
            query = replace(query, sort=None if query.descending else column, descending=not query.descending)
        self._list(self._listing.rows, query)

    def _list(self, rows: Rows, query: Query) -> None:
        rewind = query != self._listing.query
        self._listing = Listing(rows, query)
        self._view.show(self._listing, self._listing.positions(self._selected), rewind)
        self._show_count()

    def _picked(self, positions: list[int]) -> None:
        self._selected = self._listing.names(positions)
        self._show_count()
        for callback in self._callbacks:
            callback(list(self._selected))

    def _show_count(self) -> None:
        listing = self._listing
        total, visible = len(listing.rows.names), len(listing.positions(self._selected))
        parts = [counted(total, "tensor")]
        if len(listing) < total:
            parts[0] = f"{len(listing):,} of {parts[0]}"
            if hidden := len(set(self._selected).intersection(listing.rows.names)) - visible:
                parts.append(f"{counted(hidden, 'selected row')} hidden by the filter")
        if visible > 1:
            parts.append(f"{visible:,} selected")
        self._count.value = " · ".join(parts)


def _close_parts(widget: widgets.Widget) -> None:
    for part in (*getattr(widget, "children", ()), getattr(widget, "layout", None), getattr(widget, "style", None)):
        if part is not None:
            _close_parts(part)
            part.close()
