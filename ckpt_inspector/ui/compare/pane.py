"""Choosing what to compare the open checkpoint with."""

from pathlib import Path

from ...checkpoint import Checkpoint, load, opened
from ...core.errors import OptionError
from ...storage.url import shown
from ...workspace import Workspace
from ..controls import on_enter, row, short_path, stylesheet, text_box
from ..pane import Pane
from .differences import DifferencesPane
from .run import RunPane


class ComparePane(Pane):
    """Reads no values until a button asks for them."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "compare")
        self._unedited: Checkpoint | None = None
        self._path = text_box("Path of another checkpoint")
        on_enter(self._path, lambda: self.act(self._compare_with_typed))
        self._before = self.button("Before the fixes", self._compare_with_unedited)
        self._differences = DifferencesPane(workspace)
        self._run = RunPane(workspace, self._compare_with_step)
        style = stylesheet(Path(__file__).with_name("compare.css"))
        bar = row(self._path, self.button("Compare", self._compare_with_typed), self._before)
        self.children = (style, bar, self.status.widget, self._run, self._differences)
        self.follow(self._show_checkpoint, "checkpoint")

    def set_in_view(self, is_in_view: bool) -> None:
        self._run.set_in_view(is_in_view)

    def _show_checkpoint(self) -> None:
        checkpoint = self.workspace.checkpoint
        is_edited = bool(checkpoint and checkpoint.history)
        if not is_edited:
            self._unedited = checkpoint  # against which the tensors that no fix touched need no reading
        self._before.disabled = not is_edited
        self._before.tooltip = "Compare with the files as they are" if is_edited else "No fix has been applied"

    def _compare_with_typed(self) -> None:
        if not (path := self._path.value.strip()):
            raise OptionError("Type the path of a checkpoint to compare with.")
        self._path.value = shown(path)  # a saved notebook keeps what its widgets show
        other = opened(path, beside=self.workspace.checkpoint)
        self._differences.compare(other, short_path(other.path))

    def _compare_with_step(self, step: str, path: str) -> None:
        self.status.clear()
        self._differences.compare(load(path), step)

    def _compare_with_unedited(self) -> None:
        checkpoint = self.workspace.current
        if self._unedited is None or self._unedited.path != checkpoint.path:  # it came with its fixes applied
            self._unedited = load(checkpoint.path, **checkpoint.recipe.load_options)
        self._differences.compare(self._unedited, "the checkpoint before the fixes")
