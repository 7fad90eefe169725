"""TensorFlow's and TensorLayer's own checks and fixes."""

from typing import Any

from ....core.rules import Check, Remedy
from . import (
    absent,
    checksums,
    clear_devices,
    cut_graph,
    freeze,
    graph_import,
    lookup,
    move_collection,
    name_arrays,
    pickled,
    relocate,
    rename,
    restoring,
    statistics,
    strip_optimizer,
)

_MODULES = (
    absent,
    checksums,
    clear_devices,
    freeze,
    graph_import,
    lookup,
    move_collection,
    name_arrays,
    pickled,
    relocate,
    rename,
    restoring,
    statistics,
    strip_optimizer,
    cut_graph,
)

CHECKS: tuple[Check[Any], ...] = tuple(check for module in _MODULES for check in module.CHECKS)
REMEDIES: tuple[Remedy[Any], ...] = tuple(remedy for module in _MODULES for remedy in module.REMEDIES)
