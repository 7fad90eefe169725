"""The groups of a Keras HDF5 file with their attributes, and the lists of names by which an `.h5` is loaded."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, takewhile
from typing import Any

import numpy as np

from ...wire.documents import encode
from ...wire.hdf5 import Attributes, text_attribute

LAYERS, WEIGHTS = "layer_names", "weight_names"
_MOST_ATTRIBUTE_BYTES = 64_512  # an attribute has to fit into an object's header of 64 KiB


def join(*parts: str) -> str:
    """As HDF5 reads a path: doubled and outer slashes mean nothing."""
    return "/".join(piece for part in parts for piece in part.split("/") if piece)


def ancestry(path: str) -> Iterator[str]:
    """The path, and then the groups around it, without the root."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def moved_path(path: str, moves: Mapping[str, str]) -> str:
    """The nearest move counts."""
    start = next((each for each in ancestry(path) if each in moves), None)
    return path if start is None else moves[start] + path[len(start) :]


def plain(attribute: np.ndarray) -> Any:
    values = [v.decode(errors="replace") if isinstance(v, bytes) else v for v in attribute.ravel().tolist()]
    return values if attribute.shape else values[0]


def has_list(attributes: Attributes, key: str) -> bool:
    return bool(_pieces(attributes, key))


def names_in(attributes: Attributes, key: str) -> list[str]:
    return [str(name) for piece in _pieces(attributes, key) for name in plain(attributes[piece].ravel())]


def with_names(attributes: Attributes, key: str, names: Sequence[str]) -> Attributes:
    """Names have a fixed width, which every release reads under every h5py."""
    if (old := _pieces(attributes, key)) and names_in(attributes, key) == list(names):
        return attributes
    array = np.array([encode(name) for name in names]) if names else np.empty(0)
    step = max(1, _MOST_ATTRIBUTE_BYTES // array.itemsize)
    pieces = {f"{key}{n}": array[start : start + step] for n, start in enumerate(range(0, len(array), step))}
    kept = {name: value for name, value in attributes.items() if name not in old}
    return kept | (pieces if len(pieces) > 1 else {key: array})


def with_text(attributes: Attributes, key: str, text: str | None) -> Attributes:
    """None removes it."""
    if text is None:
        return {name: value for name, value in attributes.items() if name != key}
    return {**attributes, key: text_attribute(text, like=attributes.get(key))}


def _pieces(attributes: Attributes, key: str) -> list[str]:
    """Keras spreads a long list over `key0`, `key1` and so on."""
    return [key] if key in attributes else list(takewhile(attributes.__contains__, (f"{key}{n}" for n in count())))
