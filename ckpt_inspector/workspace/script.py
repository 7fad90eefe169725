"""A session as a Python script. Every value goes through `repr`, so text stays text, and URLs lose their secrets."""

import keyword
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..checkpoint import Checkpoint, PathLike, state_of
from ..loading.origin import Origin
from ..recipe import Recipe, Step
from ..storage.url import is_url, shown
from .running.trial import Trial
from .session import Session

Steps = tuple[Step, ...]
_UNFIXED = "unfixed"  # the variable for the checkpoint as it was opened, where a later line needs that


@dataclass(frozen=True)
class _Use:
    """What was done with a checkpoint after `steps`. Each of `calls` is the code before it, and after it."""

    origin: Origin
    steps: Steps
    calls: tuple[tuple[str, str], ...]
    setup: tuple[str, ...]


class Journal:
    """What was done with checkpoints besides fixing them. Undo takes none of it back."""

    def __init__(self) -> None:
        self._uses: list[_Use] = []

    def add_export(
        self,
        checkpoint: Checkpoint,
        path: PathLike,
        format: str | None,
        boundary: Mapping[str, object],
        verify_with: PathLike | None,
    ) -> None:
        python = os.fspath(verify_with) if verify_with else None
        options = {"format": format, **boundary, "verify_with": python}
        # What lies there by the time the script runs may no longer be what the widget wrote.
        place = repr(shown(path)) if is_url(path) else f"ci.unused_path({shown(path)!r})"
        call = f".export({', '.join(filter(None, [place, _keywords(options)]))})"
        self._add(checkpoint, ("report = ", call))

    def add_comparison(self, checkpoint: Checkpoint, other: Checkpoint, **options: object) -> None:
        is_same = state_of(other).origin is state_of(checkpoint).origin
        code = _chained(_UNFIXED, other.recipe.steps) if is_same else _shown(other.recipe).to_expression()
        arguments = ", ".join(filter(None, ["other", _keywords(options)]))
        calls = ("tensors = ci.diff(", f", {arguments})"), ("parts = ci.diff_parts(", ", other)")
        self._add(checkpoint, *calls, setup=(f"other = {code}",))

    def add_agreement(self, trial: Trial) -> None:
        other = repr(shown(trial.other)) if trial.other else _UNFIXED
        arguments = filter(None, [other, _fed(trial), f"tolerance={trial.tolerance!r}"])
        self._add(trial.checkpoint, ("values = ci.compare(", f", {', '.join(arguments)})"))

    def add_activations(self, trial: Trial) -> None:
        self._add(trial.checkpoint, ("activations = ", f".activations({_fed(trial)})"))

    def add_norms(self, checkpoint: Checkpoint) -> None:
        self._add(checkpoint, ("run = ci.steps(", ")"))

    def script(self, session: Session, reads_values: bool, is_upload: bool, variables: Mapping[str, object]) -> str:
        """`variables` are the notebook's, among which a checkpoint that is in no file has its name."""
        assert session.checkpoint
        origin = state_of(session.checkpoint).origin
        opening, note, done = _opening(session, is_upload, variables)
        steps = session.checkpoint.recipe.steps[done:]
        body: list[str] = []
        applied = 0
        for use in self._uses:
            if use.origin is not origin:
                continue
            used, subject = use.steps[done:], "ckpt"
            if len(used) >= applied and used == steps[: len(used)]:
                body += _fixes(steps[applied : len(used)])
                applied = len(used)
            else:  # with fixes that have been undone since, or without some that came back
                subject = _chained(_UNFIXED, used)
            body += [*use.setup, *(f"{before}{subject}{after}" for before, after in use.calls)]
        body += _fixes(steps[applied:])
        question = {"target": str(session.target or ""), "inputs": session.inputs, "values": reads_values}
        arguments = [_keywords(question)]
        if session.like and state_of(session.like).can_be_reopened:
            arguments.append(f"like={_shown(session.like.recipe).to_expression()}")
        elif session.like:
            body.append("# The widget also checked it against a model in memory: pass that as like=.")
        body.append(f"findings = ckpt.diagnose({', '.join(filter(None, arguments))})")
        names = f"ckpt = {_UNFIXED}" if any(_UNFIXED in line for line in body) else "ckpt"
        return "\n".join(["import ckpt_inspector as ci", "", *note, f"{names} = {opening}", *body, ""])

    def _add(self, checkpoint: Checkpoint, *calls: tuple[str, str], setup: tuple[str, ...] = ()) -> None:
        use = _Use(state_of(checkpoint).origin, checkpoint.recipe.steps, calls, setup)
        if self._uses[-1:] != [use]:
            self._uses.append(use)


def _opening(session: Session, is_upload: bool, variables: Mapping[str, object]) -> tuple[str, list[str], int]:
    """The expression that opens the checkpoint, comments on it, and the number of fixes that it comes with."""
    assert session.checkpoint
    if (given := session.given) is not None:
        names = [
            n for n, value in variables.items() if value is given and n.isidentifier() and not keyword.iskeyword(n)
        ]
        name = min(names, key=lambda name: name.startswith("_"), default="SOURCE")
        note = [] if names else ["# It was opened from memory: put it in the place of SOURCE."]
        return (name, note, len(given.recipe)) if isinstance(given, Checkpoint) else (f"ci.load({name})", note, 0)
    note = []
    if is_upload:
        note = ["# An upload is deleted when its widget closes. After that, give the path of your own copy."]
    elif is_url(session.checkpoint.path):
        note = ["# Credentials are left out. If the store needs some, pass them as storage_options."]
    return replace(_shown(session.checkpoint.recipe), steps=()).to_expression(), note, 0


def _shown(recipe: Recipe) -> Recipe:
    return replace(recipe, source=shown(recipe.source or ""))


def _fixes(steps: Steps) -> list[str]:
    return [f"ckpt = ckpt.{step.to_python()}" for step in steps]


def _chained(start: str, steps: Steps) -> str:
    return ".".join([start, *(step.to_python() for step in steps)])


def _fed(trial: Trial) -> str:
    return _keywords({"data": trial.data and shown(trial.data), "inputs": trial.shapes})


def _keywords(options: Mapping[str, Any]) -> str:
    """Those that are empty are the defaults."""
    return ", ".join(f"{name}={value!r}" for name, value in options.items() if value)
