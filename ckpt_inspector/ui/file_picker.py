"""A file picker for the kernel's disk, which need not be the browser's."""

import os
from collections.abc import Callable
from pathlib import Path

import ipywidgets as w

from ..core.errors import UnreadableError
from ..core.text import format_bytes, printable
from ..views import markup
from ..workspace import Workspace
from .controls import prose, row, styled
from .pane import Pane

_MOST_ENTRIES = 2000


class PickerPane(Pane):
    """A click on a folder enters it, and a click on a file hands it to `choose`."""

    def __init__(self, workspace: Workspace, choose: Callable[[Path], object]) -> None:
        super().__init__(workspace, "picker")
        self._choose = choose
        self._folder = Path()
        self._location = styled(prose(), "grow")
        self._entries = self.on_change(w.Select(rows=8), self._pick)
        up = self.button("Up", lambda: self.enter(self._folder.parent), icon="arrow-up")
        here = self.button("Open this folder", lambda: choose(self._folder))
        self.children = (row(up, self._location, here), self._entries, self.status.widget)

    def enter(self, folder: Path) -> None:
        try:
            visible = [path for path in folder.iterdir() if not path.name.startswith(".")]
        except OSError as error:
            raise UnreadableError(str(folder), f"the folder cannot be listed ({error.strerror}).") from error
        visible.sort(key=lambda path: (not _is_folder(path), path.name.casefold()))
        self._folder = folder
        self._location.value = markup.muted(str(folder))
        self.refresh(lambda: self._list(visible[:_MOST_ENTRIES]))
        if len(visible) > _MOST_ENTRIES:
            self.status.say(f"Showing {_MOST_ENTRIES:,} of {len(visible):,} entries. Type the path of any other.")

    def _list(self, paths: list[Path]) -> None:
        self._entries.options = [(_label(path), path) for path in paths]
        self._entries.value = None

    def _pick(self) -> None:
        path = self._entries.value
        self.refresh(lambda: setattr(self._entries, "value", None))  # so that the same entry can be clicked again
        if path is not None:
            (self.enter if _is_folder(path) else self._choose)(path)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises where permission is lacking


def _label(path: Path) -> str:
    name = printable(path.name)
    try:
        return f"{name}/" if path.is_dir() else f"{name}  ({format_bytes(path.stat().st_size)})"
    except OSError:  # such as a broken link, which opening will explain
        return name
