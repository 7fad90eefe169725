"""Choosing what to compare the open checkpoint with."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...checkpoint import Checkpoint, opened, state_of
from ...core.errors import OptionError
from ...storage.url import shown
from ...views import markup
from ...views.depth.profile import Profile
from ...views.folder_listing import typed_path
from ...workspace import Workspace
from ...workspace.comparison import Compared
from ...workspace.running.activations import activations_profile
from ...workspace.running.agreement import agreement_profile
from ...workspace.running.trial import Trial, can_be_run
from ..controls import named, on_enter, prose, row, set_visible, text_box
from ..navigation import Navigation
from ..pane import Pane
from .differences import DifferencesPane
from .run import RunPane
from .trial import TrialBar
from .values import ValuesPane

_TENSORS_HINT = "See which tensors differ from those of another checkpoint, in any format."
_RUNNING_HINTS = (
    "Run both finds the first layer where the numbers part. The other may be an .npz of recorded values.",
    "Activations shows the range of every value, and where NaN or an overflow starts.",
)


class ComparePane(Pane):
    """Makes its controls when it is first seen, and reads no values and runs no model until a button asks for them."""

    def __init__(self, workspace: Workspace, navigation: Navigation) -> None:
        super().__init__(workspace, "compare")
        self._navigation = navigation
        self.children: tuple[Any, ...] = (self.status.widget,)
        self._is_built = False

    def set_in_view(self, is_in_view: bool) -> None:
        if is_in_view and not self._is_built:
            self.refresh(self._build)
        if self._is_built:
            self._run.set_in_view(is_in_view)

    def _build(self) -> None:
        self._path = named(text_box("Path of another checkpoint"), "Checkpoint to compare with")
        on_enter(self._path, lambda: self.act(self._compare_with_typed))
        self._before = self.button("Before the fixes", self._compare_with_unedited)
        self._differences = DifferencesPane(self.workspace, self.status)
        self._trial = TrialBar(self.button, self._run_both, self._run_alone)
        self._values = ValuesPane(self.workspace, self._navigation)
        self._run = RunPane(self.workspace, self._navigation, self._compare_with, self._clear)
        self._hint = prose()
        bar = row(self._path, self.button("Compare", self._compare_with_typed), self._before)
        self.children = (bar, self._trial, self._run, self.status.widget, self._differences, self._values, self._hint)
        self._is_built = True
        self.follow(lambda: setattr(self._path, "value", ""), "opened")
        self.follow(self._trial.reset, "opened")
        self.follow(self._show_checkpoint, "checkpoint")

    def _show_checkpoint(self) -> None:
        was_comparing, had_run = self.status.is_busy, self._values.has_result
        self._clear()
        is_runnable = can_be_run(self.workspace.checkpoint)
        set_visible(self._trial, is_runnable)
        hints = [_TENSORS_HINT, *(_RUNNING_HINTS if is_runnable else ())]
        if had_run and self.workspace.before_last_fix:
            hints = ["The checkpoint has changed. Run it again to see what that did."]
        self._hint.value = "<br>".join(map(markup.muted, hints))
        set_visible(self._hint, not was_comparing and not self._run.has_plot)
        if was_comparing:
            self.status.say("The comparison was stopped, since the checkpoint has changed.")
        is_edited = bool(self.workspace.checkpoint and self.workspace.checkpoint.history)
        self._before.disabled = not is_edited
        self._before.tooltip = (
            "Compare with the checkpoint before the fixes" if is_edited else "Before the fixes: none is applied"
        )

    def _clear(self) -> None:
        self.status.stop()
        self.status.clear()
        self._differences.forget()
        self._values.forget()
        set_visible(self._hint, False)

    def _compare_with_typed(self) -> None:
        self._clear()
        if not (path := typed_path(self._path.value)):
            raise OptionError("Type the path of a checkpoint to compare with.")
        self._path.value = shown(path)  # a saved notebook keeps what its widgets show
        self._compare_with(path)

    def _compare_with(self, path: str) -> None:
        self._start_comparison(partial(opened, path, beside=self.workspace.current))

    def _compare_with_unedited(self) -> None:
        unedited = Checkpoint(state_of(self.workspace.current).unedited)  # what no fix touched needs no reading
        self._start_comparison(lambda: unedited)

    def _start_comparison(self, open_other: Callable[[], Checkpoint]) -> None:
        checkpoint = self.workspace.current
        self._clear()
        self._run.hide_plot()
        self.status.run(self.workspace.errands, "Comparing", lambda: Compared.of(open_other(), checkpoint), self._show)

    def _show(self, compared: Compared) -> None:
        self._differences.show(compared)
        self.workspace.record_comparison(compared.opened, compared.other)

    def _run_both(self) -> None:
        """With no path, the other is the checkpoint before the fixes."""
        self._clear()
        checkpoint, path = self.workspace.current, typed_path(self._path.value)
        if not (path or checkpoint.history):
            raise OptionError("Type the path of a model, or of recorded values, to run against.")
        self._path.value = shown(path) if path else ""
        trial = Trial(checkpoint, self._trial.data(), self.workspace.inputs, self._trial.tolerance(), path or None)
        self._start_run("Running both", agreement_profile, trial, self.workspace.record_agreement)

    def _run_alone(self) -> None:
        self._clear()
        trial = Trial(self.workspace.current, self._trial.data(), self.workspace.inputs)
        self._start_run("Running", activations_profile, trial, self.workspace.record_activations)

    def _start_run(
        self, label: str, work: Callable[[Trial], Profile], trial: Trial, record: Callable[[Trial], object]
    ) -> None:
        def show(profile: Profile) -> None:
            self._values.show(profile)
            record(trial)

        self._run.hide_plot()
        self.status.run(self.workspace.errands, label, partial(work, trial), show)
