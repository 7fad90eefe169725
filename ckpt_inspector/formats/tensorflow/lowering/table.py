"""How an operator's lowering to ONNX is declared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from ....core.discovery import modules_in
from ....translation.emitting import Value
from . import operators
from .node import Translation

Rule = Callable[[Translation], Value | Sequence[Value | None]]
R = TypeVar("R", bound=Rule)


@dataclass(frozen=True)
class Translator:
    rule: Rule
    ignored: frozenset[str]
    limits: str
    is_lazy: bool


TRANSLATORS: dict[str, Translator] = {}
SHAPE_RULES: dict[str, Callable[[Translation], Sequence[tuple[int | None, ...] | None]]] = {}


def translates(*names: str, ignores: Sequence[str] = (), limits: str = "", lazy: bool = False) -> Callable[[R], R]:
    """Register a rule, which returns the node's outputs. They are cast to the types that the node declares.

    An output that is None or left out has no translation, which matters only if it is used. `ignores` are attributes
    with no effect at inference. `limits` says, for the docs, what the rule refuses. A `lazy` rule gets no `inputs`, and
    asks its `scope` for what it needs.
    """

    def register(rule: R) -> R:
        for name in names:
            assert name not in TRANSLATORS, name
            TRANSLATORS[name] = Translator(rule, frozenset(ignores), limits, lazy)
        return rule

    return register


@cache
def all_translators() -> Mapping[str, Translator]:
    """Importing a family registers it, and start-up should not wait for that."""
    modules_in(operators.__name__)
    return TRANSLATORS
