"""Applies the safe fixes for errors, and so knows whether a target that fails can be repaired."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ..core.errors import FixRefusedError
from ..core.findings import Finding
from ..core.shapes import InputShapes
from ..core.target import Target
from ..diagnosis.checking import errors_in_values, usual_targets
from ..diagnosis.verdicts import Verdict, with_errors, word_for
from ..models.libraries import LIBRARIES
from ..registry import FRAMEWORKS
from .applying import with_offered_fix
from .state import State

_known_findings: WeakKeyDictionary[State, Mapping[str, Sequence[Finding]]] = WeakKeyDictionary()
_known_verdicts: WeakKeyDictionary[State, Sequence[Verdict]] = WeakKeyDictionary()


class Repair(NamedTuple):
    """`errors` are those that stay, and `refusals` say why a fix on offer was not applied."""

    state: State
    errors: list[Finding]
    refusals: list[str]

    @property
    def left(self) -> list[str]:
        return [*self.refusals, *(f"no safe fix: {finding.message}" for finding in self.errors)]


def repair(
    state: State,
    target: str | Target | None,
    error: str | None = None,
    like: State | None = None,
    inputs: InputShapes | None = None,
) -> Repair:
    """A pasted error, a model to load into or an input's shape can reveal faults that the target alone does not."""
    tried, refusals = list[tuple[str, str, Mapping[str, Any]]](), list[str]()
    while True:
        findings = state.diagnose(target, error, like, inputs=inputs)
        errors = [finding for finding in findings if finding.severity == "error"]
        offers = ((finding.code, fix) for finding in errors for fix in finding.fixes if fix.safety == "safe")
        # Nothing is tried twice, so fixes that undo each other cannot loop.
        code, fix = next(((c, f) for c, f in offers if (c, f.id, f.options) not in tried), ("", None))
        if fix is None:
            return Repair(state, errors, refusals)
        tried.append((code, fix.id, fix.options))
        try:
            edited = with_offered_fix(state, fix, {})
        except FixRefusedError as refusal:
            refusals.append(str(refusal))
            continue
        if edited is state or edited.history[-1].safety == "safe":
            state = edited
        else:
            refusals.append(f"{state.name}: {fix.id} was not applied, since it is not safe here.")


def verdict_on(state: State, target: str, findings: Sequence[Finding] | None = None) -> Verdict:
    """`findings` are those for this target, if they are at hand."""
    findings = state.diagnose(target) if findings is None else findings
    errors = [finding for finding in findings if finding.severity == "error"]
    word, reason = word_for(findings)
    has_safe_fix = any(fix.safety == "safe" for finding in errors for fix in finding.fixes)
    return Verdict(target, word, len(errors), has_safe_fix and not repair(state, target).errors, reason)


def usual_findings(state: State) -> Mapping[str, Sequence[Finding]]:
    """Those for each usual target, without the values. They are remembered."""
    if state not in _known_findings:
        targets = usual_targets(state.format, state.contents)
        _known_findings[state] = {target: state.diagnose(target) for target in targets}
    return _known_findings[state]


def usual_verdicts(state: State, findings: Sequence[Finding] = ()) -> Sequence[Verdict]:
    """They are remembered. An error in the values, if `findings` has one, counts against every target."""
    format = state.format
    if state not in _known_verdicts:
        _known_verdicts[state] = [verdict_on(state, *pair) for pair in usual_findings(state).items()]
    in_values = errors_in_values(format, findings)
    return [with_errors(verdict, in_values) for verdict in _known_verdicts[state]]


def is_for_a_library(verdict: Verdict) -> bool:
    return Target.parse(verdict.target, FRAMEWORKS).framework in LIBRARIES


def library_verdicts(state: State, like: State, findings: Sequence[Finding]) -> Sequence[Verdict]:
    """The usual ones of a model's folder, with those of its library judged anew against the model `like`."""
    in_values = errors_in_values(state.format, findings)
    return [
        with_errors(verdict_on(state, each.target, state.diagnose(each.target, like=like)), in_values)
        if is_for_a_library(each)
        else each
        for each in usual_verdicts(state, findings)
    ]
