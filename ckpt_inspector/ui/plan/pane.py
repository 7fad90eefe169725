"""A plan's table, a page at a time, with its editor and Apply."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ipywidgets as w

from ...core.errors import CheckpointError
from ...core.findings import Fix
from ...core.plan import Row
from ...core.text import printable
from ...views import markup
from ...views.plan.draft import Draft, Key, key_of
from ...views.plan.table import filters, summary_html, table_html
from ...workspace import Workspace, fixing
from ...workspace.background_checks import QUICK_TENSORS
from ..controls import named, prose, row, set_visible, styled, text_box
from ..fixing import FixingPane
from ..navigation import Navigation
from .editor import Change, RowEditor

PAGE_ROWS = 100


class PlanPane(FixingPane):
    """Shows the plan of one fix. Edits stay here, and the checkpoint changes only on Apply."""

    def __init__(self, workspace: Workspace, navigation: Navigation, on_leave: Callable[[], object]) -> None:
        super().__init__(workspace, "plan", navigation)
        self._fix: Fix | None = None
        self._draft: Draft | None = None
        self._listed: Sequence[Row] = ()
        self._rows: Sequence[Row] = ()  # of the page
        self._selected: Key | None = None
        self._page = self._serial = 0
        self._is_large = self._is_changing = False
        self._back = styled(self.button("All fixes", on_leave, icon="angle-left"), "link")
        self._search = self.on_change(named(text_box("Search the names"), "Search the plan"), self._search_again)
        self._status = self.on_change(named(w.Dropdown(), "Rows to show"), self._search_again)
        self._range = prose()
        self._previous = styled(self.button("Previous", lambda: self._turn(-1)), "repeats")
        self._next = styled(self.button("Next", lambda: self._turn(1)), "repeats")
        self._picker: Any = None
        if navigation.is_live:
            from ..lines import Lines

            self._table: Any = Lines(lambda action, line: self.act(partial(self._on_action, action, int(line))))
        else:
            self._table = styled(prose(), "still-ledger")
            self._picker = self.on_change(named(w.Dropdown(), "Row to change"), self._pick)
        self._editor = RowEditor(lambda chosen, change: self.act(partial(self._edit, chosen, change)))
        self._summary = styled(prose(), "grow", "plan-summary")
        self._undo = styled(self.button("Undo edit", self._undo_edit), "repeats")
        self._apply = self.button("Apply the plan", self._start_applying, button_style="primary")
        tools = self._back, self._search, self._status, self._picker, self._range, self._previous, self._next
        self._body = self._table, self._editor.widget, styled(row(self._summary, self._undo, self._apply), "plan-foot")
        self.children = (row(*filter(None, tools)), *self._body[:2], self.status.widget, self._body[2])

    def show(self, fix: Fix) -> None:
        """The edits of a plan are still there when it is opened again."""
        assert fix.plan is not None
        if fix != self._fix or self._draft is None:
            self.forget()
            self._fix, self._is_large = fix, max(len(fix.plan.stored), len(fix.plan.wanted)) > QUICK_TENSORS
            self._list("Listing the plan", partial(Draft.of, fix.plan))
        self._search.focus()

    def forget(self) -> None:
        self.status.stop()
        self.status.clear()
        self._fix = self._draft = self._selected = None
        self._listed = self._rows = ()
        self._page = 0
        self._serial += 1
        self.refresh(self._clear)

    def after_fix(self) -> None:
        self.navigation.show("History")

    def after_work(self) -> None:
        self._apply.disabled = self._is_changing = False

    def _clear(self) -> None:
        self._search.value, self._status.options, self._range.value = "", (), ""
        for part in (*self._body, self._previous, self._next):
            set_visible(part, False)

    @property
    def _query(self) -> tuple[str, str]:
        return self._search.value, self._status.value or ""

    def _search_again(self) -> None:
        """A change that is under way looks at the search when it ends."""
        if (draft := self._draft) and not (self._is_changing or self._apply.disabled):
            self._page = 0
            self._list("Searching", lambda: draft)

    def _edit(self, chosen: Row, change: Change) -> None:
        self._editor.take_back()
        if self._draft:
            self._change(partial(change, self._draft), chosen)

    def _undo_edit(self) -> None:
        if before := self._draft and self._draft.before:
            self._change(lambda: before)

    def _change(self, make: Callable[[], Draft], edited_row: Row | None = None) -> None:
        self._require_idle()
        self._list("Changing the plan", make, edited_row)
        self._is_changing = self.status.is_busy

    def _require_idle(self) -> None:
        if self._is_changing or self._apply.disabled:
            raise CheckpointError("The last change is still being made. Try again when the table shows it.")

    def _list(self, label: str, make: Callable[[], Draft], edited_row: Row | None = None) -> None:
        """Show the draft that `make` gives. For a large plan, it and the search run off the kernel's thread."""
        old, query = self._draft, self._query

        def work() -> tuple[Draft, Sequence[Row]]:
            draft = make()
            return draft, draft.listed(*query)

        def show(result: tuple[Draft, Sequence[Row]]) -> None:
            draft, listed = result
            self.refresh(partial(self._show, draft, listed))
            if edited_row and draft is not old and (effects := draft.side_effects(edited_row)):
                self.status.say(effects)
            if query != self._query:
                self._search_again()

        if self._is_large:
            self.status.run(self.workspace.errands, label, work, show, self.after_work)
        else:
            show(work())

    def _show(self, draft: Draft, listed: Sequence[Row]) -> None:
        self._draft, self._listed = draft, listed
        status = self._status.value or ""
        self._status.options = filters(draft, status)
        self._status.value = status
        self._summary.value = summary_html(draft, self.in_screen_words)
        set_visible(self._undo, draft.before)
        for part in self._body:
            set_visible(part, True)
        self._draw()

    def _turn(self, pages: int) -> None:
        self._page += pages
        self.refresh(self._draw)

    def _draw(self) -> None:
        assert self._draft is not None
        count = len(self._listed)
        self._page = max(0, min(self._page, (count - 1) // PAGE_ROWS))
        start = self._page * PAGE_ROWS
        rows = self._listed[start : start + PAGE_ROWS]
        stop, is_paged = start + len(rows), count > PAGE_ROWS
        self._range.value = markup.muted(f"{start + 1:,} to {stop:,} of {count:,}") if is_paged else ""
        for button, is_at_end in ((self._previous, start == 0), (self._next, stop == count)):
            button.disabled = is_at_end
            set_visible(button, is_paged)
        # The view keeps its place while the page starts with the same row, as it does after most edits.
        self._serial += list(map(key_of, rows[:1])) != list(map(key_of, self._rows[:1]))
        self._rows = rows
        selected = next((each for each in rows if key_of(each) == self._selected), None)
        html = table_html(rows, selected, not self._picker, self.in_screen_words)
        if self._picker:
            self._table.value = html
            self._picker.options = ["Change a row…", *(printable(key_of(each)[1]) for each in rows)]
            self._picker.index = rows.index(selected) + 1 if selected else 0
        else:
            self._table.show(html, self._serial)
        self._editor.show(self._draft, selected)

    def _on_action(self, action: str, number: int) -> None:
        self._select(None if action == "escape" else number)
        if action == "enter":
            self._editor.focus()

    def _pick(self) -> None:
        self._select(self._picker.index - 1 if self._picker.index else None)

    def _select(self, number: int | None) -> None:
        self._selected = key_of(self._rows[number]) if number is not None and number < len(self._rows) else None
        self.refresh(self._draw)

    def _start_applying(self) -> None:
        if self._fix is None or self._draft is None or self._apply.disabled:
            return
        self._require_idle()
        self.status.stop()
        self._apply.disabled = True
        chosen = self._draft.plan if self._draft.before else self._fix
        work = partial(fixing.with_fix, self.workspace.current, chosen, {})
        self.work_out("Applying the plan", work, self.adopt, self._is_large or self.workspace.checks.is_slow)
