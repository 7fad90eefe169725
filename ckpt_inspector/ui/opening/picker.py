"""A file picker for the kernel's disk, which need not be the browser's."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ipywidgets as w

from ...core.text import printable
from ...views import markup
from ...views.folder_listing import Entry, Wanted, list_folder
from ..controls import named, prose, row, set_visible, styled
from ..pane import ControlBox


class Picker(ControlBox):
    """Picking a folder enters it, and picking a file or a model's folder hands it to `choose`.

    `title` is what the wanted files are. With no `folder_verb`, such as "Open", no folder can be chosen.
    """

    def __init__(
        self, title: str, wanted: Wanted, choose: Callable[[Path], object], *, is_live: bool, folder_verb: str = ""
    ) -> None:
        super().__init__("picker")
        self._wanted, self._choose, self._takes_folders = wanted, choose, bool(folder_verb)
        self.folder = Path.cwd()
        self._location = styled(prose(), "grow", "location")
        tools = [
            styled(self.button("Up", self._go_up, icon="arrow-up", tooltip="Go to the folder above"), "repeats"),
            self.button("Home", lambda: self.enter(Path.home()), icon="home", tooltip="Go to your home folder"),
            self._location,
        ]
        if folder_verb:
            tools.append(self.button(f"{folder_verb} this folder", lambda: choose(self.folder)))
        if is_live:
            from .file_list import FileList

            self._list: Any = FileList(title, self._pick, self._look_inside, lambda: self.act(self._go_up))
        else:
            self._list = _StockList(title, self._pick, self._look_inside)
        self.children = (row(*tools), self.status.widget, self._list)

    def enter(self, folder: Path) -> None:
        folder = Path(os.path.abspath(folder))  # noqa: PTH100 - Up should retrace the user's way, through links too
        entries, count = list_folder(folder, self._wanted, marks_models=self._takes_folders)
        self._list.show(entries, next((at for at, entry in enumerate(entries) if entry.path == self.folder), 0))
        self.folder = folder
        self._location.value = markup.muted(str(folder))
        if count > len(entries):
            self.status.say(f"Showing {len(entries):,} of {count:,} entries. Type the path of any other.")

    def _go_up(self) -> None:
        self.enter(self.folder.parent)

    def _pick(self, entry: Entry) -> None:
        go = self.enter if entry.is_folder and entry.kind != "model" else self._choose
        self.act(lambda: go(entry.path))

    def _look_inside(self, entry: Entry) -> None:
        if entry.is_folder:
            self.act(lambda: self.enter(entry.path))


class _StockList(w.VBox):  # type: ignore[misc]
    """A stock list cannot tell a click from an arrow key, so it takes a button to pick."""

    def __init__(self, title: str, pick: Callable[[Entry], object], look_inside: Callable[[Entry], object]) -> None:
        super().__init__()
        styled(self, "column", "stock-files")
        self._title = title
        self._select = named(w.Select(rows=12), "Folders and files")
        choose = w.Button(description="Choose")
        choose.on_click(lambda _: self._select.value and pick(self._select.value))
        self._inside = w.Button(description="Look inside")
        self._inside.on_click(lambda _: self._select.value and look_inside(self._select.value))
        self.children = (self._select, row(choose, self._inside))

    def show(self, entries: Sequence[Entry], cursor: int) -> None:
        self._select.options = [(self._label(entry), entry) for entry in entries]
        self._select.index = cursor if entries else None
        set_visible(self._inside, any(entry.kind == "model" for entry in entries))

    def _label(self, entry: Entry) -> str:
        if entry.kind == "model":
            return f"{entry.label}  (model)"
        remarks = filter(None, [self._title.lower() if entry.kind == "wanted" else "", entry.size])
        return entry.label if entry.is_folder else printable(f"{entry.label}  ({', '.join(remarks)})")
