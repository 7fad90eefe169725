"""A question for MXNet, and ways to draw one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Case:
    """One node with all of its inputs, aux ones too. MXNet has to infer those that are None."""

    op: str
    inputs: Sequence[Sequence[int] | None]
    settings: Mapping[str, object] = field(default_factory=dict)  # written with str()
    np: bool = False
    v2: bool = False  # ask 2.0 even though 1.9 has the operator
    subgraphs: Sequence[Mapping[str, Any]] = ()  # as in a symbol file

    def question(self) -> dict[str, Any]:
        settings = {key: str(value) for key, value in self.settings.items()}
        optional = {"settings": settings, "np": self.np, "v2": self.v2, "subgraphs": self.subgraphs}
        return {"op": self.op, "inputs": self.inputs, **{key: value for key, value in optional.items() if value}}


def shape(rng: Random, min_rank: int = 1, max_rank: int = 4) -> Shape:
    return tuple(rng.choice((1, 1, 2, 3, 4, 5, 6)) for _ in range(rng.randint(min_rank, max_rank)))


def spoiled(rng: Random, sizes: Sequence[int], chance: float = 0.15) -> Shape:
    """Now and then, with one size changed."""
    wrong = rng.randrange(len(sizes)) if sizes and rng.random() < chance else None
    return tuple(size + (axis == wrong) for axis, size in enumerate(sizes))


def some(rng: Random, **settings: object) -> dict[str, object]:
    """Most of these settings, so that defaults are tried too."""
    return {key: value for key, value in settings.items() if rng.random() < 0.7}
