"""The picker's list as a custom view, which tells clicks from keys and a double-click from two clicks."""

from collections.abc import Callable, Sequence
from typing import Any

import traitlets

from ...views.folder_listing import Entry
from ..custom_view import CustomView, script


class FileList(CustomView):
    _esm = script(__file__, "file_list.js")
    listing = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        title: str,
        pick: Callable[[Entry], object],
        look_inside: Callable[[Entry], object],
        go_up: Callable[[], object],
    ) -> None:
        super().__init__(listing={"number": 0, "rows": [], "cursor": 0, "title": title})
        self._pick, self._look_inside, self._go_up = pick, look_inside, go_up
        self._entries: Sequence[Entry] = ()
        self.on_msg(self._receive)

    def show(self, entries: Sequence[Entry], cursor: int) -> None:
        self._entries = entries
        rows = [[entry.label, entry.kind, entry.size] for entry in entries]
        self.listing = self.listing | {"number": self.listing["number"] + 1, "rows": rows, "cursor": cursor}

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        match message:
            # A row of an earlier listing is not what now stands in its place.
            case {"kind": "pick", "number": number, "row": int(row)} if number == self.listing["number"]:
                self._pick(self._entries[row])
            case {"kind": "inside", "number": number, "row": int(row)} if number == self.listing["number"]:
                self._look_inside(self._entries[row])
            case {"kind": "up"}:
                self._go_up()
