"""TVM's own checks and fixes."""

from typing import Any

from ....core.rules import Check, Remedy
from . import agreement, integrity, loaders, payload, type_codes

_MODULES = (integrity, loaders, payload, type_codes, agreement)

CHECKS: tuple[Check[Any], ...] = tuple(check for module in _MODULES for check in module.CHECKS)
REMEDIES: tuple[Remedy[Any], ...] = tuple(remedy for module in _MODULES for remedy in module.REMEDIES)
