"""What a view shows: the rows that match a query, in order, under their parameters and scopes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.csv_text import csv_bytes
from ...core.text import counted, format_bytes, printable
from .columns import CATEGORIES, STATISTICS, STORAGE, VALUES
from .rows import NO_OWNER, TableRows
from .scopes import NO_SCOPE

Indices = NDArray[np.intp]
_UNLISTED = -1


@dataclass(frozen=True)
class Query:
    """With no `sort`, rows keep the file's order. Scopes are all `folded` or all not, but for those `toggled`."""

    text: str = ""
    equal: Mapping[str, str] = field(default_factory=dict)
    among: frozenset[str] | None = None  # the only names to list
    with_state: bool = True
    flawed_only: bool = False  # only tensors with NaN or infinity
    statistics: bool = False  # in place of the columns about storage
    all_columns: bool = False  # also those that have one value
    sort: str | None = None
    descending: bool = False
    grouped: bool = False
    folded: bool = True
    toggled: frozenset[str] = frozenset()


class Line(NamedTuple):
    """The cells of a scope are its name, count and bytes. `marks` are words: see `TableListing._line`."""

    cells: list[str]
    marks: str
    depth: int


class TableListing:
    """Lines are addressed by position. Inside, each is an entry: a row, or a scope numbered on from the last row."""

    def __init__(self, rows: TableRows, query: Query) -> None:
        self.rows = rows
        self.query = query
        wanted = (column for column in STORAGE if query.all_columns or column not in rows.uniform)
        self.columns = VALUES if query.statistics else tuple(wanted)
        self._matches, self._is_nested = _nested(rows, _sorted(rows, _filtered(rows, query), query))
        self.count = len(self._matches)  # of tensors, also those in folded scopes
        self._entries = self._matches
        if query.grouped:
            scopes = rows.scopes
            # One more at the end, for NO_SCOPE to index.
            self._is_folded = np.append(np.full(len(scopes.prefixes), query.folded), False)
            self._is_folded[[scopes.numbers[p] for p in query.toggled if p in scopes.numbers]] = not query.folded
            self._counts, self._bytes = self._subtotals(np.ones(len(rows))), self._subtotals(np.nan_to_num(rows.sizes))
            self._entries = self._grouped(hide_folded=True)

    def __len__(self) -> int:
        return len(self._entries)

    def page(self, start: int, stop: int) -> list[Line]:
        flawed = self.rows.non_finite
        if self.query.grouped:
            flawed = np.append(flawed, self._subtotals(flawed) > 0 if flawed.any() else np.zeros_like(self._is_folded))
        return [self._line(entry, bool(flawed[entry])) for entry in self._entries[start:stop].tolist()]

    def matches(self) -> list[int]:
        """Every row that matches, in the order that it has with nothing folded."""
        entries = self._grouped(hide_folded=False) if self.query.grouped else self._matches
        return list(entries[entries < len(self.rows)].tolist())

    def as_csv(self) -> bytes:
        """The rows that match, with every column and nothing rounded. What is unknown or not read yet is empty."""
        lines: list[list[object]] = [["name", "shape", *CATEGORIES, "stored", "nbytes", *STATISTICS]]
        for row in self.matches():
            tensor = self.rows.tensors[row]
            shape = "" if tensor.shape is None else str(list(tensor.shape))
            texts = [tensor.name, shape, *(getattr(tensor, column) or "" for column in CATEGORIES)]
            stats = self.rows.stats.get(tensor.name)
            figures = (getattr(stats, name) if stats else None for name in STATISTICS)
            lines.append([*texts, tensor.stored, tensor.nbytes, *figures])
        return csv_bytes(lines)

    def count_matching(self, rows: Indices) -> int:
        return int(self._mask(rows)[self._matches].sum())

    def scope_at(self, position: int) -> str | None:
        scope = self._entries[position] - len(self.rows)
        return self.rows.scopes.prefixes[scope] if scope >= 0 else None

    def folded_around(self, row: int) -> set[str]:
        path = self.rows.scopes.paths[row] if self.query.grouped and row in self._matches else ()
        return {self.rows.scopes.prefixes[scope] for scope in path if self._is_folded[scope]}

    def rows_at(self, positions: Sequence[int]) -> list[int]:
        """A folded scope stands for all that matches in it, and an unfolded one for nothing."""
        entries, total = self._entries[list(positions)], len(self.rows)
        rows: list[int] = entries[entries < total].tolist()
        if len(scopes := entries[entries >= total] - total):
            is_inside = np.isin(self.rows.scopes.paths[self._matches], scopes[self._is_folded[scopes]]).any(axis=1)
            rows += self._matches[is_inside].tolist()
        return rows

    def positions(self, rows: Indices) -> list[int]:
        """Where those of `rows` that are listed stand, and then the folded scopes that hold no others."""
        entries = rows
        if self.query.grouped and len(rows):
            is_whole = (self._subtotals(self._mask(rows)) == self._counts) & self._is_folded
            entries = np.append(rows, len(self.rows) + np.flatnonzero(is_whole))
        position_of = np.full(len(self.rows.scopes.paths if self.query.grouped else self.rows), _UNLISTED)
        position_of[self._entries] = np.arange(len(self))
        found = position_of[entries]
        return list(found[found != _UNLISTED].tolist())

    def _mask(self, rows: Indices) -> NDArray[np.bool_]:
        mask = np.zeros(len(self.rows), bool)
        mask[rows] = True
        return mask

    def _subtotals(self, values: np.ndarray) -> np.ndarray:
        """For each scope, the sum over its rows that match."""
        paths, size = self.rows.scopes.paths, len(self._is_folded)
        sums = np.zeros(size)
        for level in paths.T[:-1]:
            sums[:-1] += np.bincount(level[self._matches] + 1, values[self._matches], size)[1:]
        return sums

    def _grouped(self, hide_folded: bool) -> Indices:
        """A scope stands where its first row would, or by its subtotal when the sort is by size."""
        paths, total = self.rows.scopes.paths, len(self.rows)
        places = np.full(len(self._is_folded), self.count)
        if self.query.sort == "size":
            by_size = np.argsort(-self._bytes if self.query.descending else self._bytes, kind="stable")
            places[by_size] = np.arange(-len(places), 0)
        else:
            for level in paths.T[:-1]:
                np.minimum.at(places, level[self._matches], np.arange(self.count))
        scopes = np.flatnonzero(self._counts)
        entries = np.append(self._matches, total + scopes)
        own_places = np.append(np.arange(self.count), np.full(len(scopes), -len(places) - 1))  # a heading comes first
        if hide_folded:
            folded_above = self._is_folded[paths[entries]].sum(axis=1)
            folded_above[self.count :] -= self._is_folded[scopes]
            entries, own_places = entries[folded_above == 0], own_places[folded_above == 0]
        keys = [np.where(level == NO_SCOPE, own_places, places[level]) for level in paths[entries].T]
        return entries[np.lexsort(keys[::-1])]

    def _line(self, entry: int, is_flawed: bool) -> Line:
        rows, scope = self.rows, entry - len(self.rows)
        depth = int((rows.scopes.paths[entry] != NO_SCOPE).sum()) if self.query.grouped else 0
        if scope >= 0:
            subtotals = counted(int(self._counts[scope]), "tensor"), format_bytes(int(self._bytes[scope]))
            marks = {"folded" if self._is_folded[scope] else "unfolded": True, "flawed": is_flawed}
            return Line([printable(rows.scopes.prefixes[scope]), *subtotals], _words(marks), depth - 1)
        marks = {"absent": not rows.tensors[entry].stored, "slot": self._is_nested[entry], "flawed": is_flawed}
        marks["inferred"] = (slot := rows.tensors[entry].slot) is not None and slot.is_inferred
        return Line(rows.cells(entry, self.columns), _words(marks), depth)


def _words(marks: Mapping[str, object]) -> str:
    return " ".join(word for word, holds in marks.items() if holds)


def _filtered(rows: TableRows, query: Query) -> Indices:
    masks = [rows.having(column, value) for column, value in query.equal.items()]
    if query.among is not None:
        masks.append(rows.named(query.among))
    if query.flawed_only:
        masks.append(rows.non_finite)
    wanted = np.logical_and.reduce([rows.found(query.text), *masks])
    return np.flatnonzero(wanted if query.with_state else wanted & ~rows.having("role", "optimizer"))


def _sorted(rows: TableRows, matches: Indices, query: Query) -> Indices:
    """Ties keep the file's order, and missing values come last either way."""
    if query.sort is None:
        return matches
    keys = rows.keys(query.sort)[matches]
    return matches[np.argsort(-keys if query.descending else keys, kind="stable")]


def _nested(rows: TableRows, order: Indices) -> tuple[Indices, NDArray[np.bool_]]:
    """`order` with each slot moved behind its parameter if that is listed, and which rows were so moved."""
    places = np.full(len(rows), _UNLISTED)
    places[order] = np.arange(len(order))
    is_nested = (rows.owners != NO_OWNER) & (places[rows.owners] != _UNLISTED)
    if is_nested.any():
        keys = np.where(is_nested, 2 * places[rows.owners] + 1, 2 * places)
        order = order[np.argsort(keys[order], kind="stable")]
    return order, is_nested
