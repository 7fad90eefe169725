"""The kernel's side of the custom table view, which asks for rows as they scroll into sight."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import anywidget
import traitlets

from .rows import COLUMNS, Listing, Query, Rows

PAGE_ROWS = 200
WHOLE_ROWS = 2000  # up to here a table is sent whole, and scrolls even while the kernel is busy


class PagedView(anywidget.AnyWidget):
    """Positions mean something only within one `revision` of the listing, so every message names its revision."""

    _esm = files(__package__).joinpath("paged.js").read_text(encoding="utf-8")
    _css = files(__package__).joinpath("paged.css").read_text(encoding="utf-8")

    listing: "traitlets.Dict[str, Any]" = traitlets.Dict().tag(sync=True)
    # Set by both sides. The browser adds its `view`; `counter` makes selecting the same rows again a change.
    selection: "traitlets.Dict[str, Any]" = traitlets.Dict().tag(sync=True)

    def __init__(self, on_sort: Callable[[str], None], on_pick: Callable[[list[int]], None]) -> None:
        super().__init__()
        self._on_sort, self._on_pick = on_sort, on_pick
        self._listing = Listing(Rows(), Query())
        self._positions: list[int] = []
        self._revision = self._counter = 0
        self.on_msg(self._answer)
        self.observe(self._receive_selection, "selection")

    def show(self, listing: Listing, positions: list[int], rewind: bool) -> None:
        self._listing = listing
        self._revision += 1
        with self.hold_sync():
            self.listing = {
                "revision": self._revision,
                "columns": COLUMNS,
                "widths": listing.rows.widths,
                "sort": listing.query.sort,
                "descending": listing.query.descending,
                "count": len(listing),
                "total": len(listing.rows.names),
                "pageRows": PAGE_ROWS,
                "rows": listing.page(0, WHOLE_ROWS if len(listing) <= WHOLE_ROWS else PAGE_ROWS),
                "rewind": rewind,
            }
            self.select(positions, reveal=False)

    def select(self, positions: list[int], reveal: bool = True) -> None:
        self._positions = positions
        self._counter += 1
        state = {"revision": self._revision, "counter": self._counter}
        self.selection = {**state, "positions": positions, "reveal": reveal}

    def _receive_selection(self, change: Any) -> None:
        selection = change["new"]
        if "view" not in selection:
            return
        if selection["revision"] == self._revision:
            self._positions = selection["positions"]
            self._on_pick(self._positions)
        else:  # the rows changed while the click was on its way
            self.select(self._positions, reveal=False)

    def _answer(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        if request.get("kind") == "sort":
            self._on_sort(request["column"])
        elif request.get("kind") == "page" and request["revision"] == self._revision:
            start = request["page"] * PAGE_ROWS
            self.send({**request, "rows": self._listing.page(start, start + PAGE_ROWS)})
