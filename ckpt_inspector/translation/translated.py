"""What a format hands over once it has lowered its graph, with what stands in the way of an export."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..analysis.samples import seeded
from ..core.conversion import OwnValue
from ..core.findings import Finding, Fix
from ..core.tensor import PartialShape, Tensor
from ..core.text import listed
from .emitting import NEEDS_RANK, Builder, Value


class Obstacle(NamedTuple):
    position: int  # of the node in its graph
    name: str
    op: str
    cause: str
    is_computed: bool = False  # the node's first output has a translation all the same


def described(obstacles: Iterable[Obstacle]) -> str:
    nodes = defaultdict(list)
    for obstacle in obstacles:
        nodes[f"{obstacle.op} {obstacle.cause}"].append(obstacle.name)
    return "; ".join(f"{fault} ({listed(names, 3)})" for fault, names in nodes.items())


def cut_advice(outputs: Sequence[str]) -> str:
    return (
        f"A cut avoids that: outputs={list(outputs)!r}."
        if outputs
        else "Name other inputs or outputs to go around that."
    )


def cut_fixes(outputs: Sequence[str]) -> tuple[Fix, ...]:
    note = f"The outputs become {listed(outputs)}."
    return (Fix("cut-graph", {"outputs": list(outputs)}, "lossy", "Cut the graph above them", note),) if outputs else ()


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
    sample_inputs: Callable[[Mapping[str, tuple[PartialShape, str]]], dict[str, np.ndarray] | None]
    cut: Sequence[str] = ()  # outputs that avoid the obstacles
    values: Sequence[OwnValue] = ()
    data: dict[str, np.ndarray] | None = None  # the caller's, in place of samples
    indices: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # the ranges of inputs that index a table
    declared: Mapping[str, PartialShape] = field(default_factory=dict)  # the inputs' shapes, as the graph has them

    @property
    def unshaped(self) -> list[str]:
        """The inputs whose rank is unknown."""
        return [value.name for value in self.inputs if value.shape is None]

    def feeds(self) -> dict[str, np.ndarray] | None:
        if self.data is not None:
            return self.data
        feeds = self.sample_inputs({value.name: (value.shape or (), value.dtype) for value in self.inputs})
        for name, array in (feeds or {}).items():
            # A format that knows its indices has seeded them as whole numbers, and not as zeros alone.
            if feeds and name in self.indices and not (array.any() and (array % 1 == 0).all()):
                feeds[name] = seeded(name, array.shape, array.dtype.name, self.indices[name])
        return feeds

    def findings(self, fixes: Callable[[Sequence[Obstacle]], tuple[Fix, ...]]) -> Iterator[Finding]:
        """The obstacles, for `diagnose(target="onnx")`."""
        obstacles, names = self.obstacles, tuple(self.unshaped)
        if names:
            message = f"An export to ONNX needs the shape of {listed(names)}, which is not given."
            if any(obstacle.cause == NEEDS_RANK for obstacle in obstacles):
                obstacles = [obstacle for obstacle in obstacles if obstacle.cause != NEEDS_RANK]
                message += " Some operators were not checked without it."
            yield Finding("onnx-unsupported", "warning", message, names, unchecked=True)
        if obstacles:
            message = f"{self.name} cannot be exported to ONNX: {described(obstacles)}."
            subjects = tuple(obstacle.name for obstacle in obstacles)
            yield Finding("onnx-unsupported", "error", message, subjects, fixes(obstacles))
