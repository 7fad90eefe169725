"""Filtering, ordering and wording of the table's rows, apart from any widget."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any

from ...analysis.nesting import nest
from ...core.text import format_bytes, printable
from ..dimensions import compact

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("name", "shape", "dtype", "stype", "collection", "size")
CATEGORIES = ("dtype", "stype", "collection")
NOT_STORED = "not stored"
DIGITS = re.compile(r"[0-9]+")


@dataclass(frozen=True)
class Query:
    """Every word of `text` must be in the name. With no `sort`, rows keep the file's order."""

    text: str = ""
    equal: Mapping[str, str] = field(default_factory=dict)
    sort: str | None = None
    descending: bool = False
    with_state: bool = True


class Rows:
    """The columns of `Checkpoint.table()` as lists, with None for whatever is missing.

    `owners` names the parameter of each optimizer slot.
    """

    def __init__(self, table: "pd.DataFrame | None" = None, owners: Mapping[str, str] | None = None) -> None:
        self.columns = {column: _column(table, "nbytes" if column == "size" else column) for column in COLUMNS}
        self.stored: list[bool] = _column(table, "stored")
        self.names: list[str] = self.columns["name"]
        self.state = {row for row, role in enumerate(_column(table, "role")) if role == "optimizer"}
        row_of = {name: row for row, name in enumerate(self.names)} if owners else {}
        self.owners = {row_of[slot]: row_of[owner] for slot, owner in (owners or {}).items() if owner in row_of}
        self._orders: dict[tuple[str | None, bool], list[int]] = {}

    def choices(self, column: str) -> list[str]:
        """The distinct values of a column, with "" for a missing one."""
        return sorted({value or "" for value in self.columns[column]}, key=_natural)

    def cells(self, row: int) -> list[str]:
        name, shape, *categories, nbytes = (self.columns[column][row] for column in COLUMNS)
        size = format_bytes(nbytes or 0) if self.stored[row] else NOT_STORED
        return [printable(name), _shape_text(shape), *(printable(value or "") for value in categories), size]

    @cached_property
    def widths(self) -> list[int]:
        """The most characters in each column, over all rows, so that columns stay put while scrolling."""
        texts = [self.names, map(_shape_text, set(self.columns["shape"])), *map(self.choices, CATEGORIES)]
        return [*(max(map(len, column), default=0) for column in texts), len(NOT_STORED)]

    def matching(self, query: Query) -> list[int]:
        rows = self._ordered(query.sort, query.descending)
        if not query.with_state:
            rows = [row for row in rows if row not in self.state]
        for column, wanted in query.equal.items():
            values = self.columns[column]
            rows = [row for row in rows if (values[row] or "") == wanted]
        for word in query.text.casefold().split():
            rows = [row for row in rows if word in self._searchable[row]]
        return rows

    @cached_property
    def _searchable(self) -> list[str]:
        return [printable(name).casefold() for name in self.names]

    def _ordered(self, column: str | None, descending: bool) -> list[int]:
        """Ties keep the file's order, and missing values come last either way."""
        if column is None:
            return list(range(len(self.names)))
        if (column, descending) not in self._orders:
            values = self.columns[column]
            key: Any = {"shape": prod, "size": int}.get(column, _natural)
            keys = {value: key(value) for value in set(values) - {None}}
            known = [row for row, value in enumerate(values) if value is not None]
            known.sort(key=lambda row: keys[values[row]], reverse=descending)
            self._orders[column, descending] = known + [row for row, value in enumerate(values) if value is None]
        return self._orders[column, descending]


class Listing:
    """What a view shows: the rows that match a query, each slot under its parameter, addressed by position."""

    def __init__(self, rows: Rows, query: Query) -> None:
        self.rows = rows
        self.query = query
        self._order, self._nested = nest(rows.matching(query), rows.owners)

    def __len__(self) -> int:
        return len(self._order)

    def page(self, start: int, stop: int) -> list[tuple[list[str], bool, bool]]:
        """Each row's cells, whether it is stored, and whether it is indented."""
        return [(self.rows.cells(row), self.rows.stored[row], row in self._nested) for row in self._order[start:stop]]

    def names(self, positions: Sequence[int]) -> list[str]:
        return [self.rows.names[self._order[position]] for position in positions]

    def positions(self, names: Sequence[str]) -> list[int]:
        """Where those of `names` that are listed stand."""
        return [self._positions[name] for name in names if name in self._positions]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {self.rows.names[row]: position for position, row in enumerate(self._order)}


def _column(table: "pd.DataFrame | None", column: str) -> list[Any]:
    if table is None:
        return []
    values = table[column]
    return [None if missing else value for value, missing in zip(values.tolist(), values.isna().tolist(), strict=True)]


def _shape_text(shape: tuple[int, ...] | None) -> str:
    return "?" if shape is None else compact(shape)


def _natural(text: str) -> str:
    """A key that puts layer2 before layer10: each number is led by its length."""
    return DIGITS.sub(lambda match: f"{len(digits := match[0].lstrip('0')):04}{digits}", text.casefold())
