"""Checks and fixes that hold for every format."""

from typing import Any

from ..core.rules import Check, Remedy
from . import damage, drop, fill_missing, match_names, rename

_MODULES = (damage, rename, match_names, fill_missing, drop)

CHECKS: tuple[Check[Any], ...] = tuple(check for module in _MODULES for check in module.CHECKS)
REMEDIES: tuple[Remedy[Any], ...] = tuple(remedy for module in _MODULES for remedy in module.REMEDIES)
