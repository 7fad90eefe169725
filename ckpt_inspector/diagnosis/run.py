"""A training run as one object: every step read once, and judged against those before it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Literal

from ..analysis.progress import progress_of
from ..analysis.stats import all_stats
from ..core import progress
from ..core.bulk import in_bulk
from ..core.contents import Contents
from ..core.errors import CheckpointError, UnreadableError, UnsupportedError
from ..core.findings import Severity
from ..core.frames import frame
from ..core.text import counted, listed, printable
from ..loading.reading import open_path
from ..loading.runs import optimizer_files
from ..loading.step_names import without_step
from ..storage.url import shown
from .divergence import Fault, Measure, faults_by_step

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["sound", "bad", "unreadable", "unchecked"]

_LOSSES = ("loss", "train_loss")


@dataclass(frozen=True)
class RunStep:
    """One checkpoint of a run, which `path` opens. What its metadata does not say is None.

    It is `unreadable` if its files are damaged or absent, and `unchecked` if we cannot read all of them, though they
    may be sound. `error` then says why.
    """

    name: str
    path: str
    status: Status
    faults: tuple[Fault, ...] = ()
    error: str | None = None
    step: int | None = None
    epoch: float | None = None
    loss: float | None = None
    measures: Mapping[str, Measure] = field(default_factory=dict, repr=False, compare=False)

    @property
    def cause(self) -> str:
        """Why it is not sound."""
        if not self.faults:
            return self.error or ""
        others = [fault.tensor for fault in self.faults[1:]]
        return f"{self.faults[0]}." + (f" Also bad: {listed(others, 3)}." if others else "")


@dataclass(frozen=True, repr=False)
class Run:
    """The checkpoints of a training run, oldest first, and where it went wrong."""

    steps: tuple[RunStep, ...]

    def __iter__(self) -> Iterator[RunStep]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)

    def __repr__(self) -> str:
        return "\n".join(printable(sentence) for sentence, _ in self.verdict())

    @property
    def first_bad(self) -> RunStep | None:
        """The first step that is bad or unreadable."""
        return next((step for step in self if step.status in ("bad", "unreadable")), None)

    @property
    def last_sound(self) -> RunStep | None:
        """The one to resume from. It lies after `first_bad` only if the run recovered."""
        sound = [step for step in reversed(self.steps) if step.status == "sound"]
        if all(step.step is not None for step in sound):  # a last.ckpt can be left from an earlier attempt
            return max(sound, key=lambda step: (step.epoch or 0, step.step or 0), default=None)
        return sound[0]

    def verdict(self) -> list[tuple[str, Severity | Literal["safe"]]]:
        """Sentences for people, each with its tone."""
        lines: list[tuple[str, Severity | Literal["safe"]]] = []
        if bad := self._having("bad"):
            lines.append((f"The first step with bad values is {bad[0].name}: {bad[0].cause}", "error"))
        if lost := self._having("unreadable"):
            lines.append((f"Could not read {listed(step.name for step in lost)}. {lost[0].cause}", "error"))
        if unchecked := self._having("unchecked"):
            lines.append((f"Not checked: {listed(step.name for step in unchecked)}. {unchecked[0].cause}", "warning"))
        if not lines:
            steps = f"All {len(self):,} steps are" if len(self) > 1 else f"The only step, {self.steps[0].name}, is"
            growth = ", no exploding weight" if len(self) > 1 else ""
            return [(f"{steps} sound: no NaN, no new infinity{growth}.", "safe")]
        if last := self.last_sound:
            return [*lines, (f"The last sound step is {last.name}.", "safe")]
        return [*lines, ("No step is known to be sound.", "warning")]

    def table(self) -> "pd.DataFrame":
        """A row per step: `name`, `status`, `step`, `epoch`, `loss`, `cause` and `path`."""
        columns = ("name", "status", "step", "epoch", "loss", "cause", "path")
        return frame([[getattr(step, column) for column in columns] for step in self], columns)

    def norms(self) -> "pd.DataFrame":
        """A row for each of the model's tensors in each step: `step`, `name`, `norm`, `nan`, `inf` and `error`.

        The L2 norm is over the finite values. A step that cannot be read is one row, with the `error`.
        """
        rows: list[tuple[object, ...]] = []
        for step in self:
            if step.status == "unreadable" or not step.measures:
                rows.append((step.name, None, math.nan, 0, 0, step.error))
                continue
            model = ((name, each) for name, each in step.measures.items() if each.role != "optimizer")
            rows += [(step.name, name, each.norm, each.stats.nan, each.stats.inf, None) for name, each in model]
        return frame(rows, ("step", "name", "norm", "nan", "inf", "error"))

    def _having(self, status: Status) -> list[RunStep]:
        return [step for step in self if step.status == status]


def read_run(paths: Mapping[str, str]) -> Run:
    """Streams every value of these steps, which are given by name and oldest first."""
    steps = []
    # One bar for the whole run, which can still be stopped inside a step.
    with progress.counting("Reading the run", len(paths), "steps") as count, progress.watch(lambda _: count(0)):
        for name, path in paths.items():
            try:
                steps.append(_read_step(name, path))
            except CheckpointError as error:
                steps.append(RunStep(name, path, _status([error]), error=str(error)))
            count(1)
    judged = zip(steps, faults_by_step([step.measures for step in steps]), strict=True)
    steps = [replace(step, faults=(*faults, *step.faults)) for step, faults in judged]
    return Run(tuple(replace(step, status="bad") if step.faults else step for step in steps))


def _read_step(name: str, path: str) -> RunStep:
    with in_bulk():
        origin, contents = open_path(path, {})
        apart = {file: open_path(file, {})[1] for file in optimizer_files(origin, contents.members)}
    errors: list[CheckpointError] = [error for each in (contents, *apart.values()) for error in each.damage]
    rows = list(contents.rows)
    for place, each in apart.items():
        file = without_step(PurePath(shown(place)).name)  # so that a slot has one name throughout the run
        rows += [replace(row, name=f"{file}/{row.name}", role="optimizer") for row in each.tensors]
    unreadable: dict[str, UnreadableError] = {}
    stats = all_stats(rows, unreadable)
    measures = {row.name: Measure.of(row, stats[row.name]) for row in rows if row.name in stats}
    errors += unreadable.values()
    if unread := [row.name for row in contents.tensors if row.name not in stats and row.dtype != "string"]:
        cause = f"the values of {counted(len(unread), 'tensor')} cannot be read: {listed(unread)}."
        errors.append(UnsupportedError(path, cause))
    if all(each.role == "optimizer" for each in measures.values()):
        errors.append(UnsupportedError(path, "no weights were found in it."))
    reached = progress_of(contents)
    loss = reached.losses[-1][1] if reached.losses else _lone_loss(contents, measures)
    error = str(errors[0]) if errors else None
    rates = reached.learning_rates.items()
    faults = tuple(Fault(key, "nan", True, "is NaN") for key, rate in rates if math.isnan(rate))
    return RunStep(name, path, _status(errors), faults, error, reached.step, reached.epoch, loss, measures)


def _status(errors: Sequence[CheckpointError]) -> Status:
    """Only what the files themselves cause counts against a step, and not a server's failure or a limit of ours."""
    if any(isinstance(error, UnreadableError) and not isinstance(error, UnsupportedError) for error in errors):
        return "unreadable"
    return "unchecked" if errors else "sound"


def _lone_loss(contents: Contents, measures: Mapping[str, Measure]) -> float | None:
    """A script saves its latest loss as a number, or as a tensor of one."""
    for key in _LOSSES:
        if isinstance(value := contents.plain_values.get(key), float):
            return value
        if key in measures and measures[key].stats.count == 1:
            return measures[key].stats.mean
    return None
