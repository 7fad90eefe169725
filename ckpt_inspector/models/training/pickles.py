"""What torch.load refuses in the training state, by the checks and fixes of the files' own format."""

from collections.abc import Iterator
from dataclasses import replace
from functools import wraps
from typing import Any

from ...core.findings import Finding
from ...core.rules import Check, Edit, Question, Remedy
from ...core.target import Target
from ..contents import FolderContents
from ..libraries import LIBRARIES
from .state import ARGUMENTS, RANDOM_STATES, StateFile

_REFUSALS = ("runs-code", "pickled-objects", "pickle-protocol")


def with_state_findings(check: Check[FolderContents]) -> Check[FolderContents]:
    def detect(contents: FolderContents, question: Question) -> Iterator[Finding]:
        yield from check.detect(contents, question)
        is_resumed = question.target is not None and question.target.framework in LIBRARIES and contents.lists_slots
        for name, file in contents.training.files.items():
            for finding in _refused(name, file, check.code):
                stands = is_resumed or question.reported or check.code == "runs-code"
                yield finding if stands else replace(finding, severity="warning")

    return replace(check, detect=detect) if check.code in _REFUSALS else check


def _refused(name: str, file: StateFile, code: str) -> Iterator[Finding]:
    """Trainer never loads its arguments again, and allows NumPy's arrays in the random state."""
    if name == ARGUMENTS and code != "runs-code":
        return
    newest = Question(Target.parse(file.format.frameworks[0].name, file.format.frameworks))
    for check in (each for each in file.format.checks if each.code == code):
        for finding in check.detect(file.contents, newest):
            if not (
                name in RANDOM_STATES and code == "pickled-objects" and all("numpy" in s for s in finding.subjects)
            ):
                yield finding


def with_state_edits(remedy: Remedy) -> Remedy:
    """`drop-objects` also rewrites the arguments, and whatever a resume would refuse."""

    @wraps(remedy.edit)
    def edit(contents: FolderContents, /, **options: Any) -> Edit[FolderContents]:
        made = remedy.edit(contents, **options)
        state, changes, losses = contents.training, list(made.changes), list(made.losses)
        safeties = {made.safety} if made.changes else set()
        for name, file in state.files.items():
            if name == ARGUMENTS or any(any(_refused(name, file, code)) for code in _REFUSALS):
                own = next(each for each in file.format.remedies if each.id == remedy.id).edit(file.contents, **options)
                state = state.with_file(name, own.contents)
                changes += (f"In {name}: {change}" for change in own.changes)
                losses += own.losses
                safeties |= {own.safety} if own.changes else set()
        return Edit(replace(made.contents, training=state), changes, losses, "safe" if safeties == {"safe"} else None)

    def suits(contents: FolderContents) -> bool:
        return bool(contents.training.files) or remedy.suits is None or remedy.suits(contents)

    return replace(remedy, edit=edit, suits=suits) if remedy.id == "drop-objects" else remedy
