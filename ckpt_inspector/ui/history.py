"""What each fix changed and lost, and the recipe that repeats it."""

from ..core.errors import OptionError
from ..core.text import counted
from ..recipe import Recipe
from ..views import markup
from ..workspace import Workspace
from .controls import checkbox, prose, row, short_path, text_box
from .pane import Pane


class HistoryPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "history")
        self._steps = prose()
        self._path = text_box("Path of a recipe")
        self._suggested = ""
        self._overwrite = checkbox("Overwrite", tooltip="Replace a recipe of the same name")
        self._save_button = self.button("Save recipe", self._save, icon="save")
        replay = self.button("Replay recipe", self._replay, icon="play", tooltip="Apply a saved recipe")
        self.children = (self._steps, row(self._path, self._overwrite, self._save_button, replay), self.status.widget)
        self.follow(self._show, "checkpoint")

    def _show(self) -> None:
        if (checkpoint := self.workspace.checkpoint) is None:
            return
        steps = "".join(
            f"<li><b>{markup.text(applied.step.fix)}</b>{markup.effects(applied.changes, applied.lost)}</li>"
            for applied in checkpoint.history
        )
        listing = f"<ol>{steps}</ol>{markup.code(checkpoint.recipe.to_python())}"
        self._steps.value = listing if steps else markup.muted("Fixes appear here as you apply them.")
        self._save_button.disabled = not steps
        if self._path.value == self._suggested:
            self._path.value = self._suggested = short_path(self.workspace.unused_path("recipe", ".json"))

    def _typed_path(self) -> str:
        if not (path := str(self._path.value).strip()):
            raise OptionError("Name the recipe's file.")
        return path

    def _save(self) -> None:
        path = self._typed_path()
        file = self.workspace.current.recipe.save(path, overwrite=self._overwrite.value)
        self._suggested = ""  # keep the name, to replay it on the next checkpoint
        self.status.say(f"Saved {short_path(file)}.", "safe")

    def _replay(self) -> None:
        recipe = Recipe.load(self._typed_path())
        if self.workspace.apply(recipe):
            self.status.say(f"Replayed {counted(len(recipe), 'step')}.", "safe")
        else:
            self.status.say("The recipe found nothing to change.")
