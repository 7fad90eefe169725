"""Every fix: their list, and beside it the form of the chosen one."""

from functools import partial

from ...core.findings import Fix
from ...views.verdicts.menu import Entry, menu
from ...workspace import Workspace
from ..controls import row, styled
from ..navigation import Navigation
from ..pane import Pane
from .form import FixFormPane
from .menu import FixMenu


class FixesPane(Pane):
    """The list and the form are filled only once the tab is in view."""

    def __init__(self, workspace: Workspace, navigation: Navigation) -> None:
        super().__init__(workspace, "fixes")
        self._is_in_view = False
        self._menu = FixMenu(lambda entry: self.act(partial(self._choose, entry)))
        self._form = FixFormPane(workspace, navigation)
        self._entry: Entry | None = None
        self.children = (self.status.widget, styled(row(self._menu, self._form), "fix-sides"))
        self.follow(self._forget, "opened")
        self.follow(self._show, "findings")

    def set_in_view(self, is_in_view: bool) -> None:
        self._is_in_view = is_in_view
        self.refresh(self._show)

    def prefill(self, fix: Fix) -> None:
        self._choose(Entry(fix.label or self.workspace.current.remedies[fix.id].title, fix.id, fix))
        self._form.focus()

    def take_selection(self) -> None:
        """Turn to a fix that takes names, with those of the selected rows."""
        remedies = self.workspace.current.remedies
        able = [id for id, remedy in remedies.items() if any(option.name == "names" for option in remedy.options)]
        chosen = self._entry.remedy if self._entry and self._entry.remedy in able else able[0]
        self._choose(Entry(remedies[chosen].title, chosen))
        self._form.take_selection()
        self._form.focus()

    def _choose(self, entry: Entry) -> None:
        self._entry = entry
        self._form.show(entry)
        self._show()

    def _forget(self) -> None:
        self._entry = None
        self._form.show(None)
        self._menu.show({}, None)

    def _show(self) -> None:
        if self._is_in_view and (checkpoint := self.workspace.checkpoint):
            proposals = [fix for cause in self.workspace.checks.causes for fix in cause.fixes]
            self._menu.show(menu(checkpoint.remedies, [*proposals, *self.workspace.state.shortcuts]), self._entry)
