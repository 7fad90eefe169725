"""Says what a pasted error means, and finds the check that shows its cause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..core.advice import Advice
from ..core.complaints import Complaint, merged
from ..core.contents import Contents
from ..core.findings import SEVERITIES, Finding
from ..core.format import Format
from ..core.rules import Check, Question, Symptom
from ..registry import ALL_FORMATS, ERROR_READERS, FORMATS, GENERAL_CHECKS, checks_of, own_checks
from . import environment, pretrained
from .checking import for_own_checks, parse_target, worst_first
from .error_text import error_text
from .mentions import with_mentions
from .other_targets import wrong_framework
from .tracebacks import Raised, readings

ADVICE = (*(each for format in FORMATS for each in format.advice), *pretrained.ADVICE, *environment.ADVICE)


class _Suspect(NamedTuple):
    """A check that knows the error, with the name that the error gives, if any."""

    check: Check
    symptom: Symptom
    subject: str


def explain(error: str | BaseException) -> list[Finding]:
    """What an error text means in general."""
    return [_meaning(readings(error_text(error)))]


def with_cause(
    format: Format, contents: Contents, question: Question, error: str, findings: Sequence[Finding]
) -> list[Finding]:
    """The findings, led by the cause of the error, or with a word on why none was found."""
    checks, question, chain = checks_of(format), for_own_checks(format, question), readings(error)
    if cause := next(filter(None, _causes(format, checks, contents, question, chain)), None):
        others = [f for f in findings if (f.code, f.subjects) != (cause.code, cause.subjects)]
        return [replace(cause, explains_error=True), *others]
    return worst_first([_without_cause(checks, contents, question, chain, findings), *findings])


def _causes(
    format: Format, checks: Sequence[Check], contents: Contents, question: Question, chain: Sequence[Raised]
) -> Iterator[Finding | None]:
    """What the file bears out comes before what only the text suggests, and each time the root cause comes first."""
    yield from (_in_the_file(checks, contents, question, raised) for raised in chain)
    yield from (_given_to_another(format, contents, raised) for raised in chain)
    if advice := _advice(chain, checks):
        lead = (
            "points to the {}, and no check finds its cause in {}"
            if advice.is_broad
            else "comes from the {}, not from {}"
        )
        message = f"The pasted error {lead.format(advice.lies_in, contents.name)}. {advice.explanation}"
        yield Finding(advice.code, "warning", message, snippet=advice.snippet.replace("PATH", repr(contents.name)))


def _suspects(checks: Sequence[Check], raised: Raised) -> list[_Suspect]:
    return [
        _Suspect(check, symptom, subject)
        for check in checks
        for symptom in check.symptoms
        for subject in raised.subjects(symptom)
    ]


def _answers(suspect: _Suspect, contents: Contents, question: Question, raised: Raised) -> Iterator[Finding]:
    for target in dict.fromkeys([question.target, *map(parse_target, suspect.symptom.targets)]):
        asked = replace(question, target=target, reported=True, error=raised.text, subject=suspect.subject)
        yield from suspect.check.detect(contents, asked)


def _in_the_file(checks: Sequence[Check], contents: Contents, question: Question, raised: Raised) -> Finding | None:
    """One text can have several causes: prefer one about the name in the text, then the worst, then one with a fix."""
    question, ranked = replace(question, complaint=_complaint(raised)), []
    for suspect in _suspects(checks, raised):
        subject = suspect.subject
        for finding in _answers(suspect, contents, question, raised):
            is_subject = subject in finding.subjects
            is_mentioned = not subject or re.search(rf"(?<!\w){re.escape(subject)}(?!\w)", finding.message)
            if finding.severity != "info" and (is_subject or is_mentioned):
                severity, is_general = SEVERITIES.index(finding.severity), finding.code == "unlike-model"
                rank = not suspect.symptom.is_decisive, not is_subject, severity, not finding.fixes, is_general
                ranked.append((rank, finding))
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _complaint(raised: Raised) -> Complaint:
    return merged(reader.read(raised.whole) for reader in ERROR_READERS if raised.shows(reader.symptoms))


def _given_to_another(format: Format, contents: Contents, raised: Raised) -> Finding | None:
    for other in FORMATS:
        refusals = [each for check in own_checks(other) for each in check.symptoms if each.means_other_format]
        if other.name != format.name and raised.shows(refusals):
            return wrong_framework(format, contents, other.frameworks[0].name)
    return None


def _advice(chain: Sequence[Raised], own: Sequence[Check]) -> Advice | None:
    """Broad advice waits for the whole chain, since a library often tries a path or a module, and then goes on.

    It also gives way to the file's `own` checks, unless they know the error only for a name that the file lacks.
    """
    is_known = any(not suspect.subject for raised in chain for suspect in _suspects(own, raised))
    for is_broad in (False,) if is_known else (False, True):
        for raised in chain:
            if found := next((a for a in ADVICE if a.is_broad == is_broad and raised.shows(a.symptoms)), None):
                return found
    return None


def _meaning(chain: Sequence[Raised], own: Sequence[Check] = ()) -> Finding:
    """Where the checks of the file's `own` format know the error, those of the others are left out."""
    every = [*GENERAL_CHECKS, *(check for format in ALL_FORMATS for check in own_checks(format))]
    suspects = next(filter(None, (_suspects(checks, raised) for checks in (own, every) for raised in chain)), [])
    meanings = {suspect.check.explanation: suspect.check.snippet for suspect in suspects}
    if advice := _advice(chain, own):
        meanings = {advice.explanation: advice.snippet} | meanings
    if not meanings:
        return Finding("unknown-error", "info", "The pasted error is not one that ckpt_inspector knows.")
    return Finding("known-error", "info", " ".join(meanings), snippet="".join(meanings.values()))


def _without_cause(
    checks: Sequence[Check],
    contents: Contents,
    question: Question,
    chain: Sequence[Raised],
    findings: Sequence[Finding],
) -> Finding:
    meaning = _meaning(chain, checks)
    if meaning.code == "known-error":
        if not any(f.unchecked for f in findings) and _is_ruled_out(checks, contents, question, chain):
            lead = f"{contents.name}, as it is now, does not have the fault behind the pasted error."
        else:
            lead = (
                f"No check finds the cause of the pasted error in {contents.name}, and the file alone cannot tell "
                "whether it is at fault. More is checked with a target, and with the model that it must load into "
                "(like=)."
            )
        meaning = replace(meaning, message=f"{lead} {meaning.message}")
    return with_mentions(meaning, contents, chain[0].excerpt)


def _is_ruled_out(checks: Sequence[Check], contents: Contents, question: Question, chain: Sequence[Raised]) -> bool:
    """Only if the error tells its loader and names nothing of the model's, and its checks find nothing at all."""
    suspects = [(suspect, raised) for raised in chain for suspect in _suspects(checks, raised)]
    if not suspects or contents.damage:
        return False
    return all(
        suspect.symptom.targets and not suspect.subject and not any(_answers(suspect, contents, question, raised))
        for suspect, raised in suspects
    )
