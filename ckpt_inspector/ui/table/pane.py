"""The table with its controls. It owns the query and the selection; a view only draws them and reports clicks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ipywidgets as w
import numpy as np

from ...analysis.stats import Stats
from ...core.errors import OptionError
from ...core.text import counted, printable
from ...exporting.publishing import write_file
from ...views.table.caption import caption
from ...views.table.columns import LARGEST_FIRST, VALUES
from ...views.table.listing import Query, TableListing
from ...views.table.rows import TableRows
from ...workspace import Subset
from ...workspace.worker import ONE_AT_A_TIME
from ..controls import prose, row, set_visible, short_path, styled
from ..pane import ControlBox
from .filters import Filters
from .stock import StockView

if TYPE_CHECKING:
    from .paged import PagedView

CSV_NAME = "tensors.csv"


class TablePane(ControlBox):
    """With `static`, it is made of stock widgets only, for front ends that cannot load a custom view.

    `csv_path` gives a free path to save to. `on_fix` is asked to fix the selected rows, `on_widen` to end a subset.
    """

    def __init__(
        self,
        static: bool = False,
        csv_path: Callable[[], Path] = lambda: Path(CSV_NAME),
        on_fix: Callable[[], object] = lambda: None,
        on_widen: Callable[[], object] = lambda: None,
    ) -> None:
        super().__init__("table-pane")
        self._csv_path = csv_path
        self._listing = TableListing(TableRows(), Query())
        self._selected: list[str] = []
        self._selected_rows = np.empty(0, np.intp)
        self._callbacks: list[Callable[[list[str]], object]] = []
        self._filters = Filters(self._handler(lambda: self._filter(self._listing.rows)))
        handlers = self._handler(self._sort_by), self._handler(self._picked), self._handler(self._toggle)
        self._view: StockView | PagedView
        if static:
            self._view = StockView(*handlers)
        else:
            from . import paged  # the static view has to work without anywidget

            self._view = paged.PagedView(*handlers)
        self._subset = styled(self.button("", on_widen, icon="times"), "table-chip")
        self._opener = w.ToggleButton(description="Tools", tooltip="Filters, grouping, Select all and CSV")
        self.on_change(self._opener, self._show_drawer)
        self._drawer = styled(row(), "table-drawer")
        self._fold: Any = None  # in the drawer, which is filled when it is first opened
        self._count = styled(prose(), "grow", "table-count")
        self._fix = self.button("Fix selected…", on_fix, tooltip="Choose a fix for the selected rows")
        for hidden in (self._subset, self._drawer, self._fix):
            set_visible(hidden, False)
        filters = self._filters
        tools = styled(
            row(filters.search, self._subset, filters.flawed, filters.statistics, self._opener), "table-tools"
        )
        footer = styled(row(self._count, self._fix, filters.all_columns), "table-footer")
        self.children = (tools, self._drawer, self._view, self.status.widget, footer)

    def reset(self) -> None:
        """Forget the rows, the search, the filters and the sort, which were for another checkpoint."""
        self._filters.reset()
        self.status.clear()
        self._remember([], TableRows())
        self._list(TableListing(TableRows(), Query()), rewind=True)

    def show(self, rows: TableRows) -> None:
        """Keeps the sort, the selection and the filters that still apply."""
        self._filters.offer(rows)
        self._remember(self._selected, rows)
        self.status.clear()
        self._filter(rows)

    def show_stats(self, stats: Mapping[str, Stats]) -> None:
        """Call again whenever `stats` has grown."""
        rows, query = self._listing.rows, self._listing.query
        flawed = rows.non_finite
        if not len(rows) or not rows.absorb(stats):
            return
        if query.sort in VALUES[1:] or (query.flawed_only and (flawed != rows.non_finite).any()):
            self._list(TableListing(rows, query))
        elif query.statistics or (flawed != rows.non_finite).any():
            self._view.reword()
            self._show_counts()

    def narrow(self, subset: Subset | None) -> None:
        """List only these tensors, until the user removes the chip that says so."""
        set_visible(self._subset, subset)
        self._subset.description = printable(subset.label) if subset else ""
        self._subset.tooltip = f"Only {self._subset.description} is listed. Click to list all tensors."
        if (among := subset.names if subset else None) != self._listing.query.among:
            self._change(rewind=True, among=among)

    def select(self, names: Sequence[str]) -> None:
        """Highlight rows, and unfold and scroll to the first. No callback is called."""
        self._remember(list(dict.fromkeys(names)), self._listing.rows)
        if len(self._selected_rows) and (around := self._listing.folded_around(self._selected_rows[0])):
            self._change(toggled=self._listing.query.toggled ^ around)
        self._view.select(self._listing.positions(self._selected_rows))
        self._show_counts()

    def on_select(self, callback: Callable[[list[str]], object]) -> None:
        """Call `callback(names)` when the user selects rows. The clicked row comes first."""
        self._callbacks.append(callback)

    def act(self, action: Callable[[], object]) -> None:
        """The status is not cleared, since a bad pattern stays bad whatever is clicked."""
        with ONE_AT_A_TIME, self.status.reporting():
            action()

    def _handler(self, action: Callable[..., object]) -> Callable[..., None]:
        return lambda *arguments: self.act(lambda: action(*arguments))

    def _filter(self, rows: TableRows) -> None:
        """While the pattern is bad, the last good one stays in force."""
        before = self._listing.query
        query = self._filters.applied_to(before)
        try:
            listing = TableListing(rows, query)
            self.status.clear()
        except OptionError as error:
            listing = TableListing(rows, replace(query, text=before.text if rows is self._listing.rows else ""))
            self.status.fail(error)
        as_before = replace(listing.query, statistics=before.statistics, all_columns=before.all_columns)
        self._list(listing, rewind=as_before != before)  # other columns leave the rows where they are

    def _show_drawer(self) -> None:
        if not self._drawer.children:
            self._fold = self.button("Unfold all", self._fold_all, tooltip="Fold or unfold every scope")
            self._drawer.children = (
                *self._filters.make_rarer(self._listing.rows),
                self._fold,
                self.button("Select all", self._select_all, tooltip="Select every row that matches the filter"),
                self.button("Download CSV", self._download, tooltip="Download the rows as filtered and sorted"),
                self.button("Save CSV on the server", self._save, tooltip="Write the same rows to the kernel's disk"),
            )
            self._show_counts()
        set_visible(self._drawer, self._opener.value)

    def _sort_by(self, column: str) -> None:
        """One way, then the other, then back to the file's order."""
        query, first = self._listing.query, column in LARGEST_FIRST
        if query.sort != column:
            self._change(rewind=True, sort=column, descending=first)
        elif query.descending == first:
            self._change(rewind=True, descending=not first)
        else:
            self._change(rewind=True, sort=None, descending=False)

    def _toggle(self, position: int) -> None:
        if (scope := self._listing.scope_at(position)) is not None:
            self._change(toggled=self._listing.query.toggled ^ {scope})

    def _fold_all(self) -> None:
        self._change(rewind=True, folded=not self._listing.query.folded, toggled=frozenset())

    def _change(self, rewind: bool = False, **changes: Any) -> None:
        self._list(TableListing(self._listing.rows, replace(self._listing.query, **changes)), rewind)

    def _list(self, listing: TableListing, rewind: bool = False) -> None:
        self._listing = listing
        self._view.show(listing, listing.positions(self._selected_rows), rewind)
        self._show_counts()

    def _remember(self, names: list[str], rows: TableRows) -> None:
        """Names outlive a new table, and rows do not."""
        self._selected = names
        self._selected_rows = np.array([rows.row_of[name] for name in names if name in rows.row_of], np.intp)

    def _picked(self, positions: list[int]) -> None:
        self._choose(self._listing.rows_at(positions))

    def _select_all(self) -> None:
        matches = self._listing.matches()
        self._view.select(self._listing.positions(np.array(matches, np.intp)), reveal=False)
        self._choose(matches)

    def _choose(self, rows: list[int]) -> None:
        names = self._listing.rows.names
        self._selected, self._selected_rows = [names[row] for row in rows], np.array(rows, np.intp)
        self._show_counts()
        for callback in self._callbacks:
            callback(list(self._selected))

    def _save(self) -> None:
        write_file(path := self._csv_path(), self._listing.as_csv(), overwrite=False)
        self.status.say(f"Saved {counted(self._listing.count, 'row')} as {short_path(path)}.", "safe")

    def _download(self) -> None:
        self._view.download(CSV_NAME, self._listing.as_csv())

    def _show_counts(self) -> None:
        listing, query = self._listing, self._listing.query
        self._count.value = caption(listing, self._selected_rows)
        self._filters.count_flawed(int(listing.rows.non_finite.sum()))
        # A filter in the closed drawer must not be forgotten.
        in_force = len(query.equal) + (not query.with_state)
        self._opener.description = f"Tools · {counted(in_force, 'filter')}" if in_force else "Tools"
        set_visible(self._fix, len(self._selected_rows))
        set_visible(self._filters.all_columns, listing.rows.uniform and not query.statistics)
        if self._fold:
            self._fold.description = "Unfold all" if query.folded else "Fold all"
            set_visible(self._fold, query.grouped)
