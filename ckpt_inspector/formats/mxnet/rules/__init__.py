"""MXNet's own checks and fixes. Among errors, `repair` takes the fix of the earliest check first."""

from typing import Any

from ....core.rules import Check, Remedy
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

CHECKS: tuple[Check[Any], ...] = tuple(check for module in _MODULES for check in module.CHECKS)
REMEDIES: tuple[Remedy[Any], ...] = tuple(remedy for module in _MODULES for remedy in module.REMEDIES)
