"""The controls that say which rows and columns the table has."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import ipywidgets as w

from ...core.text import printable
from ...views.table.columns import CATEGORIES, MEANINGS
from ...views.table.listing import Query
from ...views.table.rows import TableRows
from ..controls import checkbox, named, set_visible, styled, text_box

EVERYTHING = object()  # a dropdown takes None to mean that nothing is chosen
_SEARCH_HELP = (
    "Search names: a part, a pattern such as *.weight, or a regular expression. Several words must all match."
)


class Filters:
    """The pane places the controls. The rarer ones do not exist until `make_rarer` is called."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        self._on_change, self._is_loading = on_change, False
        self._defaults: dict[Any, object] = {}
        self._dropdowns: dict[str, Any] = {}
        self.search = self._watched(named(text_box("Search names"), _SEARCH_HELP))
        self.flawed = self._toggle("", "List only the tensors that hold NaN or infinity")
        self.statistics = self._toggle("Statistics", "Show each tensor's min, max, mean, std, zeros and NaN")
        self.all_columns = self._toggle("All columns", "Show dtype, stype and collection even where all rows agree")
        set_visible(styled(self.flawed, "table-alarm"), False)

    def make_rarer(self, rows: TableRows) -> list[Any]:
        for column in CATEGORIES:
            dropdown = w.Dropdown(options=[(f"any {column}", EVERYTHING)])
            self._dropdowns[column] = self._watched(named(dropdown, f"Filter by {column}. {MEANINGS[column]}"))
        self._state = self._watched(checkbox("Optimizer state", True))
        self._grouped = self._watched(checkbox("Group by scope"))
        self.offer(rows)
        return [*self._dropdowns.values(), self._state, self._grouped]

    def offer(self, rows: TableRows) -> None:
        """A filter with nothing to choose between is hidden, and stops filtering."""
        if not self._dropdowns:
            return
        with self._loading():
            for column, dropdown in self._dropdowns.items():
                chosen, choices = dropdown.value, rows.choices[column]
                options: list[tuple[str, Any]] = [(printable(choice) or f"no {column}", choice) for choice in choices]
                dropdown.options = [(f"any {column}", EVERYTHING), *options]
                dropdown.value = chosen if len(choices) > 1 and chosen in choices else EVERYTHING
                set_visible(dropdown, len(choices) > 1)
            is_mixed = "optimizer" in rows.choices["role"] and len(rows.choices["role"]) > 1
            self._state.value = self._state.value or not is_mixed
            set_visible(self._state, is_mixed)

    def count_flawed(self, count: int) -> None:
        """The count is the filter's button. While it is down it stays, so that it can be released."""
        self.flawed.description = f"{count:,} with NaN/inf" if count else "With NaN/inf"
        set_visible(self.flawed, count or self.flawed.value)

    def reset(self) -> None:
        with self._loading():
            for control, value in self._defaults.items():
                control.value = value

    def applied_to(self, query: Query) -> Query:
        text, flawed_only = self.search.value.strip(), self.flawed.value
        if (is_searching := bool(text or flawed_only)) != bool(query.text or query.flawed_only):
            query = replace(query, folded=not is_searching, toggled=frozenset())  # what is found should be in sight
        if self._dropdowns:
            equal = {column: box.value for column, box in self._dropdowns.items() if isinstance(box.value, str)}
            query = replace(query, equal=equal, with_state=self._state.value, grouped=self._grouped.value)
        statistics, all_columns = self.statistics.value, self.all_columns.value
        return replace(query, text=text, flawed_only=flawed_only, statistics=statistics, all_columns=all_columns)

    def _toggle(self, label: str, tooltip: str) -> Any:
        return self._watched(w.ToggleButton(description=label, tooltip=tooltip))

    def _watched(self, control: Any) -> Any:
        self._defaults[control] = control.value
        control.observe(lambda _: self._is_loading or self._on_change(), "value")
        return control

    @contextmanager
    def _loading(self) -> Iterator[None]:
        self._is_loading = True
        try:
            yield
        finally:
            self._is_loading = False
