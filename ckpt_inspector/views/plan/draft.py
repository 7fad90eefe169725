"""A plan while it is being edited. An edit gives a new draft, so a worker can make it."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, permutations

from ...core.bulk import in_bulk
from ...core.plan import Move, Plan, Row
from ...core.shapes import fits
from ...core.tensor import PartialShape
from ...core.text import listed
from ..table.search import matching

Key = tuple[bool, str]  # whether it is a dropped tensor, and that one's name or the model's
Axes = tuple[int, ...]

_MOST_CANDIDATES = 50
_HIGHEST_RANK = 5
_JOINER = re.compile(r"\s*[+,]\s*")


def key_of(row: Row) -> Key:
    return (True, row.sources[0]) if row.wanted is None else (False, row.wanted)


@dataclass(frozen=True, eq=False)
class Draft:
    """The rows keep the `places` that they had in the proposed plan, so none jumps away when it is edited."""

    plan: Plan
    rows: Sequence[Row]
    places: Mapping[Key, int]
    counts: Mapping[str, int]  # by status
    before: "Draft | None" = None

    @classmethod
    def of(cls, plan: Plan, before: "Draft | None" = None) -> "Draft":
        with in_bulk():
            rows = plan.rows()
            places = before.places if before else _places(rows)
            rows.sort(key=lambda row: places[key_of(row)])
            return cls(plan, rows, places, Counter(row.status for row in rows), before)

    def listed(self, search: str, status: str) -> Sequence[Row]:
        rows = [row for row in self.rows if row.status == status] if status else self.rows
        if not search.strip():
            return rows
        owners = [at for at, row in enumerate(rows) for _ in _names(row)]
        names = [name.lower() for row in rows for name in _names(row)]
        return [rows[at] for at in dict.fromkeys(owners[found] for found in matching(names, search))]

    def with_typed(self, row: Row, text: str) -> "Draft":
        """For a dropped tensor, `text` is the name that it gets. Otherwise it is the sources, joined by + or commas."""
        if row.wanted is None:
            return self.with_pair(text if text in self.plan.wanted else text.strip(), row.sources)
        return self.with_pair(row.wanted, [text] if text in self.plan.stored else _JOINER.split(text.strip()))

    def with_pair(self, wanted: str, sources: Sequence[str], axes: Axes | None = None) -> "Draft":
        plan = self.plan.with_pair(wanted, sources, axes)
        return self if plan is self.plan else Draft.of(plan, self)

    def side_effects(self, row: Row) -> str:
        """What the last edit, of this row, did to the others."""
        if self.before is None:
            return ""
        old = self.before.plan
        bare = [name for name in self.plan.left if name not in old.left and name != row.wanted]
        dropped = [name for name in self.plan.dropped if name not in old.dropped]
        said = [f"Now dropped: {listed(dropped)}."] if dropped else []
        return " ".join(said + ([f"Now left as the model has it: {listed(bare)}."] if bare else []))

    def candidates(self, row: Row) -> list[str]:
        """Names to offer in the row's place: those with as many values, and of these the unused ones first."""
        plan = self.plan
        shapes: Mapping[str, PartialShape | None] = plan.wanted if row.wanted is None else plan.stored
        unused = plan.left if row.wanted is None else plan.dropped
        size = _size(row.source_shapes[0] if row.wanted is None else row.shape)
        sizes = {shape: _size(shape) for shape in set(shapes.values())}
        names: Iterable[str] = (*unused, *(name for name in shapes if name not in unused))
        alike = (name for name in names if size is None or sizes[shapes[name]] in (size, None))
        return list(islice((name for name in alike if row.wanted is None or (name,) != row.sources), _MOST_CANDIDATES))


def orders_of(row: Row) -> dict[str, Axes | None]:
    """The transformations to offer, in words. The first is the row's own, which is None."""
    orders: dict[str, Axes | None] = {row.transformation or "not transposed": None}
    shape = row.source_shapes[0] if row.sources and row.wanted is not None else None
    if shape is None or not 1 < len(shape) <= _HIGHEST_RANK:
        return orders
    for number, axes in enumerate(permutations(range(len(shape)))):
        # A matrix is offered both ways, and told why if one does not fit. Of more axes, most orders never could.
        if len(shape) == 2 or fits(Move(axes).of(shape), row.shape):
            orders.setdefault(str(Move(axes)) if number else "not transposed", axes if number else ())
    return orders


def _places(rows: Sequence[Row]) -> dict[Key, int]:
    """A tensor that an edit drops comes to stand by the row that it was in."""
    places = {(True, name): at for at, row in enumerate(rows) for name in row.sources}
    return places | {key_of(row): at for at, row in enumerate(rows)}


def _names(row: Row) -> tuple[str, ...]:
    return row.sources if row.wanted is None else (*row.sources, row.wanted)


def _size(shape: PartialShape | None) -> int | None:
    return None if shape is None or None in shape else math.prod(size or 0 for size in shape)
