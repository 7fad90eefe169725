"""Says what a pasted error means, and finds the check that shows its cause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..core.complaints import Complaint
from ..core.contents import Contents
from ..core.findings import SEVERITIES, Finding
from ..core.format import Format
from ..core.rules import Check, Question, Symptom
from ..registry import ALL_FORMATS, ERROR_READERS, FORMATS, GENERAL_CHECKS, checks_of, own_checks
from .checking import for_own_checks, parse_target, worst_first
from .other_targets import wrong_framework

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")


def explain(error: str | BaseException) -> list[Finding]:
    """What an error text means in general."""
    checks = [*GENERAL_CHECKS, *(check for format in ALL_FORMATS for check in own_checks(format))]
    meanings = {check.explanation: check.snippet for check, _, _ in _symptoms(checks, str(error))}
    if not meanings:
        return [Finding("unknown-error", "info", "The pasted error is not one that ckpt_inspector knows.")]
    return [Finding("known-error", "info", " ".join(meanings), snippet="".join(meanings.values()))]


def with_cause(
    format: Format, contents: Contents, question: Question, error: str, findings: Sequence[Finding]
) -> list[Finding]:
    """The findings, led by the cause of the error, or with a word on why none was found."""
    checks, question = checks_of(format), for_own_checks(format, question)
    if cause := _cause(checks, contents, question, error) or _given_to_another(format, contents, error):
        others = [f for f in findings if (f.code, f.subjects) != (cause.code, cause.subjects)]
        return [replace(cause, explains_error=True), *others]
    return worst_first([_without_cause(checks, contents, error, findings), *findings])


def _cause(checks: Sequence[Check], contents: Contents, question: Question, error: str) -> Finding | None:
    """One text can have several causes: prefer one about the name in the text, then the worst, then one with a fix."""
    ranked = []
    question = replace(question, complaint=_complaint(_one_line(error)))
    for check, symptom, subject in _symptoms(checks, error):
        for target in [question.target, *map(parse_target, symptom.targets)]:
            for finding in check.detect(
                contents, replace(question, target=target, reported=True, error=_one_line(error), subject=subject)
            ):
                is_subject = subject in finding.subjects
                is_mentioned = not subject or re.search(rf"(?<!\w){re.escape(subject)}(?!\w)", finding.message)
                if finding.severity != "info" and (is_subject or is_mentioned):
                    ranked.append(((not is_subject, SEVERITIES.index(finding.severity), not finding.fixes), finding))
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _complaint(text: str) -> Complaint:
    readers = (each for each in ERROR_READERS if any(re.search(symptom.pattern, text) for symptom in each.symptoms))
    return next(filter(None, (reader.read(text) for reader in readers)), Complaint())


def _given_to_another(format: Format, contents: Contents, error: str) -> Finding | None:
    for other in FORMATS:
        symptoms = (symptom for _, symptom, _ in _symptoms(own_checks(other), error))
        if other.name != format.name and any(symptom.means_other_format for symptom in symptoms):
            return wrong_framework(format, contents, other.frameworks[0].name)
    return None


def _without_cause(checks: Sequence[Check], contents: Contents, error: str, findings: Sequence[Finding]) -> Finding:
    """What to say when no check finds the cause. Only an error that names its loader can be ruled out."""
    [meaning] = explain(error)
    if meaning.code == "unknown-error":
        return meaning
    symptoms = [symptom for _, symptom, _ in _symptoms(checks, error)]
    if symptoms and all(symptom.targets for symptom in symptoms) and not any(f.unchecked for f in findings):
        lead = f"{contents.name}, as it is now, does not have the fault behind the pasted error."
    else:
        lead = (
            f"No check finds the cause of the pasted error in {contents.name}, and the file alone cannot tell whether "
            "it is at fault. More is checked with a target, and with the model that it must load into (like=)."
        )
    return replace(meaning, message=f"{lead} {meaning.message}")


def _symptoms(checks: Sequence[Check], error: str) -> Iterator[tuple[Check, Symptom, str]]:
    text = _one_line(error)
    for check in checks:
        for symptom in check.symptoms:
            if match := re.search(symptom.pattern, text):
                yield check, symptom, match.groupdict().get("subject") or ""


def _one_line(error: str) -> str:
    return " ".join(_COLOUR_CODES.sub("", error).split())
