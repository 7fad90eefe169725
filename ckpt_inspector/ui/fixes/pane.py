"""Every fix: their list, and beside it the form of the chosen one. A plan takes the place of both."""

from functools import partial
from typing import Any

from ...core.findings import Fix
from ...views.verdicts.menu import Entry, menu
from ...views.verdicts.offers import lacks_input
from ...workspace import Workspace
from ..controls import row, set_visible, styled
from ..navigation import Navigation
from ..pane import Pane
from ..plan.pane import PlanPane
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
        self._navigation = navigation
        self._plan: PlanPane | None = None  # made when first needed
        self._planned_for: object = None
        self._sides = styled(row(self._menu, self._form), "fix-sides")
        self.children: tuple[Any, ...] = (self.status.widget, self._sides)
        self.follow(self._drop_outdated_plan, "findings")
        self.follow(self._forget, "opened")
        self.follow(self._show, "findings")

    def set_in_view(self, is_in_view: bool) -> None:
        self._is_in_view = is_in_view
        self.refresh(self._show)

    def prefill(self, fix: Fix) -> None:
        remedy = self.workspace.current.remedies[fix.id]
        if fix.plan and not lacks_input(fix, remedy):
            self._open_plan(fix)
            return
        self._choose(Entry(fix.label or remedy.title, fix.id, fix))
        self._form.focus()

    def take_selection(self) -> None:
        """Turn to a fix that takes names, with those of the selected rows."""
        remedies = self.workspace.current.remedies
        able = [id for id, remedy in remedies.items() if any(option.name == "names" for option in remedy.options)]
        chosen = self._entry.remedy if self._entry and self._entry.remedy in able else able[0]
        self._choose(Entry(remedies[chosen].title, chosen))
        self._form.take_selection()
        self._form.focus()

    def _open_plan(self, fix: Fix) -> None:
        if self._plan is None:
            self._plan = PlanPane(self.workspace, self._navigation, partial(self._show_plan, False))
            self.children += (self._plan,)
        self._planned_for = self._question
        self._show_plan(True)
        self._plan.act(partial(self._plan.show, fix))

    def _show_plan(self, is_shown: bool) -> None:
        set_visible(self._sides, not is_shown)
        if self._plan:
            set_visible(self._plan, is_shown)

    @property
    def _question(self) -> object:
        return self.workspace.checkpoint, self.workspace.like, self.workspace.error

    def _drop_outdated_plan(self) -> None:
        if self._plan and self._planned_for not in (None, self._question):
            self._planned_for = None
            self._plan.forget()
            self._show_plan(False)

    def _choose(self, entry: Entry) -> None:
        self._show_plan(False)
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
