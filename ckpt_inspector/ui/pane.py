"""What the Inspector's panes have in common."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from ..core.text import printable
from ..workspace import Topic, Workspace
from ..workspace.worker import ONE_AT_A_TIME
from .controls import class_names, close_parts
from .status import Status


class ControlBox(w.VBox):  # type: ignore[misc]
    """Controls whose progress and errors are shown beside them. A subclass puts `status.widget` among its children."""

    def __init__(self, name: str) -> None:
        super().__init__(_dom_classes=class_names("column", name))
        self.status = Status()
        self._is_refreshing = False

    def act(self, action: Callable[[], object]) -> None:
        """Do what the user asked for, with its progress or its error shown in this pane."""
        with ONE_AT_A_TIME:
            if self.comm is not None and not self._is_refreshing:
                self.status.clear()
                with self.status.reporting():
                    action()

    def refresh(self, update: Callable[[], object]) -> None:
        """Set controls without that counting as the user's doing. A failure stays in this pane."""
        with ONE_AT_A_TIME, self.status.reporting():
            was_refreshing, self._is_refreshing = self._is_refreshing, True
            try:
                update()
            finally:
                self._is_refreshing = was_refreshing

    def button(self, label: str, action: Callable[[], object], **traits: Any) -> Any:
        button = w.Button(description=printable(label), **traits)
        button.on_click(lambda _: self.act(action))
        return button

    def on_change(self, control: Any, action: Callable[[], object]) -> Any:
        control.observe(lambda _: self.act(action), "value")
        return control

    def close(self) -> None:
        with ONE_AT_A_TIME:
            if self.comm is not None:
                super().close()
                close_parts(self)


class Pane(ControlBox):
    """Shows part of a workspace and forwards clicks to it."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(name)
        self.workspace = workspace
        workspace.observe(self.status.clear, "checkpoint")

    def set_in_view(self, is_in_view: bool) -> None:
        """Told to the pane of a tab, which may put off its work until it is seen."""

    def follow(self, update: Callable[[], object], *topics: Topic) -> None:
        """Refresh now, and whenever one of `topics` changes."""
        self.workspace.observe(lambda: self.refresh(update), *topics)
        self.refresh(update)
