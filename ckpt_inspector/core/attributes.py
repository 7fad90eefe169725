"""The values of a node's attributes, as the file has them. `views/graph/attributes.py` words them."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .tensor import PartialShape

# How a file's own framework writes values down, which is how its users expect to see them.
Notation = Literal["plain", "keras", "onnx", "tensorflow"]


@dataclass(frozen=True)
class ShapeAttribute:
    sizes: PartialShape | None


@dataclass(frozen=True)
class TensorAttribute:
    """Only a constant that is really a setting, such as an axis or an epsilon, has its `values`."""

    shape: PartialShape | None
    dtype: str | None
    values: tuple[float, ...] = ()


Scalar = int | float | str | bytes | ShapeAttribute | TensorAttribute | None
Attribute = Scalar | tuple[Scalar, ...] | list[Any] | dict[str, Any]  # the last two come from JSON


def comparable(number: float) -> float:
    """Always the same object for NaN, so that the attributes of an unchanged node are equal."""
    return math.nan if math.isnan(number) else number


class LazyAttributes(Mapping[str, Attribute]):
    """`read(*arguments)`, called on first use, since a graph has many nodes and a person looks at few."""

    __slots__ = ("_arguments", "_read", "_values")

    def __init__(self, read: Callable[..., Mapping[str, Attribute]], *arguments: object) -> None:
        self._read, self._arguments = read, arguments
        self._values: Mapping[str, Attribute] | None = None

    def __getitem__(self, name: str) -> Attribute:
        return self._loaded()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaded())

    def __len__(self) -> int:
        return len(self._loaded())

    def _loaded(self) -> Mapping[str, Attribute]:
        if self._values is None:
            self._values = self._read(*self._arguments)
        return self._values
