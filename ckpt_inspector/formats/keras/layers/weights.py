"""Where each version of Keras looks for a layer's weights."""

import re
from collections.abc import Sequence

from .outcome import Entry, Version


def group_name(class_name: str, version: Version) -> str:
    """A layer's group in a .keras archive, before the count that later layers of its class get."""
    return re.sub("([a-z])([A-Z])", r"\1_\2", re.sub("(.)([A-Z][a-z]+)", r"\1_\2", class_name)).lower()


def archive_paths(entry: Entry, paths: Sequence[str], *, to: Version) -> dict[str, str | None]:
    """The new path of each weight of a layer, or None to drop it. Paths start inside its group: `cell/vars/0`.

    `entry` is the layer as it was written, before `carry_layer`.
    """
    return {path: path for path in paths}


def hdf5_order(entry: Entry, names: Sequence[str], *, to: Version) -> list[str]:
    """A layer's `weight_names` in the order in which `to` reads them. What is left out is to be dropped."""
    return list(names)
