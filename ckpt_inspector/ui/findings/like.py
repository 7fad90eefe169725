"""The model that the checkpoint has to fit, such as an adapter's base."""

from functools import partial

from ...checkpoint import Checkpoint, opened, state_of
from ...storage.url import shown
from ...views.folder_listing import typed_path
from ...workspace import Workspace
from ..controls import named, on_enter, prose, row, set_visible, short_path, styled, text_box
from ..navigation import Navigation
from ..opening.browser import Browser
from ..pane import Pane

_LABEL = "Model to load into"


class LikePane(Pane):
    def __init__(self, workspace: Workspace, navigation: Navigation) -> None:
        super().__init__(workspace, "like")
        self._shown: Checkpoint | None = None
        self._path = named(text_box("Optional: an adapter's base model, or another checkpoint or graph"), _LABEL)
        on_enter(self._path, lambda: self.act(self._check_typed))
        self._browser = Browser(workspace, navigation, lambda path: self.act(partial(self._check, path)))
        self._remove = self.button("Remove", partial(self._check, ""), tooltip="Check the checkpoint by itself")
        check = self.button("Check", self._check_typed, tooltip="Check that the checkpoint fits this model")
        line = styled(row(prose(_LABEL), self._path, self._browser.toggle, check, self._remove), "path-line")
        self.children = (line, self.status.widget, self._browser)
        self.follow(self._start_afresh, "opened")
        self.follow(self._show, "findings")

    def _start_afresh(self) -> None:
        self.status.stop()
        self._browser.hide()
        self._shown, self._path.value = None, ""
        set_visible(self, self.workspace.checkpoint)

    def _show(self) -> None:
        like = self.workspace.like
        set_visible(self._remove, like)
        if like is not self._shown:  # else what is being typed stays
            self._shown = like
            self._path.value = _label(like) if like else ""

    def _check_typed(self) -> None:
        path, like = typed_path(self._path.value), self.workspace.like
        if not (like and path == _label(like) and not state_of(like).can_be_reopened):
            self._check(path)

    def _check(self, path: str) -> None:
        """The model from before goes first, so that its findings are never taken for those of one that did not open."""
        workspace = self.workspace
        self.status.stop()
        if workspace.like:
            workspace.set_like(None)
        self._path.value = shown(path)  # a saved notebook keeps what its widgets show
        if path:
            work = partial(opened, path, beside=workspace.current)
            self.status.run(workspace.spare_worker(), "Opening", work, workspace.set_like)


def _label(model: Checkpoint) -> str:
    return short_path(shown(model.path)) if state_of(model).can_be_reopened else f"{model.name} (in memory)"
