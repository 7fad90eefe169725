"""The kernel's side of the custom table view, which asks for rows as they scroll into sight."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import traitlets

from ...views.table.columns import sorting_hint
from ...views.table.listing import Query, TableListing
from ...views.table.rows import TableRows
from ...workspace.worker import ONE_AT_A_TIME
from ..custom_view import CustomView, script

PAGE_ROWS = 200
WHOLE_ROWS = 1000  # up to here a table is sent whole, and scrolls even while the kernel is busy
_SCRIPTS = ("pages.js", "fitting.js", "paged.js")


class PagedView(CustomView):
    """Positions mean something only within one `revision` of the listing, so every message names its revision."""

    _esm = script(__file__, *_SCRIPTS)

    listing: "traitlets.Dict[str, Any]" = traitlets.Dict().tag(sync=True)
    # Set by both sides. The browser adds its `view`; `counter` makes selecting the same rows again a change.
    # `runs` are pairs of a start and a stop, and `first` is the position that was clicked or is to be shown.
    selection: "traitlets.Dict[str, Any]" = traitlets.Dict().tag(sync=True)

    def __init__(
        self, on_sort: Callable[[str], None], on_pick: Callable[[list[int]], None], on_fold: Callable[[int], None]
    ) -> None:
        super().__init__()
        self.add_class("ckpt-table-view")
        self._on_sort, self._on_pick, self._on_fold = on_sort, on_pick, on_fold
        self._revision = self._counter = self._near = 0
        self.on_msg(self._answer)
        self.observe(self._receive_selection, "selection")
        self.show(TableListing(TableRows(), Query()), [], rewind=False)

    def show(self, listing: TableListing, positions: list[int], rewind: bool) -> None:
        self._listing = listing
        self._revision += 1
        self._near = 0 if rewind else self._near
        with self.hold_sync():
            self.reword(rewind)
            self.select(positions, reveal=False)

    def reword(self, rewind: bool = False) -> None:
        """Send the lines anew. They stand where they stood, so a click that is on its way still counts."""
        listing, query = self._listing, self._listing.query
        start, count = (0, WHOLE_ROWS) if len(listing) <= WHOLE_ROWS else (self._near - PAGE_ROWS // 2, PAGE_ROWS)
        start = max(0, start)
        self._counter += 1
        self.listing = {
            "revision": self._revision,
            "edition": self._counter,
            "columns": listing.columns,
            "hints": [sorting_hint(column) for column in listing.columns],
            "longest": [listing.rows.longest[column] for column in listing.columns],
            "commonStart": listing.rows.common_start,
            "statistics": query.statistics,
            "sort": query.sort,
            "descending": query.descending,
            "grouped": query.grouped,
            "count": len(listing),
            "total": len(listing.rows),
            "pageRows": PAGE_ROWS,
            "start": start,
            "rows": listing.page(start, start + count),
            "rewind": rewind,
        }

    def select(self, positions: list[int], reveal: bool = True) -> None:
        self._positions = positions
        self._counter += 1
        state = {"revision": self._revision, "counter": self._counter, "reveal": reveal}
        self.selection = {**state, "runs": _runs(positions), "first": positions[0] if positions else None}

    def download(self, name: str, content: bytes) -> None:
        self.send({"kind": "download", "name": name}, [content])

    def _receive_selection(self, change: Any) -> None:
        selection = change["new"]
        if "view" not in selection:
            return
        with ONE_AT_A_TIME:
            if selection["revision"] == self._revision:
                positions = (position for run in selection["runs"] for position in range(*run))
                self._positions = sorted(positions, key=lambda position: position != selection["first"])
                self._on_pick(self._positions)
            else:  # the rows changed while the click was on its way
                self.select(self._positions, reveal=False)

    def _answer(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        with ONE_AT_A_TIME:
            match request:
                case {"kind": "sort", "column": column}:
                    self._on_sort(column)
                case {"kind": "fold", "revision": self._revision, "position": position}:
                    self._near = position
                    self._on_fold(position)
                case {"kind": "page", "revision": self._revision, "page": page}:
                    self.send({**request, "rows": self._listing.page(page * PAGE_ROWS, (page + 1) * PAGE_ROWS)})


def _runs(positions: Sequence[int]) -> list[list[int]]:
    is_selected = np.zeros(max(positions, default=0) + 1, bool)
    is_selected[list(positions)] = True
    return list(np.flatnonzero(np.diff(is_selected, prepend=False, append=False)).reshape(-1, 2).tolist())
