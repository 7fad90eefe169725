"""Fixes that several formats have, but for which there is no general edit. A format takes one up with `with_edit`."""

from typing import Any

from ..core.contents import Contents
from ..core.rules import Edit, Remedy


def _without_options(contents: Contents[Any]) -> Edit[Contents[Any]]:
    raise NotImplementedError


CLEAR_DEVICES = Remedy(
    "clear-devices", "Clear the devices", "Removes what binds a checkpoint to a device.", "safe", _without_options
)
STRIP_OPTIMIZER = Remedy(
    "strip-optimizer", "Strip the optimizer state", "Removes what only training needs.", "lossy", _without_options
)
