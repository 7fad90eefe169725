"""The controls that change one row of a plan."""

from collections.abc import Callable
from functools import partial

import ipywidgets as w

from ...core.plan import Row
from ...core.text import printable
from ...views.plan.draft import Draft, orders_of
from ...views.plan.table import subject_html
from ..controls import named, prose, row, set_visible, styled

Change = Callable[[Draft], Draft]


class RowEditor:
    """Hands each edit to `on_edit` as a function, so that a large plan can be changed off the kernel's thread."""

    def __init__(self, on_edit: Callable[[Row, Change], object]) -> None:
        self._on_edit = on_edit
        self._row: Row | None = None
        self._subject = styled(prose(), "subject")
        self._other = named(styled(w.Combobox(continuous_update=False), "grow"), "Another tensor")
        self._order = named(w.Dropdown(), "Transformation")
        self._leave = w.Button(description="Leave out", tooltip="Leave this tensor as the model has it")
        self._other.observe(lambda _: self._take_typed(), "value")
        self._order.observe(lambda _: self._take_order(), "index")
        self._leave.on_click(lambda _: self._leave_out())
        self.widget = styled(row(self._subject, self._other, self._order, self._leave), "row-editor")

    def show(self, draft: Draft, chosen: Row | None) -> None:
        self._row = None  # so that filling the controls is no edit
        self._subject.value = subject_html(chosen)
        is_pair = chosen is not None and chosen.wanted is not None and chosen.sources
        set_visible(self._other, chosen)
        set_visible(self._order, is_pair)
        set_visible(self._leave, is_pair)
        if chosen is None:
            return
        self._other.value, self._other.options = "", list(map(printable, draft.candidates(chosen)))
        is_dropped = chosen.wanted is None
        self._other.placeholder = "a tensor of the model" if is_dropped else "another tensor, or several joined by +"
        self._order.options = list(orders_of(chosen))
        self._order.index = 0
        self._order.disabled = len(self._order.options) == 1
        self._row = chosen

    def focus(self) -> None:
        self._other.focus()

    def take_back(self) -> None:
        """After an edit that was refused. What was typed stays, to be corrected."""
        self._order.index = 0

    def _take_typed(self) -> None:
        if self._row and self._other.value.strip():
            self._on_edit(self._row, partial(Draft.with_typed, row=self._row, text=self._other.value))

    def _take_order(self) -> None:
        if (chosen := self._row) and chosen.wanted is not None and self._order.index:
            axes = orders_of(chosen)[self._order.value]
            self._on_edit(chosen, partial(Draft.with_pair, wanted=chosen.wanted, sources=chosen.sources, axes=axes))

    def _leave_out(self) -> None:
        if self._row and self._row.wanted is not None:
            self._on_edit(self._row, partial(Draft.with_pair, wanted=self._row.wanted, sources=()))
