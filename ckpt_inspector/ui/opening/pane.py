"""The header's Open button, and its drawer with the path box, the picker and Upload."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as w

from ...checkpoint import Checkpoint, Loadable, opened
from ...core.errors import OptionError, SeveralCheckpointsError
from ...core.text import natural, printable
from ...storage.url import is_url, shown
from ...views import markup
from ...views.folder_listing import checkpoint_files, typed_path
from ...workspace import Workspace
from ...workspace.loading import load_ahead
from ...workspace.uploads import load_uploaded
from ..controls import column, on_enter, prose, row, set_children, set_class, set_visible, short_path, styled, text_box
from ..pane import Pane
from .picker import Picker
from .way_back import back_buttons

_MOST_CHOICES = 40
_STOCK_UPLOAD_HELP = "Upload takes 10 MiB at most. Drag larger files into Jupyter's file browser, and pick them here."


class OpenPane(Pane):
    """The drawer is filled when it is first shown."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "opener")
        self._is_live = self._is_drawer_open = False
        self._picker: Picker | None = None
        self._toggle = self.button("Open…", self._toggle_drawer, icon="folder-open", tooltip="Open a checkpoint")
        self._path = text_box("Path of a checkpoint's file, prefix, folder or archive, or a URL")
        on_enter(self._path, lambda: self.act(self._open_typed))
        self._buttons, self._bar = styled(row(self._toggle), "open-buttons"), row(self._path)
        self._choices, self._earlier = styled(row(), "choices"), styled(row(), "choices")
        self._drawer = styled(column(self._bar, self._earlier, self._choices), "drawer")
        set_visible(self._drawer, False)
        self.children = (self._buttons, self.status.widget, self._drawer)
        workspace.observe(lambda: self.refresh(self._show_opened), "opened")

    def load(self, source: Checkpoint | Loadable) -> None:
        """Open it before returning."""
        if isinstance(source, str | os.PathLike):
            self._show_path(source)
        try:
            self.workspace.open(source)
        except SeveralCheckpointsError as error:
            self._offer(error.choices)
        finally:
            if self.workspace.checkpoint is None:
                self.browse()

    def browse(self) -> None:
        """Show the drawer."""
        if self._picker is None:
            self._fill_drawer()
        assert self._picker
        is_on_disk = (checkpoint := self.workspace.checkpoint) and not self.workspace.uploads.holds(checkpoint.path)
        self._enter(self.workspace.surroundings if is_on_disk else self._picker.folder)
        self._set_drawer(True)

    def go_live(self) -> None:
        """Change to the custom views."""
        if not self._is_live:
            self._is_live = True
            if stock := self._picker:
                self._fill_drawer()
                self._enter(stock.folder)

    def _fill_drawer(self) -> None:
        self._picker = Picker("Checkpoint", checkpoint_files, self._open, is_live=self._is_live, folder_verb="Open")
        set_children(self._bar, [self._path, self.button("Open", self._open_typed), self._make_upload()])
        limit = [] if self._is_live else [prose(markup.muted(_STOCK_UPLOAD_HELP))]  # the server drops more, unheard
        set_children(self._drawer, [self._bar, *limit, self._earlier, self._choices, self._picker])

    def _make_upload(self) -> Any:
        if self._is_live:
            from .upload import UploadButton

            return UploadButton(self.workspace.uploads, self.act, self._open_uploaded)
        upload = w.FileUpload(multiple=True, description="Upload")
        return self.on_change(upload, partial(self._take_stock_upload, upload))

    def _toggle_drawer(self) -> None:
        if self._is_drawer_open:
            self._set_drawer(False)
        else:
            self.browse()
            self._path.focus()

    def _set_drawer(self, is_open: bool) -> None:
        self._is_drawer_open = is_open
        set_visible(self._drawer, is_open)
        set_class(self._toggle, "pressed", is_open)

    def _enter(self, folder: Path) -> None:
        if picker := self._picker:
            picker.act(partial(picker.enter, folder))

    def _show_opened(self) -> None:
        self.status.stop()
        self._offer(())
        first, others = back_buttons(self)
        set_children(self._buttons, [*first, self._toggle])
        set_children(self._earlier, others)
        if checkpoint := self.workspace.checkpoint:
            self._path.value = short_path(checkpoint.path) if checkpoint.files else ""
            self._set_drawer(False)
        elif not self._is_drawer_open:
            self.browse()

    def _show_path(self, path: str | os.PathLike[str]) -> None:
        self._path.value = short_path(shown(path)) if isinstance(path, Path) else printable(shown(path))

    def _open_typed(self) -> None:
        if not (path := typed_path(self._path.value)):
            raise OptionError("Type a path or a URL, or pick a file from the list.")
        if os.path.isdir(folder := os.path.expanduser(path)):  # noqa: PTH111, PTH112 - these never raise
            self._enter(Path(folder))  # so that a folder which is no checkpoint is still a place to look from
        self._open(path)

    def _open(self, path: str | Path) -> None:
        self._show_path(path)  # at once, since a saved notebook keeps what its widgets show
        self._start(partial(opened, path, beside=self.workspace.latest))

    def _open_uploaded(self, paths: Sequence[Path]) -> None:
        self._start(partial(load_uploaded, paths))

    def _take_stock_upload(self, control: Any) -> None:
        files = [(file["name"], file["content"]) for file in control.value]
        self.refresh(lambda: setattr(control, "value", ()))  # or the widget would keep the bytes
        if files:
            self._open_uploaded(self.workspace.uploads.store(files))

    def _start(self, load: Callable[[], Checkpoint]) -> None:
        self.status.clear()
        self._offer(())
        self.status.run(self.workspace.spare_worker(), "Opening", partial(load_ahead, load), self._finish)

    def _finish(self, result: Checkpoint | Exception) -> None:
        if isinstance(result, Checkpoint):
            self.workspace.open(result)
        elif isinstance(result, SeveralCheckpointsError):
            self._offer(result.choices)
            self._set_drawer(True)
        else:
            self.workspace.clear()
            raise result

    def _offer(self, choices: Sequence[str]) -> None:
        first = sorted(choices, key=natural)[:_MOST_CHOICES]
        folder = os.path.commonpath([Path(choice).parent for choice in first]) if first else ""
        set_children(self._choices, [self.button(os.path.relpath(c, folder), partial(self._open, c)) for c in first])
        if first:
            folder = folder.replace(":/", "://", 1) if is_url(first[0]) else folder
            rest = f" These are the first {len(first)}; the list has the others." if len(first) < len(choices) else ""
            place = "the upload" if self.workspace.uploads.holds(folder) else folder
            self.status.say(f"There are {len(choices):,} checkpoints in {place}. Choose one.{rest}")
