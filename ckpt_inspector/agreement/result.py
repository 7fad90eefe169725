"""What a comparison of two running models finds."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

Status = Literal["agrees", "differs", "not_compared"]
CauseKind = Literal["weight", "attribute", "operator", "wiring", "rounding", "unknown"]


class Cause(NamedTuple):
    """`weight` and `other_weight` are the tensors at fault. Transposing the second by `axes`, if any, mends it."""

    kind: CauseKind
    text: str
    weight: str | None = None
    other_weight: str | None = None
    axes: tuple[int, ...] | None = None


class Row(NamedTuple):
    """A value that the first model computes, and its partner `other` in the second.

    `error` is `max_abs_diff` over the value's largest magnitude: what the tolerance bounds. `node` and `other_node`
    are positions in the two checkpoints' `graph.nodes`. `note` says why it was not compared, or in which layout.
    """

    name: str
    other: str | None
    status: Status
    max_abs_diff: float = math.nan
    error: float = math.nan
    op: str = ""
    note: str = ""
    node: int | None = None
    other_node: int | None = None


@dataclass(frozen=True)
class Agreement:
    """`rows` are in the first model's graph order, and `causes` explain `first`, the likeliest first.

    `unchecked` are the outputs that could not be compared. `notes` are what the reader must know, such as that the
    inputs were seeded.
    """

    rows: tuple[Row, ...]
    tolerance: float
    causes: tuple[Cause, ...] = ()
    unchecked: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def first(self) -> Row | None:
        return next((row for row in self.rows if row.status == "differs"), None)

    @property
    def agrees(self) -> bool:
        return self.first is None and not self.unchecked and any(row.status == "agrees" for row in self.rows)

    @property
    def verdict(self) -> str:
        if first := self.first:
            partner = "" if first.other == first.name else f", against {first.other!r}"
            gap = first.note if math.isnan(first.error) else f"by {first.error:.3g} of its largest magnitude"
            return f"The first value that differs is {first.name!r} ({first.op}){partner}: {gap}."
        compared = sum(row.status == "agrees" for row in self.rows)
        if not compared:
            return "Not checked: no value has a partner."
        agreeing = f"{compared:,} of {len(self.rows):,} values were compared, and agree within {self.tolerance:g}."
        if self.unchecked:
            return f"Not checked: the output {self.unchecked[0]!r} was not compared. {agreeing}"
        return agreeing
