"""MXNet's own checks and fixes. Among errors, `repair` takes the fix of the earliest check first."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ....core.findings import Finding
from ....core.rules import Check, Question, Remedy
from ..contents import MXNetContents
from ..targets import NUMPY
from . import (
    cast,
    companions,
    create_state,
    cut_graph,
    damage,
    densify,
    fix_gamma,
    names,
    np_shape,
    set_input_size,
    sparsify,
    state_checks,
    strip_optimizer,
    strip_training_head,
    tags,
    version_gaps,
    weight_shapes,
)

_MODULES = (
    damage,
    companions,
    create_state,
    version_gaps,
    np_shape,
    densify,
    sparsify,
    names,
    tags,
    state_checks,
    strip_optimizer,
    strip_training_head,
    weight_shapes,
    set_input_size,
    fix_gamma,
    cut_graph,
    cast,
)


def _of_mxnet(check: Check[Any]) -> Check[Any]:
    """These checks take any target for a release of MXNet."""

    def detect(contents: MXNetContents, question: Question) -> Iterable[Finding]:
        is_numpy = question.target and question.target.framework == NUMPY.name
        return check.detect(contents, replace(question, target=None) if is_numpy else question)

    return replace(check, detect=detect)


CHECKS: tuple[Check[Any], ...] = (
    *(_of_mxnet(check) for module in _MODULES for check in module.CHECKS),
    companions.NOT_NUMPY,
)
REMEDIES: tuple[Remedy[Any], ...] = tuple(remedy for module in _MODULES for remedy in module.REMEDIES)
