"""MXNet's own checks and fixes."""

from collections.abc import Iterable
from dataclasses import replace

from ....core.discovery import rules_in
from ....core.findings import Finding
from ....core.rules import Check, Question
from ..contents import MXNetContents
from ..targets import NUMPY
from .companions import not_numpy


def _of_mxnet(check: Check) -> Check:
    """These checks take any target for a release of MXNet."""

    def detect(contents: MXNetContents, question: Question) -> Iterable[Finding]:
        is_numpy = question.target and question.target.framework == NUMPY.name
        return check.detect(contents, replace(question, target=None) if is_numpy else question)

    return replace(check, detect=detect)


_OWN_CHECKS, REMEDIES = rules_in(__name__)
CHECKS = (*(_of_mxnet(check) for check in _OWN_CHECKS if check is not not_numpy), not_numpy)
