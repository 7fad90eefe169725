"""How an operator is declared, and what its rule can see and say."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from ....core.tensor import PartialShape
from ..settings import as_bool, as_ints
from ..symbol import Symbol, SymbolNode

_integers = lru_cache(maxsize=1024)(as_ints)  # a graph repeats a few values many times


class ShapeError(Exception):
    """Raised by a rule when the node cannot work. The text follows the node's name and input shapes."""


class Settings:
    """A node's settings, with the operator's defaults for those that are left out."""

    def __init__(self, node: SymbolNode, defaults: Mapping[str, str]) -> None:
        self.node = node
        self._given = node.settings
        self._defaults = defaults

    def text(self, name: str) -> str:
        value = self._given.get(name, self._defaults.get(name))
        if value is None:
            raise ShapeError(f"it lacks the setting {name}")
        return value.strip()

    def is_set(self, name: str) -> bool:
        """Whether it has a value other than None."""
        return self._given.get(name, self._defaults.get(name, "None")).strip() != "None"

    def flag(self, name: str) -> bool:
        return as_bool(self.text(name))

    def integers(self, name: str) -> tuple[int, ...]:
        """A lone number counts as one item, and None as none."""
        numbers = _integers(self.text(name)) if self.is_set(name) else ()
        if numbers is None:
            raise self.unreadable(name)
        return numbers

    def integer(self, name: str) -> int:
        numbers = _integers(self.text(name))
        if numbers is None or len(numbers) != 1:
            raise self.unreadable(name)
        return numbers[0]

    def number(self, name: str) -> float:
        try:
            return float(self.text(name))
        except ValueError:
            raise self.unreadable(name) from None

    def items(self, name: str) -> list[str]:
        """The items of a list whose items are not all integers, such as `(None, 2)` or `[0.2, 0.5]`."""
        return [item.strip().removesuffix("L") for item in self.text(name).strip("()[]").split(",") if item.strip()]

    def unreadable(self, name: str) -> ShapeError:
        return ShapeError(f"its setting {name} cannot be {self.text(name)!r}")


class Call(Protocol):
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


Rule = Callable[[Call], None]


@dataclass(frozen=True)
class Operator:
    """`outputs` names the visible outputs, as in NODE_output. `multiply_adds` gives None where shapes are unknown."""

    name: str
    defaults: Mapping[str, str]
    rule: Rule
    outputs: Callable[[Settings], Sequence[str]]
    multiply_adds: Callable[[Call], int | None]


OPERATORS: dict[str, Operator] = {}  # under every spelling


def operator(
    *names: str,
    defaults: Mapping[str, str] | None = None,
    outputs: Callable[[Settings], Sequence[str]] = lambda settings: ("output",),
    multiply_adds: Callable[[Call], int | None] = lambda call: 0,
) -> Callable[[Rule], Rule]:
    """Register a shape rule for some operators. `"Reshape|reshape"` is one operator with two spellings."""

    def register(rule: Rule) -> Rule:
        for spellings in (name.split("|") for name in names):
            assert OPERATORS.keys().isdisjoint(spellings), spellings
            OPERATORS.update(
                dict.fromkeys(spellings, Operator(spellings[0], defaults or {}, rule, outputs, multiply_adds))
            )
        return rule

    return register


def same_shape(call: Call, *inputs: int) -> None:
    """These inputs and the first output all have one shape."""
    for index in inputs:
        call.give(call.need(index, call.output()))
    for index in inputs:
        call.need(index, call.output())


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ShapeError(f"there is no axis {axis} among {rank}")
    return axis % rank
