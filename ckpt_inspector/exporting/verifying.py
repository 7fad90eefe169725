"""Has the real framework, in the user's own interpreter, load an export and compare it with the original."""

import os
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from sys import executable
from typing import NamedTuple

import numpy as np

from ..analysis.data import fitted_data, require_names
from ..core.capabilities import part_trial_of, trial_of
from ..core.contents import Contents
from ..core.conversion import Request
from ..core.errors import CheckpointError, DisagreementError, ExportError, OptionError
from ..core.graph import InputSpec
from ..core.input_names import under_own_names
from ..core.shapes import InputShapes
from ..core.trial import Trial
from .trial_process import Outcome, Refused, Unable, run_trial

Feeds = Mapping[str, np.ndarray] | None

UNVERIFIED = "No framework has checked the export; verify_with= has one do so."

_LOADING = "Verifying: loading the export"
_TOLERANCE = {"float16": 2e-2}  # of an output's largest value
USUAL_TOLERANCE = 1e-3


class Located(NamedTuple):
    """`title` says what these files are, in a sentence that compares outputs."""

    folder: Path
    contents: Contents
    title: str = "the original"


class Verification(NamedTuple):
    """`is_complete` is false if what the export needs verified was not: its loading or, translated, its numbers."""

    sentences: list[str]
    is_complete: bool = True
    numeric_error: float | None = None


@dataclass(frozen=True)
class Verifier:
    """With `must_agree` false, the edits were not all safe, so other outputs are reported and are no failure."""

    python: str
    inputs: InputShapes
    must_agree: bool
    data: Feeds = None
    locate: Callable[[Mapping[str, np.ndarray]], str] | None = None  # says where the two part, on these feeds

    @classmethod
    def of(
        cls, python: str | os.PathLike[str], inputs: InputShapes, must_agree: bool = True, data: Feeds = None
    ) -> "Verifier":
        found = shutil.which(Path(python).expanduser()) if isinstance(python, str | os.PathLike) else None
        if found is None:
            raise OptionError(f"{python}: this is no program. Give verify_with the Python that has the framework.")
        return cls(str(Path(found).absolute()), inputs, must_agree, data)  # not resolved: a venv's is a link

    @property
    def fed(self) -> str:
        return "seeded inputs" if self.data is None else "the given data"

    def trial_of(self, contents: Contents, others: Collection[str] = ()) -> Trial | None:
        """On the data, if there is any. That may also have the inputs `others`, which this model does not take."""
        if self.data is None or contents.graph is None:
            return trial_of(contents, self.inputs)
        specs = {spec.name: spec for spec in contents.graph.input_specs}
        data = under_own_names(self.data, contents.graph.input_specs)
        shapes = {name: array.shape for name, array in data.items()}
        try:
            trial = trial_of(contents, {**self.inputs, **shapes})
        except CheckpointError:
            trial = None
        if trial is None or trial.feeds is None:  # the data may be the cause, which the seeded inputs then show
            trial = trial_of(contents, self.inputs)
        if trial is None or trial.feeds is None:
            if specs and data.keys() - {*specs, *others}:  # a wrong name leaves an input without its shape
                require_names(contents.name, list(specs.values()), data, others)
            return trial
        # The trial knows which inputs the outputs need, and their types.
        needed = [specs.get(n, InputSpec(n))._replace(dtype=own.dtype.name) for n, own in trial.feeds.items()]
        return replace(trial, feeds=fitted_data(contents.name, needed, data, (*specs, *others)))

    def cannot_verify(self, error: Unable) -> str:
        cause = f"{error.lacking} is missing there (No module named {error.lacking!r})" if error.lacking else error
        return (
            f"{self.python} cannot verify it: {str(cause).rstrip('.')}. "
            "Give verify_with= the Python that has the framework."
        )

    def verify(self, export: Located, original: Located | None) -> Verification:
        former = original.contents.graph.inputs if original and original.contents.graph else ()
        name, trial = export.contents.name, self.trial_of(export.contents, former)
        if trial is None:
            return Verification([f"Not verified: no framework can be asked to check {name}."], is_complete=False)
        ours = self._load(name, export.folder, trial, may_run_here=False)
        if export.contents.graph is None:
            return _uncompared(ours, "there is no graph to run.", is_needed=self.data is not None)
        data = under_own_names(self.data or {}, export.contents.graph.input_specs)
        shapes = {name: array.shape for name, array in data.items() if name in former}
        source = original and trial_of(original.contents, {**self.inputs, **shapes})
        if source and source.feeds is not None:
            source = replace(source, feeds=trial.feeds)
        return self._beside(name, trial, ours, original, source, is_translation=False)

    def verify_translation(self, export: Located, original: Located, request: Request, feeds: Feeds) -> Verification:
        """It needs two frameworks. If the user's interpreter lacks the new one, that runs in ours."""
        name, trial = export.contents.name, trial_of(export.contents, {})
        assert trial
        ours = self._load(name, export.folder, trial := replace(trial, feeds=feeds), may_run_here=True)
        source = None if feeds is None else part_trial_of(original.contents, request, feeds)
        return self._beside(name, trial, ours, original, source, is_translation=True)

    def verify_source(self, name: str, folder: Path, trial: Trial, pivot: Located) -> Verification:
        """Source code is compared with the model that it was written from, which may run in our interpreter."""
        ours, source = self._load(name, folder, trial, may_run_here=False), trial_of(pivot.contents, {})
        source = source and replace(source, feeds=trial.feeds)
        return self._beside(name, trial, ours, pivot, source, is_translation=True, may_run_here=True)

    def _load(self, name: str, folder: Path, trial: Trial, may_run_here: bool) -> Outcome:
        try:
            return self._run(folder, trial, _LOADING, may_run_here)
        except Unable as error:
            raise OptionError(f"{name}: nothing was exported, since {self.cannot_verify(error)}") from None
        except Refused as refusal:
            raise ExportError(f"{name}: {self.python} refused the export, which was discarded: {refusal}") from None

    def _beside(
        self,
        name: str,
        trial: Trial,
        ours: Outcome,
        original: Located | None,
        source: Trial | None,
        is_translation: bool,
        may_run_here: bool = False,
    ) -> Verification:
        """Runs the original too, and compares."""
        only_loaded = partial(_uncompared, ours, is_needed=is_translation or self.data is not None)
        if trial.feeds is None:
            return only_loaded("it was not run. A graph that can be run needs its inputs' shapes, in inputs=.")
        if ours.outputs is None:
            return only_loaded("the framework could not run it.")
        if original is None or source is None or source.feeds is None:
            return only_loaded("the original cannot be run where it lies.")
        try:
            theirs = self._run(original.folder, source, f"Verifying: running {original.title}", may_run_here)
        except Refused as refusal:
            return only_loaded(f"{original.title} does not run there: {refusal}")
        if theirs.outputs is None:
            return only_loaded(f"{original.title} does not run there: {theirs.sentence}")
        sentence, error = self._compare(name, ours.outputs, theirs, original.title, trial.feeds)
        return Verification([ours.sentence, sentence], numeric_error=error)

    def _run(self, folder: Path, trial: Trial, label: str, may_run_here: bool) -> Outcome:
        try:
            return run_trial(self.python, folder, trial, label)
        except Unable as error:
            if not (may_run_here and error.lacking and find_spec(error.lacking)):
                raise
            return run_trial(executable, folder, trial, label)

    def _compare(
        self, name: str, ours: Sequence[np.ndarray], theirs: Outcome, title: str, feeds: Mapping[str, np.ndarray]
    ) -> tuple[str, float]:
        wanted = theirs.outputs or []
        if [array.shape for array in ours] != [array.shape for array in wanted]:
            agrees, gaps, verdict = False, [np.inf], f"have other shapes than {title}'s"
        else:
            gaps = list(map(gap, ours, wanted))
            agrees = all(g <= tolerance_for(a) for g, a in zip(gaps, ours, strict=True))
            relation = "agree with" if agrees else "differ from"
            verdict = f"{relation} {title}'s: off by at most {max(gaps, default=0):.1e} of the largest value"
            if agrees and not any(array.any() for array in wanted):
                verdict += ", though all are zero, which shows little"
        sentence = f"On {self.fed}, its outputs {verdict}. For {title}: {theirs.sentence}"
        if self.locate and not agrees:
            sentence += f" {self.locate(feeds)}"
        if self.must_agree and not agrees:
            error = DisagreementError(f"{name}: the export was discarded. {sentence}")
            error.numeric_error = max(gaps)
            raise error
        return sentence, max(gaps, default=0.0)


def _uncompared(ours: Outcome, why: str, is_needed: bool) -> Verification:
    lead = "Not verified" if is_needed else "Only loading was verified"
    return Verification([ours.sentence, f"{lead}: no outputs were compared, since {why}"], not is_needed)


def tolerance_for(array: np.ndarray) -> float:
    return _TOLERANCE.get(array.dtype.name, USUAL_TOLERANCE)


def gap(found: np.ndarray, wanted: np.ndarray) -> float:
    x, y = found.astype(np.float64), wanted.astype(np.float64)
    finite = np.isfinite(y)
    if not (np.isfinite(x[finite]).all() and np.array_equal(x[~finite], y[~finite], equal_nan=True)):
        return np.inf
    return float(np.abs(x[finite] - y[finite]).max(initial=0) / (np.abs(y[finite]).max(initial=0) or 1))
