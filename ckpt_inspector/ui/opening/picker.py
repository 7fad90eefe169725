"""A file picker for the kernel's disk, which need not be the browser's."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ipywidgets as w

from ...core.text import printable
from ...views import markup
from ...views.folder_listing import Entry, Wanted, list_folder
from ..controls import named, prose, row, styled
from ..pane import ControlBox


class Picker(ControlBox):
    """Picking a folder enters it, and picking a file hands it to `choose`. `title` is what the wanted files are."""

    def __init__(
        self, title: str, wanted: Wanted, choose: Callable[[Path], object], *, is_live: bool, takes_folders: bool
    ) -> None:
        super().__init__("picker")
        self._wanted, self._choose = wanted, choose
        self.folder = Path.cwd()
        self._location = styled(prose(), "grow", "location")
        tools = [
            styled(self.button("Up", self._go_up, icon="arrow-up", tooltip="Go to the folder above"), "repeats"),
            self.button("Home", lambda: self.enter(Path.home()), icon="home", tooltip="Go to your home folder"),
            self._location,
        ]
        if takes_folders:
            tools.append(self.button("Open this folder", lambda: choose(self.folder)))
        if is_live:
            from .file_list import FileList

            self._list: Any = FileList(title, lambda e: self.act(lambda: self._pick(e)), lambda: self.act(self._go_up))
        else:
            self._list = _StockList(title, lambda entry: self.act(lambda: self._pick(entry)))
        self.children = (row(*tools), self.status.widget, self._list)

    def enter(self, folder: Path) -> None:
        folder = Path(os.path.abspath(folder))  # noqa: PTH100 - Up should retrace the user's way, through links too
        entries, count = list_folder(folder, self._wanted)
        self._list.show(entries, next((at for at, entry in enumerate(entries) if entry.path == self.folder), 0))
        self.folder = folder
        self._location.value = markup.muted(str(folder))
        if count > len(entries):
            self.status.say(f"Showing {len(entries):,} of {count:,} entries. Type the path of any other.")

    def _go_up(self) -> None:
        self.enter(self.folder.parent)

    def _pick(self, entry: Entry) -> None:
        (self.enter if entry.is_folder else self._choose)(entry.path)


class _StockList(w.VBox):  # type: ignore[misc]
    """A stock list cannot tell a click from an arrow key, so it takes a button to pick."""

    def __init__(self, title: str, pick: Callable[[Entry], object]) -> None:
        super().__init__()
        styled(self, "column", "stock-files")
        self._title = title
        self._select = named(w.Select(rows=12), "Folders and files")
        choose = w.Button(description="Choose")
        choose.on_click(lambda _: self._select.value and pick(self._select.value))
        self.children = (self._select, row(choose))

    def show(self, entries: Sequence[Entry], cursor: int) -> None:
        self._select.options = [(self._label(entry), entry) for entry in entries]
        self._select.index = cursor if entries else None

    def _label(self, entry: Entry) -> str:
        remarks = filter(None, [self._title.lower() if entry.kind == "wanted" else "", entry.size])
        return entry.label if entry.is_folder else printable(f"{entry.label}  ({', '.join(remarks)})")
