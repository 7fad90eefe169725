"""Where each version of Keras looks for a layer's weights."""

import re
from collections.abc import Sequence

from .outcome import Entry, Version

_PROJECTION = re.compile(r"(?:^|(?<=/))_?((?:query|key|value|output)_dense)(?=/)")


def group_name(class_name: str, version: Version) -> str:
    """A layer's group in a .keras archive, before the count that later layers of its class get."""
    return re.sub("([a-z])([A-Z])", r"\1_\2", re.sub("(.)([A-Z][a-z]+)", r"\1_\2", class_name)).lower()


def archive_paths(entry: Entry, paths: Sequence[str], *, to: Version) -> dict[str, str | None]:
    """The new path of each weight of a layer, or None to drop it. Paths start inside its group: `cell/vars/0`.

    Inner layers go by the attribute that holds them, and only those of MultiHeadAttention differ.
    """
    return {path: _PROJECTION.sub(r"_\1" if to == "2" else r"\1", path) for path in paths}


def hdf5_order(entry: Entry, names: Sequence[str], *, to: Version) -> list[str]:
    """A layer's `weight_names` in the order in which `to` reads them. What is left out is to be dropped."""
    return list(names)
