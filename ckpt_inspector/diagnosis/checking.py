"""Runs the checks of a format."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.contents import Contents
from ..core.findings import SEVERITIES, Finding, not_checked
from ..core.format import Format
from ..core.rules import Question
from ..core.target import Target
from ..exporting.translating import exporter_named
from ..models.libraries import LIBRARIES
from ..registry import FRAMEWORKS, checks_of
from .other_targets import outside_a_model_folder, unread_models, wrong_framework


def parse_target(target: str | Target | None) -> Target | None:
    return target if target is None or isinstance(target, Target) else Target.parse(target, FRAMEWORKS)


def run_checks(format: Format, contents: Contents, question: Question, values: bool) -> list[Finding]:
    findings: list[Finding] = []
    asked, question = question, for_own_checks(format, question)
    if asked.target and not question.target:
        framework = asked.target.framework
        if exporter := exporter_named(format, framework):
            findings += [finding for check in exporter.checks for finding in check.detect(contents, asked)]
        elif framework in LIBRARIES:
            findings.append(outside_a_model_folder(contents, asked.folder, framework))
        else:
            findings.append(wrong_framework(format, contents, framework))
    elif question.target:
        findings += unread_models(contents, question.target)
    for check in checks_of(format):
        if values or not check.reads_values:
            findings += check.detect(contents, question)
    for coverage in format.coverage:
        if question.target and question.target.framework == coverage.framework.name:
            findings += map(not_checked, coverage.gaps(contents, question.target))
    return worst_first(findings)


def for_own_checks(format: Format, question: Question) -> Question:
    """A format's checks get no target of a framework that does not read it."""
    is_own = question.target and any(question.target.framework == known.name for known in format.frameworks)
    return question if is_own else replace(question, target=None)


def usual_targets(format: Format, contents: Contents) -> list[str]:
    return [t for each in format.coverage for t in (each.usual(contents) if each.usual else [each.framework.name])]


def value_codes(format: Format) -> set[str]:
    """Those of the checks that read the values."""
    return {check.code for check in checks_of(format) if check.reads_values}


def errors_in_values(format: Format, findings: Sequence[Finding]) -> list[Finding]:
    codes = value_codes(format)
    return [finding for finding in findings if finding.severity == "error" and finding.code in codes]


def worst_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
