"""The list of fixes, under headings. A stock list has none, so each group is a list of its own."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as w

from ...core.text import printable
from ...views import markup
from ...views.verdicts.menu import Entry
from ..controls import named, prose, set_children, styled
from ..pane import ControlBox

_ROW_PIXELS = 22  # as in fixes.css


class FixMenu(ControlBox):
    def __init__(self, on_choice: Callable[[Entry], object]) -> None:
        super().__init__("menu")
        self._on_choice = on_choice
        self._groups: dict[str, list[Entry]] = {}
        self._lists: dict[str, Any] = {}
        self.children: tuple[Any, ...] = (self.status.widget,)

    def show(self, groups: dict[str, list[Entry]], marked: Entry | None) -> None:
        """Marks the entry with the label of `marked` or, failing that, the plain one for its fix."""
        self.refresh(partial(self._show, groups, marked))

    def _show(self, groups: dict[str, list[Entry]], marked: Entry | None) -> None:
        if groups != self._groups:
            self._groups = groups
            self._lists = {heading: self._make_list(heading) for heading in groups}
            pairs = ((styled(prose(markup.muted(heading)), "heading"), box) for heading, box in self._lists.items())
            set_children(self, [*(part for pair in pairs for part in pair), self.status.widget])
        own = [entry for group in groups.values() for entry in group if marked and entry.remedy == marked.remedy]
        best = min(own, key=lambda entry: (marked and entry.label != marked.label, bool(entry.proposed)), default=None)
        for heading, group in groups.items():
            self._lists[heading].index = group.index(best) if best in group else None

    def _make_list(self, heading: str) -> Any:
        labels = [printable(entry.label) for entry in self._groups[heading]]
        # With one row, a browser makes it a dropdown.
        box = w.Select(options=labels, index=None, rows=max(2, len(labels)))
        box.layout.height = f"{len(labels) * _ROW_PIXELS}px"
        return self.on_change(named(box, f"Fixes: {heading}"), partial(self._choose, heading))

    def _choose(self, heading: str) -> None:
        if (index := self._lists[heading].index) is not None:
            self._on_choice(self._groups[heading][index])
