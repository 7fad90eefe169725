"""The controls above the table."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ipywidgets as w

from ...core.text import printable
from ...views.table.columns import CATEGORIES, STORAGE, VALUES
from ...views.table.listing import Query
from ...views.table.rows import TableRows
from ..controls import checkbox, row, set_visible, styled, text_box

EVERYTHING = object()  # a dropdown takes None to mean that nothing is chosen
_SEARCH_HELP = "A regular expression, in any case. Of several, with spaces between them, a name must match all."


class Filters:
    def __init__(self, on_change: Callable[[], object]) -> None:
        self._is_loading = False
        self._search = text_box("Search names (regex)")
        self._search.tooltip = _SEARCH_HELP
        self._grouped = checkbox("group by scope")
        self._columns = styled(w.ToggleButtons(options={"Storage": STORAGE, "Values": VALUES}), "table-columns")
        self._dropdowns = {column: w.Dropdown(tooltip=f"Filter by {column}") for column in CATEGORIES}
        self._state = checkbox("optimizer state", True)
        self._second_line = row(*self._dropdowns.values(), self._state)
        self.widgets = row(self._search, self._grouped, self._columns), self._second_line
        for control in (self._search, self._grouped, self._columns, *self._dropdowns.values(), self._state):
            control.observe(lambda _: self._is_loading or on_change(), "value")

    def offer(self, rows: TableRows) -> None:
        """A filter with nothing to choose between is hidden, and stops filtering."""
        self._is_loading = True
        for column, dropdown in self._dropdowns.items():
            chosen, choices = dropdown.value, rows.choices[column]
            options: list[tuple[str, Any]] = [(printable(choice) or f"no {column}", choice) for choice in choices]
            dropdown.options = [(f"any {column}", EVERYTHING), *options]
            dropdown.value = chosen if len(choices) > 1 and chosen in choices else EVERYTHING
            set_visible(dropdown, len(choices) > 1)
        is_mixed = "optimizer" in rows.choices["role"] and len(rows.choices["role"]) > 1
        self._state.value = self._state.value or not is_mixed
        set_visible(self._state, is_mixed)
        set_visible(self._second_line, any(len(choices) > 1 for choices in rows.choices.values()))
        self._is_loading = False

    def applied_to(self, query: Query) -> Query:
        text = self._search.value.strip()
        if bool(text) != bool(query.text):  # what a search finds should be in sight
            query = replace(query, folded=not text, toggled=frozenset())
        return replace(
            query,
            text=text,
            equal={column: box.value for column, box in self._dropdowns.items() if isinstance(box.value, str)},
            with_state=self._state.value,
            columns=self._columns.value,
            grouped=self._grouped.value,
        )
