"""What a format hands over once it has lowered its graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ..core.tensor import PartialShape, Tensor
from .builder import Builder, Value
from .obstacles import Obstacle


@dataclass(frozen=True)
class Translated:
    """`sample_inputs` makes arrays of the given shapes and types, or None if no sizes suit the dynamic dimensions."""

    name: str  # of the graph's file
    builder: Builder
    inputs: list[Value]
    outputs: list[Value]
    weights: list[Tensor]  # the nodes take them by name
    obstacles: list[Obstacle]
    changes: list[str]
    sample_inputs: Callable[[Mapping[str, tuple[PartialShape, str]]], dict[str, NDArray[Any]] | None]

    @property
    def unshaped(self) -> list[str]:
        """The inputs whose rank is unknown."""
        return [value.name for value in self.inputs if value.shape is None]
