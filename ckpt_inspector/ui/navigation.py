"""How one pane sends the user to another."""

from typing import Literal, Protocol

from ..core.findings import Fix

TabName = Literal["Model", "Metadata", "Files", "Findings", "Fixes", "Layers", "Compare", "History", "Export"]


class Navigation(Protocol):
    @property
    def is_live(self) -> bool:
        """Whether the front end shows custom views."""

    def show(self, tab: TabName) -> None: ...

    def review(self, fix: Fix) -> None:
        """Open the form of a fix, filled in and previewed, or the table of its plan."""

    def fix_selection(self) -> None:
        """Open the form of a fix that takes the selected rows."""

    def choose_target(self) -> None:
        """Put the focus in the chooser of any target."""

    def ask_for_error(self) -> None:
        """Put the focus in the box for a pasted error."""
