"""Runs checks, and finds the one that explains a pasted error."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from .. import rules
from ..core.contents import Contents
from ..core.findings import SEVERITIES, Finding, not_checked
from ..core.format import Format
from ..core.rules import Check, Question, Symptom
from ..core.target import Target
from ..registry import FORMATS, FRAMEWORKS, checks_of

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")


def parse_target(target: str | Target | None) -> Target | None:
    return target if target is None or isinstance(target, Target) else Target.parse(target, FRAMEWORKS)


def diagnose(
    format: Format, contents: Contents[Any], question: Question, error: str | None, values: bool
) -> list[Finding]:
    findings: list[Finding] = []
    for exporter in format.exporters:
        if question.target and question.target.framework == exporter.framework.name:
            findings += [finding for check in exporter.checks for finding in check.detect(contents, question)]
            question = replace(question, target=None)
    if question.target and all(question.target.framework != framework.name for framework in format.frameworks):
        findings.append(_wrong_framework(format, contents, question.target.framework))
        question = replace(question, target=None)
    checks = checks_of(format)
    for check in checks:
        if values or not check.reads_values:
            findings += check.detect(contents, question)
    if question.target:
        findings += _gaps(format, contents, question.target)
    if error and error.strip():
        if cause := _cause(checks, contents, question, error) or _given_to_another(format, contents, error):
            others = [f for f in findings if (f.code, f.subjects) != (cause.code, cause.subjects)]
            return [replace(cause, explains_error=True), *_worst_first(others)]
        findings = [_without_cause(checks, contents, error, findings), *findings]
    return _worst_first(findings)


def usual_targets(format: Format, contents: Contents[Any]) -> list[str]:
    """A framework with no coverage has one row, so that nobody takes its absence for good news."""
    covered = {coverage.framework: coverage for coverage in format.coverage}
    return [
        target
        for framework in format.frameworks
        for target in (covered[framework.name].usual(contents) if framework.name in covered else [framework.name])
    ]


def errors_in_values(format: Format, findings: Sequence[Finding]) -> list[Finding]:
    codes = {check.code for check in checks_of(format) if check.reads_values}
    return [finding for finding in findings if finding.severity == "error" and finding.code in codes]


def _gaps(format: Format, contents: Contents[Any], target: Target) -> list[Finding]:
    coverage = next((each for each in format.coverage if each.framework == target.framework), None)
    if coverage is None:
        return [not_checked(f"What {target} demands of {contents.name} was not checked, only that it is whole.")]
    return list(map(not_checked, coverage.gaps(contents, target)))


def explain(error: str | BaseException) -> list[Finding]:
    """What an error text means in general."""
    checks = [*rules.CHECKS, *(check for format in FORMATS for check in format.checks)]
    meanings = {check.explanation: check.snippet for check, _, _ in _symptoms(checks, str(error))}
    if not meanings:
        return [Finding("unknown-error", "info", "The pasted error is not one that ckpt_inspector knows.")]
    return [Finding("known-error", "info", " ".join(meanings), snippet="".join(meanings.values()))]


def _without_cause(
    checks: Sequence[Check[Any]], contents: Contents[Any], error: str, findings: Sequence[Finding]
) -> Finding:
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


def _one_line(error: str) -> str:
    return " ".join(_COLOUR_CODES.sub("", error).split())


def _symptoms(checks: Sequence[Check[Any]], error: str) -> Iterator[tuple[Check[Any], Symptom, str]]:
    text = _one_line(error)
    for check in checks:
        for symptom in check.symptoms:
            if match := re.search(symptom.pattern, text):
                yield check, symptom, match.groupdict().get("subject") or ""


def _cause(checks: Sequence[Check[Any]], contents: Contents[Any], question: Question, error: str) -> Finding | None:
    """One text can have several causes: prefer one about the name in the text, then the worst, then one with a fix."""
    ranked = []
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


def _worst_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def _given_to_another(format: Format, contents: Contents[Any], error: str) -> Finding | None:
    for other in FORMATS:
        if other is not format and any(symptom.means_other_format for _, symptom, _ in _symptoms(other.checks, error)):
            return _wrong_framework(format, contents, other.frameworks[0].name)
    return None


def _wrong_framework(format: Format, contents: Contents[Any], framework: str) -> Finding:
    title = next(known.title for known in FRAMEWORKS if known.name == framework)
    converters = [converter for other in FORMATS for converter in other.converters if framework in converter.read_by]
    own = contents.facts().get("Format", format.title)
    message = f"{contents.name} is in the format of {own}, which {title} does not read, whatever its suffix."
    snippet = "".join(f"ckpt.export('converted{c.suffixes[0]}', format={c.name!r})\n" for c in converters)
    if snippet:
        message += " Its tensors can be converted, though not its graph."
    return Finding("wrong-framework", "error", message, (contents.name,), snippet=snippet)
