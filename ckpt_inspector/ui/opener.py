"""Opening by path, file picker or upload."""

import os
from functools import partial
from pathlib import Path

import ipywidgets as w

from ..checkpoint import Checkpoint, Loadable
from ..core.errors import SeveralCheckpointsError
from ..core.text import printable
from ..storage.url import is_url, shown
from ..workspace import Workspace
from ..workspace.uploads import load_uploaded
from .controls import column, on_enter, row, set_children, set_visible, short_path, text_box
from .file_picker import PickerPane
from .pane import Pane

_MOST_CHOICES = 40
_UPLOAD_HELP = (
    "Choose all of a checkpoint's files at once. Jupyter drops an upload of more than 10 MiB unless it is set up "
    "for it: drag larger files into its file browser, and open them by path."
)


class OpenPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "opener")
        self._path = text_box("Path of a checkpoint's file, prefix, folder or archive, or a URL")
        on_enter(self._path, lambda: self.act(self._open_typed))
        self._upload = w.FileUpload(multiple=True, description="Upload", tooltip=_UPLOAD_HELP)
        self._choices = row()
        self._picker: PickerPane | None = None
        self._picker_place = column()
        buttons = self.button("Open", self._open_typed), self.button("Browse", self._browse, icon="folder-open")
        bar = row(self._path, *buttons, self.on_change(self._upload, self._open_uploads))
        self.children = (bar, self._picker_place, self.status.widget, self._choices)
        self.follow(self._show_checkpoint, "checkpoint")

    def load(self, source: Checkpoint | Loadable) -> None:
        if isinstance(source, str | os.PathLike):
            self._path.value = printable(shown(source))  # a saved notebook keeps what its widgets show
        self._offer(())
        try:
            self.workspace.open(source)
        except SeveralCheckpointsError as error:
            self._offer(error.choices)

    def _show_checkpoint(self) -> None:
        self._offer(())
        set_visible(self._picker_place, False)
        if self.workspace.checkpoint:
            self._path.value = short_path(self.workspace.checkpoint.path)

    def browse(self) -> None:
        """Show the file picker, in the open checkpoint's folder."""
        checkpoint = self.workspace.checkpoint
        if self._picker is None:
            self._picker = PickerPane(self.workspace, lambda path: self.act(partial(self.load, path)))
            self._picker_place.children = (self._picker,)
        self._picker.act(partial(self._picker.enter, self.workspace.state.folder if checkpoint else Path.cwd()))
        set_visible(self._picker_place, True)

    def _browse(self) -> None:
        if self._picker_place.layout.display == "none":
            self.browse()
        else:
            set_visible(self._picker_place, False)

    def _open_typed(self) -> None:
        if path := self._path.value.strip():
            self.load(path)
        else:
            self.browse()

    def _open_uploads(self) -> None:
        files = [(file["name"], file["content"]) for file in self._upload.value]
        self.refresh(lambda: setattr(self._upload, "value", ()))  # or the widget would keep the bytes
        try:
            if files:
                upload = self.workspace.uploads.begin([(name, len(content)) for name, content in files])
                for _, content in files:
                    if len(content):
                        upload.write(content)
                self.workspace.open(load_uploaded(self.workspace.uploads.finish(upload)))
        except SeveralCheckpointsError as error:
            self._offer(error.choices)

    def _offer(self, choices: tuple[str, ...]) -> None:
        first = choices[:_MOST_CHOICES]
        folder = os.path.commonpath([Path(choice).parent for choice in first]) if first else ""
        set_children(self._choices, [self.button(os.path.relpath(c, folder), partial(self.load, c)) for c in first])
        set_visible(self._choices, first)
        if first:
            folder = folder.replace(":/", "://", 1) if is_url(first[0]) else folder
            rest = f" These are the first {len(first)}; browse for the others." if first != choices else ""
            self.status.say(f"There are {len(choices):,} checkpoints in {folder}. Choose one.{rest}")
