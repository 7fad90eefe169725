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

    `unchecked` are the outputs that could not be compared, and `beyond` what the second model goes on to compute
    where the first has ended. `notes` are what the reader must know, such as that the inputs were seeded.
    """

    rows: tuple[Row, ...]
    tolerance: float
    causes: tuple[Cause, ...] = ()
    unchecked: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    beyond: tuple[str, ...] = ()

    @property
    def first(self) -> Row | None:
        return next((row for row in self.rows if row.status == "differs"), None)

    @property
    def agrees(self) -> bool:
        is_whole = not (self.unchecked or self.beyond)
        return self.first is None and is_whole and any(row.status == "agrees" for row in self.rows)

    @property
    def verdict(self) -> str:
        if first := self.first:
            partner = "" if first.other == first.name else f", against {first.other!r}"
            return f"The first value that differs is {first.name!r} ({first.op}){partner}: {_how_far(first)}."
        compared = sum(row.status == "agrees" for row in self.rows)
        reasons = {row.name: f", since {row.note}" for row in self.rows if row.other is not None and row.note}
        reason = reasons.get(self.unchecked[0], "") if self.unchecked else ""
        if not compared and not reason:
            return "Not checked: no value has a partner."
        agreeing = f"{compared:,} of {len(self.rows):,} values were compared, and agree within {self.tolerance:g}."
        if self.unchecked:
            return f"Not checked: the output {self.unchecked[0]!r} was not compared{reason}. {agreeing}"
        if self.beyond:
            ending = f"B goes on to {self.beyond[0]!r}, which A does not compute. A may lack a last step."
            return f"Not checked: {ending} {agreeing}"
        return agreeing


def _how_far(row: Row) -> str:
    if math.isnan(row.error):
        return row.note
    if math.isinf(row.max_abs_diff):
        return "one has NaN, infinity or text that the other has not"
    if math.isinf(row.error):  # integers, or a value that is all zeros
        return f"by {row.max_abs_diff:.3g}"
    return f"by {row.error:.3g} of its largest magnitude"
