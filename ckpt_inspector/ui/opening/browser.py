"""A Browse button for a box that takes the path of a second checkpoint."""

from collections.abc import Callable
from pathlib import Path

from ...views.folder_listing import checkpoint_files
from ...workspace import Workspace
from ..controls import set_children, set_class, set_visible, short_path
from ..navigation import Navigation
from ..pane import ControlBox
from .picker import Picker


class Browser(ControlBox):
    """Holds the picker while that is shown. Its owner places `toggle` beside the box, and `take` gets the path."""

    def __init__(self, workspace: Workspace, navigation: Navigation, take: Callable[[str], object]) -> None:
        super().__init__("browser")
        self._workspace, self._navigation, self._take = workspace, navigation, take
        self.toggle = self.button("Browse…", self._show_or_hide, icon="folder-open")
        self._picker: Picker | None = None
        self.hide()

    def hide(self) -> None:
        self._show(None)

    def _show_or_hide(self) -> None:
        if self._picker:
            self.hide()
            return
        is_live = self._navigation.is_live
        picker = Picker("Checkpoint", checkpoint_files, self._choose, is_live=is_live, folder_verb="Choose")
        picker.act(lambda: picker.enter(self._workspace.surroundings))
        self._show(picker)

    def _show(self, picker: Picker | None) -> None:
        self._picker = picker
        set_children(self, [self.status.widget, *filter(None, [picker])])
        set_visible(self, picker)
        set_class(self.toggle, "pressed", picker)

    def _choose(self, path: Path) -> None:
        self.hide()
        self._take(short_path(path))
