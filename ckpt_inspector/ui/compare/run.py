"""The other steps of the training run: open one, compare with one, or plot the norms over all."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import ipywidgets as w

from ...checkpoint import Checkpoint, load
from ...comparing import run_norms
from ...core.text import counted
from ...views import markup
from ...views.training_run import RunNorms, key_html, verdict_html
from ...workspace import Workspace
from ..controls import checkbox, column, prose, row, set_visible, styled
from ..pane import Pane


class RunPane(Pane):
    """Looks for the steps when it comes into view, and stays hidden if there is only one."""

    def __init__(self, workspace: Workspace, compare_with: Callable[[str, str], object]) -> None:
        super().__init__(workspace, "run")
        self._is_in_view = False
        self._steps: dict[str, str] = {}
        self._listed_path: str | None = None
        self._open_step: str | None = None
        self._run: RunNorms | None = None
        self._drawn: object = None
        self._slider = styled(w.IntSlider(readout=False, tooltip="Step of the run"), "grow")
        self.on_change(self._slider, self._show_step)
        self._label, self._question, self._verdict, self._key = styled(prose(), "step"), prose(), prose(), prose()
        self._open = self.button("Open step", self._ask_or_open)
        self._versus = self.button("Compare with step", lambda: compare_with(self._step, self._steps[self._step]))
        self._confirmation = row(
            self._question,
            self.button("Open with the same fixes", partial(self._open_chosen, keep_fixes=True)),
            self.button("Discard and open", partial(self._open_chosen, keep_fixes=False)),
            self.button("Cancel", self._show_step),
        )
        self._relative = checkbox("Relative", tooltip="Divide each tensor's norm by its first")
        self._image = w.Image(format="png")
        beside = column(self._verdict, self._key, self.on_change(self._relative, self._draw))
        self._plot = styled(row(styled(column(self._image), "half"), styled(beside, "half")), "sides")
        measure = self.button("Plot norms", self._measure, tooltip="Reads every checkpoint of the run")
        bar = row(self._slider, self._label, self._open, self._versus, measure)
        self.children = (bar, self._confirmation, self.status.widget, self._plot)
        set_visible(self, False)
        self.follow(self._list_steps, "checkpoint")
        self.follow(self._draw, "selection")

    def set_in_view(self, is_in_view: bool) -> None:
        self._is_in_view = is_in_view
        self.refresh(self._list_steps)
        self.refresh(self._draw)

    @property
    def _step(self) -> str:
        return list(self._steps)[int(self._slider.value)]

    def _list_steps(self) -> None:
        checkpoint = self.workspace.checkpoint
        if not self._is_in_view or checkpoint is None:
            return
        if (steps := checkpoint.steps()) != self._steps:
            self._steps, self._run, self._listed_path = steps, None, None
        self._open_step = _step_of(checkpoint, steps)
        self._slider.max = len(steps) - 1
        if self._open_step and checkpoint.path != self._listed_path:
            self._slider.value = list(steps).index(self._open_step)
        self._listed_path = checkpoint.path
        self._show_step()
        set_visible(self, len(steps) > 1)

    def _show_step(self) -> None:
        is_open = self._step == self._open_step
        place = markup.muted(f"{self._slider.value + 1:,} of {len(self._steps):,}" + (", open" if is_open else ""))
        self._label.value = f"{markup.text(self._step)} {place}"
        self._open.disabled = self._versus.disabled = is_open
        set_visible(self._confirmation, False)

    def _ask_or_open(self) -> None:
        if fixes := len(self.workspace.current.history):
            self._question.value = markup.text(f"The open checkpoint has {counted(fixes, 'fix', 'fixes')} applied.")
            set_visible(self._confirmation, True)
        else:
            self._open_chosen(keep_fixes=False)

    def _open_chosen(self, keep_fixes: bool) -> None:
        workspace = self.workspace
        step, recipe = load(self._steps[self._step]), workspace.current.recipe
        names, inputs = workspace.selection.names, workspace.inputs
        if keep_fixes:
            step.apply(recipe)  # if a fix is refused, the open checkpoint stays
        workspace.open(step)
        if keep_fixes:
            workspace.apply(recipe)
        for name, shape in inputs.items():
            if workspace.inference and name in workspace.inference.inputs:
                workspace.set_input(name, shape)
        workspace.select_tensors(names)

    def _measure(self) -> None:
        self.refresh(self._list_steps)  # training may have gone on
        run = self._run = RunNorms.of(run_norms(self.workspace.current))
        self._verdict.value = verdict_html(run)
        self._drawn = None
        self._draw()
        if (fault := run.first_fault()) and run.steps == list(self._steps):
            self._slider.value = fault[0]

    def _draw(self) -> None:
        run = self._run
        set_visible(self._plot, run)
        selected = next((name for name in self.workspace.selection.names if run and name in run.names), None)
        wanted = selected, self._relative.value, self._open_step
        if run is None or not self._is_in_view or wanted == self._drawn:
            return
        from ...views.run_plot import run_png  # matplotlib is slow to import

        self._key.value = key_html(run, selected)
        self._image.value = run_png(run, *wanted)
        self._drawn = wanted


def _step_of(checkpoint: Checkpoint, steps: dict[str, str]) -> str | None:
    """A checkpoint may have been opened by another of its files than the one that stands for its step."""
    members = {checkpoint.name, *(file.name for file in checkpoint.files)}
    return next((step for step, path in steps.items() if path == checkpoint.path or Path(path).name in members), None)
