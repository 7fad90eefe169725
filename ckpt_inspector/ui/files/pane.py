"""The config, the tokenizer and the other companions of a model's folder, as an export would write them."""

from functools import partial

import ipywidgets as w

from ...models.contents import FolderContents
from ...views.companions import companion_html, companion_lines
from ...workspace import Workspace
from ..controls import column, named, prose, row, styled
from ..pane import Pane


class FilesPane(Pane):
    """A file is read only while the tab is in view."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "companions")
        self._is_in_view = False
        self._list = named(self.on_change(w.Select(rows=8), self._read), "Files beside the weights")
        self._text = prose()
        self.children = (styled(row(self._list, column(self.status.widget, self._text)), "companion-sides"),)
        self.follow(self._show, "checkpoint")

    def set_in_view(self, is_in_view: bool) -> None:
        self._is_in_view = is_in_view
        self.refresh(self._read)

    def _show(self) -> None:
        chosen, lines = self._list.value, {}
        if self.workspace.checkpoint:
            contents, unedited = self.workspace.state.contents, self.workspace.state.unedited.contents
            if isinstance(contents, FolderContents) and isinstance(unedited, FolderContents):
                lines = companion_lines(contents, unedited)
        self._list.options = [(label, name) for name, label in lines.items()]
        self._list.value = chosen if chosen in lines else next(iter(lines), None)
        self._read()

    def _read(self) -> None:
        self.status.stop()
        self._text.value = ""
        if self._is_in_view and (name := self._list.value):
            contents = self.workspace.state.contents
            assert isinstance(contents, FolderContents)
            work = partial(companion_html, name, contents.companions[name])
            self.status.run(self.workspace.spare_worker(), "Reading", work, partial(setattr, self._text, "value"))
