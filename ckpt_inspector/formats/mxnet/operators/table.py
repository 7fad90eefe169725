"""How an operator is declared, and what its rule can see and say."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from ....core.tensor import PartialShape
from ..settings import Settings
from ..symbol import Symbol, SymbolNode

MAX_OUTPUTS = 4096  # the shapes of a node with more stay unknown


class ShapeError(Exception):
    """Raised by a rule when the node cannot work. The text follows the node's name and input shapes."""


class ShapeCall(Protocol):
    """One node, as its rule sees it. A rule is run again whenever more becomes known about any input or output.

    So it must cope with any part of a shape being unknown, and say only what follows from the known parts.
    """

    node: SymbolNode
    settings: Settings
    version: tuple[int, ...]  # of the release that wrote the graph; empty before 0.9
    is_np_shape: bool  # otherwise there are no scalars, and a 0 in a declared shape is unknown

    @property
    def inputs(self) -> Sequence[PartialShape | None]: ...

    def output(self, index: int = 0) -> PartialShape | None:
        """What is known so far, perhaps from the nodes that take it."""

    def need(self, index: int, shape: PartialShape | None) -> PartialShape | None:
        """Input `index`, if the node has one, must have this shape. Returns all that is now known of it."""

    def give(self, shape: PartialShape | None, index: int = 0) -> None:
        """Output `index` has this shape."""

    def subgraph(self, graph: Symbol, variables: Mapping[str, PartialShape | None]) -> "SubgraphShapes":
        """Infer a nested graph, given what is known of its variables."""


@dataclass(frozen=True)
class SubgraphShapes:
    variables: Mapping[str, PartialShape | None]
    heads: Sequence[PartialShape | None]
    multiply_adds: int | None = None


Rule = Callable[[ShapeCall], None]
R = TypeVar("R", bound=Rule)


@dataclass(frozen=True)
class Operator:
    """`outputs` names the visible outputs, as in NODE_output. `multiply_adds` gives None where shapes are unknown."""

    name: str
    defaults: Mapping[str, str]
    rule: Rule
    outputs: Callable[[Settings], Sequence[str]]
    multiply_adds: Callable[[ShapeCall], int | None]


OPERATORS: dict[str, Operator] = {}  # under every spelling; complete only as `all_operators()` returns it


def operator(
    *names: str,
    defaults: Mapping[str, str] | None = None,
    outputs: Callable[[Settings], Sequence[str]] = lambda settings: ("output",),
    multiply_adds: Callable[[ShapeCall], int | None] = lambda call: 0,
) -> Callable[[R], R]:
    """Register a shape rule for some operators. `"Reshape|reshape"` is one operator with two spellings."""

    def register(rule: R) -> R:
        for spellings in (name.split("|") for name in names):
            assert OPERATORS.keys().isdisjoint(spellings), spellings
            OPERATORS.update(
                dict.fromkeys(spellings, Operator(spellings[0], defaults or {}, rule, outputs, multiply_adds))
            )
        return rule

    return register


def pairs(text: str) -> dict[str, str]:
    """Defaults, written as `"axis=1 eps=0.001"`."""
    return dict(pair.split("=") for pair in text.split())


def numbered_outputs(count: int) -> list[str]:
    """How MXNet names the outputs of an operator that gives them no names."""
    if not 0 < count <= MAX_OUTPUTS:
        raise ShapeError(f"it cannot have {count} outputs")
    return ["output"] if count == 1 else [f"output{index}" for index in range(count)]
