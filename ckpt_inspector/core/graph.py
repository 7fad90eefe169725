"""A read-only view of a graph, for people. Writers use the format's own record."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .attributes import Attribute, Notation
from .tensor import PartialShape

NodeKind = Literal["operator", "parameter", "input"]
Scope = tuple[str, ...]


class Edge(NamedTuple):
    """Output number `output` of the node at position `node`."""

    node: int
    output: int = 0


class InputSpec(NamedTuple):
    """An input of a graph, with as much as the file declares of it."""

    name: str
    shape: PartialShape | None = None
    dtype: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Node:
    """`name` need not be unique. `tensors` are the table rows that this node itself stands for or holds.

    `after` are the positions of nodes that must run first but give it no value. `scope` is the path of the groups
    that it is in, outermost first. `plumbing` says what it is for, such as "saver", if it is not part of the model.
    Plumbing that feeds the model is taken to pass its first input on.
    """

    name: str
    op: str
    kind: NodeKind
    inputs: tuple[Edge, ...] = ()
    attrs: Mapping[str, Attribute] = field(default_factory=dict)
    tensors: tuple[str, ...] = ()
    subgraphs: Mapping[str, "Graph"] = field(default_factory=dict)
    after: tuple[int, ...] = ()
    scope: Scope = ()
    plumbing: str | None = None


@dataclass(frozen=True, repr=False)
class Graph:
    """`nodes` is the file's own top-level list, in its order, which need not be topological."""

    nodes: tuple[Node, ...]
    outputs: tuple[Edge, ...]
    input_specs: tuple[InputSpec, ...] = ()  # nodes of the kind "input", except in ONNX, where inputs are no nodes
    notation: Notation = "plain"
    output_names: tuple[str, ...] = ()  # one for each of `outputs`, where the format names them
    input_readers: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # of the inputs that are no nodes

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(spec.name for spec in self.input_specs)

    def __repr__(self) -> str:
        return f"<Graph of {len(self.nodes):,} nodes>"
