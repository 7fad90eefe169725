"""A model's folder as a `Format`: the libraries' checks and fixes, over those of the formats that hold its weights."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

from ..core.findings import Finding
from ..core.format import Format
from ..core.options import Help, options_of
from ..core.rules import Check, Question
from . import rules
from .contents import FolderContents
from .coverage import COVERAGE
from .libraries import LIBRARIES
from .lifting import lifted_checks, lifted_coverage, lifted_remedies
from .reading import read
from .training.pickles import with_state_edits, with_state_findings


def _options(
    folder: object,
    *,
    variant: Annotated[str, Help("Of a model's folder, which weights to open, such as fp16.")] = "",
    slots: Annotated[
        bool, Help("Of a Trainer's folder, list the optimizer's state too. Off where the weights' file is opened.")
    ] = True,
) -> None: ...


def folder_format(weights: Format, formats: Sequence[Format]) -> Format:
    """It has the name of `weights`. A pipeline's other models, or a fix, may bring any of `formats`.

    A rule of the folder's own takes the place of a format's with the same code or id.
    """
    checks = {
        check.code: check
        for check in (*map(with_state_findings, lifted_checks(formats)), *map(_as_library_check, rules.CHECKS))
    }
    remedies = {remedy.id: remedy for remedy in (*map(with_state_edits, lifted_remedies(formats)), *rules.REMEDIES)}
    return replace(
        weights,
        read=partial(read, formats),
        coverage=(*COVERAGE, *lifted_coverage(formats)),
        checks=tuple(checks.values()),
        remedies=tuple(remedies.values()),
        damage_symptoms=tuple(symptom for format in formats for symptom in format.damage_symptoms),
        options=(*weights.options, *options_of(_options)),
    )


def _as_library_check(check: Check[FolderContents]) -> Check[FolderContents]:
    """The target `safetensors` reads only the weights, so what would stop a library is no more than a warning there."""

    def detect(contents: FolderContents, question: Question) -> Iterator[Finding]:
        if question.target is None or question.target.framework in LIBRARIES:
            yield from check.detect(contents, question)
            return
        for finding in check.detect(contents, question):
            if not finding.unchecked:
                yield replace(finding, severity="warning") if finding.severity == "error" else finding

    return replace(check, detect=detect)
