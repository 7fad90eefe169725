"""The checks, fixes and coverage of the weights' formats, applied to each model of a folder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any

from .. import rules
from ..core.coverage import Coverage
from ..core.errors import FixRefusedError
from ..core.findings import SAFETIES, Finding
from ..core.format import Format
from ..core.losses import Loss
from ..core.rules import Check, Edit, Question, Remedy
from ..core.target import Framework, Target
from .contents import FolderContents
from .libraries import LIBRARIES
from .model import Model


def weights_target(format: Format, target: Target | None) -> Target | None:
    """What a target asks of weights in this format. A library reads them with that format's newest loader."""
    if target and target.framework in LIBRARIES:
        return Target.parse(format.frameworks[0].name, format.frameworks)
    return target if target and any(target.framework == known.name for known in format.frameworks) else None


def lifted_checks(formats: Sequence[Format]) -> list[Check[FolderContents]]:
    by_code: dict[str, dict[str, Check]] = {}
    for format in formats:
        for check in format.checks:
            by_code.setdefault(check.code, {})[format.name] = check
    return [_lifted_check(checks) for checks in by_code.values()]


def _lifted_check(checks: Mapping[str, Check]) -> Check[FolderContents]:
    """`checks` have one code, and are by the name of their format."""
    first = next(iter(checks.values()))
    general = next((check for check in rules.CHECKS if check.code == first.code), None)

    def detect(contents: FolderContents, question: Question) -> Iterator[Finding]:
        for model in contents.models:
            if check := checks.get(model.format.name, general):
                asked = replace(question, target=weights_target(model.format, question.target))
                yield from (of_model(model, finding) for finding in check.detect(model.weights, asked))

    symptoms = tuple(dict.fromkeys(symptom for check in checks.values() for symptom in check.symptoms))
    return replace(first, detect=detect, symptoms=symptoms)


def of_model(model: Model, finding: Finding) -> Finding:
    """A finding about a model's weights, with the names that the folder has for its tensors and files."""
    if not model.prefix:
        return finding
    subjects = tuple(map(model.in_folder, finding.subjects))
    return replace(finding, message=f"In {model.prefix}: {finding.message}", subjects=subjects)


def lifted_remedies(formats: Sequence[Format]) -> list[Remedy]:
    by_id: dict[str, dict[str, Remedy]] = {}
    for format in formats:
        for remedy in format.remedies:
            by_id.setdefault(remedy.id, {})[format.name] = remedy
    return [_lifted_remedy(remedies) for remedies in by_id.values()]


def _lifted_remedy(remedies: Mapping[str, Remedy]) -> Remedy:
    """`remedies` have one id, and are by the name of their format. The options go to each model as they are."""
    first = next(iter(remedies.values()))

    def suited(contents: FolderContents) -> list[tuple[Model, Remedy]]:
        return [(model, remedies[model.format.name]) for model in contents.models if model.format.name in remedies]

    @wraps(first.edit)  # whose signature gives the options
    def edit(contents: FolderContents, /, **options: Any) -> Edit[FolderContents]:
        changes, losses, safeties = list[str](), list[Loss](), []
        for model, remedy in suited(contents):
            try:
                made = remedy.edit(model.weights, **options)
            except FixRefusedError as error:
                raise FixRefusedError(_placed(model, str(error))) from None
            if made.changes:
                contents = contents.with_weights(model, made.contents)
                changes += (_placed(model, change) for change in made.changes)
                losses += (Loss(x.kind, x.wording, map(model.in_folder, x.names)) for x in made.losses)
                safeties.append(made.safety)
        safety = max((each or first.safety for each in safeties), key=SAFETIES.index) if any(safeties) else None
        return Edit(contents, changes, losses, safety)

    def forecast(contents: FolderContents) -> str:
        told = ((model, remedy.forecast(model.weights)) for model, remedy in suited(contents) if remedy.forecast)
        return " ".join(_placed(model, text) for model, text in told if text)

    return replace(
        first, edit=edit, forecast=forecast, state=None, shortcuts=None, suits=lambda folder: bool(suited(folder))
    )


def _placed(model: Model, sentence: str) -> str:
    return f"In {model.prefix}: {sentence}" if model.prefix else sentence


def lifted_coverage(formats: Sequence[Format]) -> list[Coverage[FolderContents]]:
    frameworks = {framework.name: framework for format in formats for framework in format.frameworks}
    return [_lifted_coverage(framework) for framework in frameworks.values()]


def _lifted_coverage(framework: Framework) -> Coverage[FolderContents]:
    def covered(contents: FolderContents) -> Iterator[tuple[Model, Coverage]]:
        pairs = ((model, each) for model in contents.models for each in model.format.coverage)
        return ((model, each) for model, each in pairs if each.framework.name == framework.name)

    def usual(contents: FolderContents) -> list[str]:
        if len({model.format.name for model in contents.models}) > 1:
            return []
        targets = (each.usual(m.weights) if each.usual else [framework.name] for m, each in covered(contents))
        return list(dict.fromkeys(target for each in targets for target in each))

    def gaps(contents: FolderContents, target: Target) -> list[str]:
        return [_placed(model, gap) for model, each in covered(contents) for gap in each.gaps(model.weights, target)]

    return Coverage(framework, "As for the weights alone.", usual, gaps)
