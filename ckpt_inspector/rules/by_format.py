"""Fixes that several formats have, but for which there is no general edit. A format takes one up with `with_edit`."""

from ..core.contents import Contents
from ..core.rules import Edit, remedy


@remedy(
    "clear-devices",
    "Clear the devices",
    "Removes what binds a checkpoint to a device.",
    "safe",
    is_abstract=True,
    topic="Release and file",
)
def clear_devices_fix(contents: Contents) -> Edit:
    raise NotImplementedError


@remedy(
    "strip-optimizer",
    "Strip the optimizer state",
    "Removes what only training needs.",
    "lossy",
    is_abstract=True,
    topic="Training state",
)
def strip_optimizer_fix(contents: Contents) -> Edit:
    raise NotImplementedError
