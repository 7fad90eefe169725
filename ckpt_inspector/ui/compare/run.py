"""The other steps of the training run: open one, compare with one, or check them all."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import ipywidgets as w

from ...checkpoint import Checkpoint, load
from ...comparing import steps as judged_run
from ...core.text import counted
from ...recipe import Recipe
from ...views import markup
from ...views.training_run import RunNorms, key_html, verdict_html
from ...workspace import Workspace
from ..controls import checkbox, column, named, prose, row, set_visible, styled
from ..navigation import Navigation
from ..pane import Pane


class RunPane(Pane):
    """Looks for the steps when it comes into view, and stays hidden if there is only one."""

    def __init__(
        self,
        workspace: Workspace,
        navigation: Navigation,
        compare_with: Callable[[str], object],
        on_plot: Callable[[], object],
    ) -> None:
        super().__init__(workspace, "run")
        self._navigation, self._on_plot = navigation, on_plot
        self._is_in_view = self._is_plot_wanted = False
        self._steps: dict[str, str] = {}
        self._listed_path: str | None = None
        self._open_step: str | None = None
        self._run: RunNorms | None = None
        self._drawn: object = None
        self._slider = styled(named(w.IntSlider(readout=False), "Step of the run"), "grow")
        self.on_change(self._slider, self._show_step)
        self._label, self._question, self._verdict, self._key = styled(prose(), "step"), prose(), prose(), prose()
        self._open = self.button("Open step", self._ask_or_open)
        self._versus = self.button("Compare with step", lambda: compare_with(self._steps[self._step]))
        self._confirmation = row(
            self._question,
            self.button("Open with the same fixes", partial(self._open_chosen, keep_fixes=True)),
            self.button("Open without them", partial(self._open_chosen, keep_fixes=False)),
            self.button("Cancel", self._show_step),
        )
        self._relative = checkbox("Relative")
        self._image = w.Image(format="png")
        self._resume = self.button("Open last sound step", self._open_last_sound, button_style="primary")
        beside = column(self._verdict, row(self._resume), self._key, self.on_change(self._relative, self._draw))
        self._plot = styled(row(self._image, beside), "norms")
        measure = self.button("Check run", self._measure, tooltip="Reads every step, to find where it went bad")
        bar = row(self._slider, self._label, self._open, self._versus, measure)
        self.children = (bar, self._confirmation, self.status.widget, self._plot)
        set_visible(self, False)
        workspace.observe(self.status.stop, "checkpoint")
        self.follow(self._list_steps, "checkpoint")
        self.follow(self._draw, "selection")

    def set_in_view(self, is_in_view: bool) -> None:
        self._is_in_view = is_in_view
        self.refresh(self._list_steps)
        self.refresh(self._draw)

    @property
    def has_plot(self) -> bool:
        return self._is_plot_wanted and self._run is not None

    def hide_plot(self) -> None:
        """It takes the same room as a comparison. Check run brings it back with no reading."""
        self.status.stop()
        self._is_plot_wanted = False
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
        self._draw()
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
        recipe = self.workspace.current.recipe if keep_fixes else None
        work = partial(_loaded, self._steps[self._step], recipe)
        set_visible(self._confirmation, False)
        self.status.run(self.workspace.errands, f"Opening {self._step}", work, partial(self._show_opened, recipe))

    def _show_opened(self, recipe: Recipe | None, step: Checkpoint) -> None:
        workspace = self.workspace
        names, inputs = workspace.selection.names, workspace.inputs
        workspace.open(step)
        if recipe:
            workspace.apply(recipe)
        for name, shape in inputs.items():
            if workspace.inference and name in workspace.inference.inputs:
                workspace.set_input(name, shape)
        workspace.select_tensors(names)
        self._navigation.show("Compare")  # opening goes to the first tab

    def _measure(self) -> None:
        self.refresh(self._list_steps)  # training may have gone on
        self._on_plot()
        is_only_hidden = self._run is not None and not self._is_plot_wanted
        self._is_plot_wanted = True
        if not is_only_hidden:
            self._run, checkpoint = None, self.workspace.current
            self.status.run(
                self.workspace.errands, "Reading the run", lambda: RunNorms.of(judged_run(checkpoint)), self._show_norms
            )
        self._draw()

    def _show_norms(self, run: RunNorms) -> None:
        self._run, self._drawn = run, None
        self.workspace.record_norms(self.workspace.current)
        self._verdict.value = verdict_html(run.run)
        self._draw()
        if (bad := run.run.first_bad) and bad.name in self._steps:
            self._slider.value = list(self._steps).index(bad.name)

    @property
    def _last_sound(self) -> str | None:
        """Where it is worth a button: some step is not sound, and another than this one is open."""
        run = self._run.run if self._run else None
        if run is None or run.last_sound is None or all(step.status == "sound" for step in run):
            return None
        return name if (name := run.last_sound.name) in self._steps and name != self._open_step else None

    def _open_last_sound(self) -> None:
        if name := self._last_sound:
            self._slider.value = list(self._steps).index(name)
            self._ask_or_open()

    def _draw(self) -> None:
        run = self._run
        set_visible(self._plot, self.has_plot)
        set_visible(self._resume, self._last_sound is not None)
        selected = next((name for name in self.workspace.selection.names if run and name in run.names), None)
        wanted = selected, self._relative.value, self._open_step
        if run is None or not (self._is_in_view and self.has_plot) or wanted == self._drawn:
            return
        from ...views.run_plot import run_png  # matplotlib is slow to import

        self._key.value = key_html(run, selected)
        self._image.value = run_png(run, *wanted)
        self._drawn = wanted


def _loaded(path: str, recipe: Recipe | None) -> Checkpoint:
    step = load(path)
    if recipe:
        step.apply(recipe)  # if a fix is refused, the open checkpoint stays
    return step


def _step_of(checkpoint: Checkpoint, steps: dict[str, str]) -> str | None:
    """It may have been opened by its folder, or by another file than the one that stands for its step."""
    own = [Path(str(path)) for path in (checkpoint.path, *checkpoint.files)]
    places = {*own, *own[0].parents, own[0].with_name(Path(checkpoint.name).name)}
    return next((step for step, path in steps.items() if Path(path) in places), None)
