"""PyTorch's own checks and fixes."""

from typing import Any

from ....core.rules import Check, Remedy
from . import clear_devices, objects, reading

_MODULES = (reading, objects, clear_devices)

CHECKS: tuple[Check[Any], ...] = tuple(check for module in _MODULES for check in module.CHECKS)
REMEDIES: tuple[Remedy[Any], ...] = tuple(remedy for module in _MODULES for remedy in module.REMEDIES)
