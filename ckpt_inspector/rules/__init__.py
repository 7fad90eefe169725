"""Checks and fixes that hold for every format."""

from typing import Any

from ..core.rules import Check, Remedy
from . import cast, damage, drop, fill_missing, health, match_names, rename, strip_wrapper, unlike

_MODULES = (damage, unlike, strip_wrapper, rename, match_names, fill_missing, drop, cast, health)

CHECKS: tuple[Check[Any], ...] = tuple(check for module in _MODULES for check in module.CHECKS)
REMEDIES: tuple[Remedy[Any], ...] = tuple(remedy for module in _MODULES for remedy in module.REMEDIES)
