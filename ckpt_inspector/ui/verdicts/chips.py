"""A chip for each usual target, which shows its verdict and chooses it."""

from functools import partial
from typing import Any

import ipywidgets as w

from ...core.target import Target
from ...core.text import printable
from ...workspace import Workspace
from ...workspace.standing import chips_of
from ..controls import row, set_children, set_class, styled
from ..pane import Pane


class ChipsPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "chips")
        self._buttons: dict[Target, Any] = {}  # kept from one verdict to the next, and with them the focus
        self._row = row()
        self.children = (self._row, self.status.widget)
        self.follow(self._show, "findings")

    def _show(self) -> None:
        chips = chips_of(self.workspace.checks)
        self._buttons = {chip.target: self._buttons.get(chip.target) or self._make(chip.target) for chip in chips}
        for chip in chips:
            button = self._buttons[chip.target]
            with button.hold_sync():
                button.description, button.tooltip, button.value = chip.label, printable(chip.tooltip), chip.is_chosen
                for mark in ("loads", "fails"):
                    set_class(button, mark, chip.mark == mark)
        set_children(self._row, self._buttons.values())

    def _make(self, target: Target) -> Any:
        return styled(self.on_change(w.ToggleButton(), partial(self._choose, target)), "chip")

    def _choose(self, target: Target) -> None:
        try:
            self.workspace.set_target(target if self._buttons[target].value else None)
        finally:
            self.refresh(self._show)
