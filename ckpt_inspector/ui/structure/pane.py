"""The structure that the tensors' names imply, in the place of a graph."""

from functools import partial
from typing import TYPE_CHECKING

from ...views import markup
from ...views.structure import wording
from ...views.structure.blocks import Block
from ...views.structure.marks import Marks
from ...views.structure.outline import Outline
from ...views.structure.picture import picture_html
from ...workspace import Subset, Workspace
from ...workspace.background_checks import QUICK_TENSORS
from ...workspace.worker import Job
from ..controls import prose, set_children, set_visible
from ..pane import Pane
from .stock import StockStructure

if TYPE_CHECKING:
    from ..lines import Lines


class StructurePane(Pane):
    """Starts with stock controls, and makes no view while there is a graph."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "structure")
        self._is_live = False
        self._view: Lines | StockStructure | None = None
        self._job: Job | None = None
        self._drawn: tuple[Outline, Marks] | None = None
        self._serial = 0
        self._choice: tuple[str, Subset] | None = None  # the block that was clicked, and its rows
        self.follow(self._build, "checkpoint")
        self.follow(self._mark_faults, "findings", "values")
        self.follow(self._mark_selection, "selection", "subset")

    def go_live(self) -> None:
        self._is_live, self._view = True, None
        self.refresh(self._draw)

    def _build(self) -> None:
        checkpoint = self.workspace.checkpoint
        if self._job:
            self._job.cancel()
        self._drawn = self._choice = None
        self._serial += 1
        is_needed = checkpoint is not None and checkpoint.graph is None
        set_visible(self, is_needed)
        if checkpoint is None or not is_needed:
            self._say("")
        elif not (tensors := list(checkpoint.tensors.values())):
            self._say("There is no graph and no tensor to draw.")
        elif len(tensors) <= QUICK_TENSORS:
            self._show(Outline(tensors))
        else:
            self._say("Reading the structure from the names…")
            self._job = self.workspace.worker.submit(
                partial(Outline, tensors),
                lambda outline: self.refresh(partial(self._show, outline)),
                self.status.fail,
                urgent=True,
            )

    def _say(self, message: str) -> None:
        self._view = None
        set_children(self, [self.status.widget, *([prose(markup.muted(message))] if message else [])])

    def _show(self, outline: Outline) -> None:
        self._drawn = outline, Marks(outline.structure)
        self._mark_faults()
        self._mark_selection()

    def _mark_faults(self) -> None:
        if self._drawn:
            _, marks = self._drawn
            marks.set_findings(self.workspace.findings)
            marks.set_stats(self.workspace.checks.stats.copy())
            self._draw()

    def _mark_selection(self) -> None:
        if self._drawn:
            _, marks = self._drawn
            subset, names = self.workspace.subset, self.workspace.selection.names
            marks.chosen = self._choice[0] if self._choice and self._choice[1] is subset else None
            # The chosen block has a frame, so lighting all inside it would say nothing more.
            marks.set_selected(() if marks.chosen and subset and subset.names == frozenset(names) else names)
            self._draw()

    def _draw(self) -> None:
        if self._drawn is None:
            return
        if self._view is None:
            self._view = self._make_view()
            set_children(self, [self.status.widget, self._view])
        if isinstance(view := self._view, StockStructure):
            view.show(*self._drawn)
        else:
            view.show(picture_html(*self._drawn, is_live=True), self._serial)

    def _make_view(self) -> "Lines | StockStructure":
        def on_action(action: str, key: str) -> None:
            self.act(partial(self._do, action, key))

        if not self._is_live:
            return StockStructure(on_action)
        from ..lines import Lines

        return Lines(on_action)

    def _do(self, action: str, key: str) -> None:
        if self._drawn is None or (block := self._drawn[0].find(key)) is None:
            return
        outline, marks = self._drawn
        if action == "toggle":
            outline.toggle(block)
        elif action == "enter" and (block.merged_parts or (block.branch.children and block.key)):
            outline.unfold(block)
        elif action == "escape" or block is outline.root or key == marks.chosen:
            self._show_all()
        else:
            self._choose(block)
        self.refresh(self._draw)

    def _choose(self, block: Block) -> None:
        names = block.names
        subset = Subset(block.path or wording.label(block), frozenset(names))
        self._choice = block.key, subset
        self.workspace.narrow_table(subset)
        self.workspace.select_tensors(names)

    def _show_all(self) -> None:
        self.workspace.select_tensors(())
        self.workspace.narrow_table(None)
