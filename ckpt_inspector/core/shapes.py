"""What shape inference finds out about a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .tensor import PartialShape

InputShapes = Mapping[str, PartialShape]


@dataclass(frozen=True)
class Mismatch:
    """The node at position `node` cannot take its inputs. `tensor` is the stored one that does not fit, if any."""

    node: int
    message: str
    tensor: str | None = None


@dataclass(frozen=True)
class Inference:
    """A shape has None for an unknown dimension, and is None when even its rank is unknown.

    `outputs` and `multiply_adds` run parallel to the graph's nodes. `named` uses the framework's own names.
    """

    named: Mapping[str, PartialShape | None]
    inputs: Mapping[str, PartialShape | None]
    outputs: Sequence[tuple[PartialShape | None, ...]]
    multiply_adds: Sequence[int | None]
    mismatches: Sequence[Mismatch] = ()  # in graph order
    unknown_operators: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the nodes of each


def format_shape(shape: PartialShape | None) -> str:
    """`(1, 3, ?, ?)`."""
    return "unknown" if shape is None else str(tuple(shape)).replace("None", "?")
