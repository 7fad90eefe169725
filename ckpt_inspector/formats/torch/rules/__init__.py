"""PyTorch's own checks and fixes."""

from typing import Any

from ....core.rules import Check, Remedy
from ....wire import shard_index
from . import clear_devices, objects, optimizer_state, reading, wrapper

_MODULES = (reading, objects, clear_devices, optimizer_state, wrapper)

CHECKS: tuple[Check[Any], ...] = (*(check for module in _MODULES for check in module.CHECKS), *shard_index.CHECKS)
REMEDIES: tuple[Remedy[Any], ...] = tuple(remedy for module in _MODULES for remedy in module.REMEDIES)
