"""What the panes that apply fixes have in common."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..core.errors import CheckpointError
from ..core.findings import Fix
from ..views.verdicts.fix_words import with_titles
from ..views.verdicts.offers import needs_form
from ..workspace import Workspace, fixing
from ..workspace.fixing import Outcome
from .navigation import Navigation
from .pane import Pane


class FixingPane(Pane):
    """Works a fix out at once for a small checkpoint, and otherwise off the kernel's thread, with Cancel."""

    def __init__(self, workspace: Workspace, name: str, navigation: Navigation) -> None:
        super().__init__(workspace, name)
        self.navigation = navigation
        workspace.observe(self._give_up, "checkpoint")

    def in_screen_words(self, message: str) -> str:
        checkpoint = self.workspace.checkpoint
        return with_titles(message, checkpoint.remedies if checkpoint else {})

    def fix_button(self, fix: Fix, **traits: Any) -> Any:
        """One click applies it. If it loses something or lacks an option, the label ends in … and opens its form."""
        remedy = self.workspace.current.remedies[fix.id]
        label, tooltip = fix.label or remedy.title, self.in_screen_words(f"{remedy.explanation} {fix.note}".strip())
        if needs_form(fix, remedy):
            return self.button(f"{label}…", partial(self.navigation.review, fix), tooltip=tooltip, **traits)
        return self.button(label, partial(self.apply, fix), tooltip=tooltip, **traits)

    def plan_button(self, fix: Fix) -> Any:
        tooltip = "See which tensor goes where, and change that before it is applied"
        return self.button("See the plan…", partial(self.navigation.review, fix), tooltip=tooltip)

    def apply(self, fix: Fix) -> None:
        self.try_fix(fix, {}, self.adopt)

    def repair(self) -> None:
        checks = self.workspace.checks
        self.work_out("Repairing", partial(fixing.repaired, checks.request), self.adopt, checks.is_slow)

    def try_fix(self, fix: Fix | str, options: dict[str, Any], then: Callable[[Outcome], object]) -> None:
        """Work a fix out, and leave it to `then` whether to adopt the result."""
        checkpoint = self.workspace.current
        remedy = checkpoint.remedies[fix if isinstance(fix, str) else fix.id]
        opens_another = any(option.names_checkpoints for option in remedy.options)
        work = partial(fixing.with_fix, checkpoint, fix, options)
        self.work_out(remedy.title, work, then, self.workspace.checks.is_slow or opens_another)

    def adopt(self, outcome: Outcome) -> None:
        if self.workspace.advance(outcome.edited):
            self.after_fix()
        elif not outcome.left:
            self.status.say("That fix found nothing to change.")
        if outcome.left:
            self.status.say(self.in_screen_words("\n".join(outcome.left)), "warning")

    def after_fix(self) -> None:
        """Called when this pane has changed the checkpoint."""

    def after_work(self) -> None:
        """Called however the working out has ended."""

    def work_out(
        self, label: str, work: Callable[[], Outcome], then: Callable[[Outcome], object], is_slow: bool
    ) -> None:
        remedies = self.workspace.current.remedies

        def reworded() -> Outcome:
            try:
                return work()
            except CheckpointError as error:
                raise CheckpointError(with_titles(str(error), remedies)) from error

        if is_slow:
            self.status.run(self.workspace.errands, label, reworded, then, self.after_work)
            return
        try:
            then(reworded())
        finally:
            self.after_work()

    def _give_up(self) -> None:
        if self.status.is_busy:
            self.status.stop()
            self.status.say("That fix was not applied, since the checkpoint changed meanwhile.")
