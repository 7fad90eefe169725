"""Saving the fixes as a recipe, and replaying one."""

from pathlib import Path
from typing import Any

from ...checkpoint import Checkpoint
from ...core.errors import CheckpointError, OptionError
from ...recipe import Recipe, is_recipe
from ...views.folder_listing import typed_path
from ...views.history import replay_failure, replay_summary
from ...workspace import Workspace
from ...workspace.recipes import newest_recipe, recipe_files
from ..controls import checkbox, on_enter, row, set_children, short_path, styled, text_box
from ..opening.picker import Picker
from ..pane import Pane


class RecipePane(Pane):
    def __init__(self, workspace: Workspace, is_live: bool) -> None:
        super().__init__(workspace, "recipe")
        self._is_live, self._is_in_view = is_live, False
        self._last_used: Path | None = None  # it is what the next checkpoint most likely needs
        self._save_path = on_enter(text_box("File to save the recipe in"), lambda: self.act(self._save))
        self._replay_path = on_enter(text_box("Recipe to replay"), lambda: self.act(self._replay))
        self._proposed: dict[Any, str] = {self._save_path: "", self._replay_path: ""}
        self._overwrite = checkbox("Overwrite")
        self._save_button = self.button("Save recipe", self._save, icon="save", tooltip="Save the fixes as JSON")
        replay = self.button("Replay recipe", self._replay, icon="play", tooltip="Apply the fixes of a saved recipe")
        browse = self.button("Browse…", self._toggle_picker, icon="folder-open", tooltip="Pick a recipe")
        saving, replaying = (
            row(self._save_button, self._save_path, self._overwrite),
            row(replay, self._replay_path, browse),
        )
        self._controls = (styled(saving, "recipe-row"), styled(replaying, "recipe-row"), self.status.widget)
        self.children: tuple[Any, ...] = self._controls
        workspace.observe(self._give_up, "checkpoint")
        self.follow(self._reset, "opened")
        self.follow(self._show, "checkpoint")

    def set_in_view(self, is_in_view: bool) -> None:
        self._is_in_view = is_in_view
        self.refresh(self._show)

    def _reset(self) -> None:
        self._save_path.value = self._proposed[self._save_path] = ""
        self._overwrite.value = False
        set_children(self, self._controls)

    def _show(self) -> None:
        if not self._is_in_view or (checkpoint := self.workspace.checkpoint) is None:
            return
        self._save_button.disabled = not checkpoint.history
        self._propose(self._save_path, self.workspace.unused_path("recipe", ".json"))
        is_there = self._last_used is not None and is_recipe(self._last_used)
        folders = self.workspace.surroundings, Path.cwd()
        self._propose(self._replay_path, self._last_used if is_there else newest_recipe(folders))

    def _propose(self, box: Any, path: Path | None) -> None:
        """What the user has typed stays."""
        if box.value in ("", self._proposed[box]):
            box.value = self._proposed[box] = short_path(path) if path else ""

    def _save(self) -> None:
        if not self.workspace.current.history:
            raise OptionError("There is no fix to save yet.")
        if not (path := typed_path(self._save_path.value)):
            raise OptionError("Name the recipe's file.")
        file = self.workspace.current.recipe.save(path, overwrite=self._overwrite.value)
        self._last_used = file.absolute()
        self._proposed[self._save_path] = ""  # the name stays, to save there again
        self._show()
        self.status.say(f"Saved {short_path(file)}.", "safe")

    def _replay(self) -> None:
        if not (path := typed_path(self._replay_path.value)):
            raise OptionError("Type the path of a recipe, or pick one with Browse.")
        before = self.workspace.current

        def replayed() -> tuple[Recipe, Checkpoint]:
            recipe = Recipe.load(path)
            try:
                return recipe, before.apply(recipe)
            except CheckpointError as error:
                raise CheckpointError(replay_failure(str(error), before.remedies)) from error

        self.status.run(self.workspace.errands, "Replaying", replayed, lambda result: self._adopt(*result))

    def _give_up(self) -> None:
        if self.status.is_busy:
            self.status.stop()
            self.status.say("The recipe was not replayed, since the checkpoint changed meanwhile.")

    def _adopt(self, recipe: Recipe, edited: Checkpoint) -> None:
        before = self.workspace.current
        self.workspace.advance(edited)
        applied = edited.history[len(before.history) :]
        tone = "safe" if applied and len(applied) == len(recipe) else "info"
        self.status.say(replay_summary(recipe, applied, before.remedies), tone)

    def _toggle_picker(self) -> None:
        if self.children != self._controls:
            set_children(self, self._controls)
            return
        picker = Picker("Recipe", recipe_files, self._take, is_live=self._is_live)
        picker.act(lambda: picker.enter(self.workspace.unused_path("recipe").parent))
        self.children = (*self._controls, picker)

    def _take(self, file: Path) -> None:
        self._replay_path.value = short_path(file)
        self.status.clear()
        set_children(self, self._controls)
        self._replay_path.focus()
