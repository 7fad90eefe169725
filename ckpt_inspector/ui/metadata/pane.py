"""Where training stood, and every plain value, with a way to change one."""

import ipywidgets as w

from ...analysis.progress import progress_of
from ...core.findings import Fix
from ...core.text import counted
from ...rules.set_metadata import proposal_for
from ...views import markup
from ...views.metadata import Entry, MetadataListing, brief, in_full
from ...views.progress import figures_html, losses_html
from ...workspace import Workspace
from ..controls import column, named, prose, row, set_html, set_visible, styled, text_box
from ..navigation import Navigation
from ..pane import Pane

MOST_LINES = 300


class MetadataPane(Pane):
    """It is filled only while the tab is in view, and the browser gets only the lines that are listed."""

    def __init__(self, workspace: Workspace, navigation: Navigation) -> None:
        super().__init__(workspace, "metadata")
        self._navigation = navigation
        self._is_in_view = False
        self._listing: MetadataListing | None = None
        self._entries: list[Entry] = []
        self._fix: Fix | None = None
        self._figures, self._plot, self._value, self._count = prose(), prose(), prose(), prose()
        self._search = named(self.on_change(text_box("Search keys and values"), self._list_keys), "Search the metadata")
        self._list = named(self.on_change(w.Select(rows=8), self._show_value), "Keys of the metadata")
        self._change = self.button("Change…", self._open_form, tooltip="Open the fix that sets this value")
        self._heading = styled(prose(), "grow")
        keys = styled(column(row(self._search, self._count), self._list), "keys")
        details = styled(column(self._plot, row(self._heading, self._change), self._value), "value")
        self.children = (self._figures, self.status.widget, styled(row(keys, details), "metadata-sides"))
        self.follow(self._clear_search, "opened")
        self.follow(self._outdate, "checkpoint")

    def set_in_view(self, is_in_view: bool) -> None:
        self._is_in_view = is_in_view
        self.refresh(self._show)

    def _clear_search(self) -> None:
        self._search.value = ""

    def _outdate(self) -> None:
        self._listing = None
        self._show()

    def _show(self) -> None:
        if self._is_in_view and self._listing is None and self.workspace.checkpoint:
            contents = self.workspace.state.contents
            self._listing, progress = MetadataListing(contents.plain_values), progress_of(contents)
            set_html(self._figures, figures_html(progress))
            set_html(self._plot, losses_html(progress))
            self._list_keys()

    def _list_keys(self) -> None:
        if self._listing is None:
            return
        chosen = self._chosen and self._chosen.key
        self._entries, count = self._listing.found(self._search.value, MOST_LINES)
        total = counted(count, "result" if self._search.value.strip() else "key")
        self._count.value = markup.muted(f"first {MOST_LINES} of {total}" if count > MOST_LINES else total)
        self.refresh(lambda: self._fill_list(chosen))
        self._show_value()

    def _fill_list(self, chosen: str | None) -> None:
        keys = [entry.key for entry in self._entries]
        self._list.options = [(f"{brief(e.key, 120)} = {brief(e.value)}", at) for at, e in enumerate(self._entries)]
        self._list.index = keys.index(chosen) if chosen in keys else 0 if keys else None

    @property
    def _chosen(self) -> Entry | None:
        return None if self._list.index is None else self._entries[self._list.index]

    def _show_value(self) -> None:
        entry, state = self._chosen, self.workspace.state
        can_be_set = entry and not entry.is_inner and "set-metadata" in state.remedies
        self._fix = proposal_for(state.contents, entry.key) if entry and can_be_set else None
        set_visible(self._change, self._fix)
        self._heading.value = f"<b>{markup.breakable(entry.key)}</b>" if entry else markup.muted("Nothing matches.")
        set_html(self._value, markup.code(in_full(entry.value)) if entry else "")

    def _open_form(self) -> None:
        if self._fix:
            self._navigation.review(self._fix)
