"""Where each version of Keras looks for a layer's weights. In HDF5, both list them in the same order."""

import re

from .outcome import Version

_PROJECTION = re.compile(r"(?:^|(?<=/))_?((?:query|key|value|output)_dense)(?=/)")


def archive_path(path: str, to: Version) -> str:
    """The new path of a weight inside its layer's group of a .keras archive, such as `cell/vars/0`.

    Inner layers go by the attribute that holds them, and only those of MultiHeadAttention differ.
    """
    return _PROJECTION.sub(r"_\1" if to == "2" else r"\1", path)
