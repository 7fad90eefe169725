"""The tensors as columns to filter and sort by, and the wording of their cells."""

import heapq
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import takewhile
from math import isnan, nan, prod

import numpy as np
from numpy.typing import NDArray

from ...analysis.nesting import slot_owners
from ...analysis.stats import Stats, has_stats
from ...core.tensor import Tensor
from ...core.text import format_bytes, natural, printable
from ..dimensions import compact
from . import search
from .columns import CATEGORIES, NOT_STORED, STORAGE, VALUES
from .scopes import Scopes

NO_OWNER = -1
_WIDE_FIGURES = ("-1.23e-10", "-1.23e-10", "-1.23e-10", "1.23e-10", "100%", "100,000")
_NAMES_SAMPLED = 200


class TableRows:
    """A row is a tensor's position in the file. Whole columns are arrays, so that a click on 100,000 rows is quick."""

    def __init__(self, tensors: Iterable[Tensor] = ()) -> None:
        self.tensors = list(tensors)
        self.names = [tensor.name for tensor in self.tensors]
        self.row_of = {name: row for row, name in enumerate(self.names)}
        self.stats: Mapping[str, Stats] = {}
        self.choices: dict[str, list[str]] = {}  # the distinct values of each category, with "" for a missing one
        self._codes: dict[str, np.ndarray] = {}
        for column in CATEGORIES:
            values = [getattr(tensor, column) or "" for tensor in self.tensors]
            self.choices[column] = sorted(set(values), key=lambda value: natural(value.casefold()))
            code_of = {choice: code for code, choice in enumerate(self.choices[column])}
            self._codes[column] = np.array([code_of[value] for value in values], np.intp)
        self.sizes = self._column(lambda tensor: tensor.nbytes if tensor.stored else None)
        self.owners = np.full(len(self), NO_OWNER)  # the parameter of each optimizer slot
        owners = slot_owners(self.tensors)
        for slot, owner in owners.items():
            if owner in self.row_of and owner not in owners:
                self.owners[self.row_of[slot]] = self.row_of[owner]
        # The columns that say the same in every row, with what they say.
        self.uniform = {
            column: "".join(self.choices[column]) for column in STORAGE[2:-1] if len(self.choices[column]) < 2
        }
        texts = {
            "name": self.names,
            "shape": map(_shape_text, {tensor.shape for tensor in self.tensors}),
            "size": (NOT_STORED if isnan(size) else format_bytes(int(size)) for size in np.unique(self.sizes).tolist()),
            **self.choices,
            **{column: [text] for column, text in zip(VALUES[1:], _WIDE_FIGURES, strict=True)},
        }
        # Of all rows, so that columns stay put while scrolling. Several, since letters differ in width.
        self.longest = {column: [*map(printable, heapq.nlargest(8, each, key=len))] for column, each in texts.items()}
        self._figures = np.full((len(self), len(VALUES) - 1), nan)
        self._absorbed = 0
        self._found: tuple[str, NDArray[np.bool_]] = "", np.ones(len(self), bool)

    def __len__(self) -> int:
        return len(self.tensors)

    def warm_up(self) -> None:
        """Work out what the first search, sort and grouping would wait for. Any thread may call it."""
        _ = self._searchable, self._name_ranks, self._element_counts, self.scopes

    def absorb(self, stats: Mapping[str, Stats]) -> bool:
        """Take in statistics, to which another thread may be adding, and say whether any were new."""
        is_other = stats is not self.stats
        if is_other:
            self.stats, self._absorbed, self._figures[:] = stats, 0, nan
        new = list(stats)[self._absorbed :]
        self._absorbed += len(new)
        if known := {self.row_of[name]: stats[name] for name in new if name in self.row_of}:
            figures = [(s.min, s.max, s.mean, s.std, s.zeros / (s.count or 1), s.nan + s.inf) for s in known.values()]
            self._figures[list(known)] = figures
        return is_other or bool(known)

    @property
    def non_finite(self) -> NDArray[np.bool_]:
        return self._figures[:, -1] > 0

    @cached_property
    def scopes(self) -> Scopes:
        """An optimizer slot is in the scope of its parameter."""
        return Scopes([self.names[row if owner == NO_OWNER else owner] for row, owner in enumerate(self.owners)])

    def having(self, column: str, value: str) -> NDArray[np.bool_]:
        choices = self.choices[column]
        return np.asarray(self._codes[column] == (choices.index(value) if value in choices else -1))

    def named(self, names: Iterable[str]) -> NDArray[np.bool_]:
        mask = np.zeros(len(self), bool)
        mask[[self.row_of[name] for name in names if name in self.row_of]] = True
        return mask

    def found(self, text: str) -> NDArray[np.bool_]:
        """Raises OptionError for a bad pattern."""
        if text != self._found[0]:
            mask = np.zeros(len(self), bool)
            mask[search.matching(self._searchable, text)] = True
            self._found = text, mask
        return self._found[1]

    def keys(self, column: str) -> np.ndarray:
        """Numbers that sort as the column does, with NaN for what is missing."""
        if column == "name":
            return self._name_ranks
        if column in VALUES:
            return self._figures[:, VALUES.index(column) - 1]
        if column in CATEGORIES:
            return np.where(self.having(column, ""), nan, self._codes[column])
        return self.sizes if column == "size" else self._element_counts

    @cached_property
    def common_start(self) -> str:
        """The scopes with which four names in five begin. A name that has to be cut loses these first."""
        names = sorted(map(printable, self.names[:: len(self) // _NAMES_SAMPLED + 1]))
        spare = len(names) // 5
        return max(map(_shared_scopes, names, names[-spare - 1 :]), key=len, default="")

    def cells(self, row: int, columns: tuple[str, ...]) -> list[str]:
        tensor = self.tensors[row]
        if columns != VALUES:
            size = format_bytes(tensor.nbytes or 0) if tensor.stored else NOT_STORED
            categories = (printable(getattr(tensor, column) or "") for column in columns[2:-1])
            return [printable(tensor.name), _shape_text(tensor.shape), *categories, size]
        if stats := self.stats.get(tensor.name):
            moments = map(_figure, (stats.min, stats.max, stats.mean, stats.std))
            return [printable(tensor.name), *moments, _share(stats.zeros, stats.count), f"{stats.nan + stats.inf:,}"]
        return [printable(tensor.name), *["…" if has_stats(tensor) else ""] * (len(VALUES) - 1)]

    def _column(self, value: Callable[[Tensor], int | None]) -> NDArray[np.float64]:
        # A damaged file can declare a size that no float holds.
        return np.array([nan if n is None else min(n, 1e300) for n in map(value, self.tensors)], np.float64)

    @cached_property
    def _searchable(self) -> list[str]:
        return [printable(name).lower() for name in self.names]

    @cached_property
    def _element_counts(self) -> NDArray[np.float64]:
        return self._column(lambda tensor: None if tensor.shape is None else prod(tensor.shape))

    @cached_property
    def _name_ranks(self) -> NDArray[np.intp]:
        keys = [natural(name.casefold()) for name in self.names]
        return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))


def _shared_scopes(one: str, other: str) -> str:
    start = "".join(pair[0] for pair in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
    return start[: max(map(start.rfind, "/._")) + 1]


def _shape_text(shape: tuple[int, ...] | None) -> str:
    return "?" if shape is None else compact(shape)


def _figure(value: float) -> str:
    if value != value:  # no finite value to take it over
        return "none"
    if isinstance(value, int) and abs(value) < 10**7:
        return str(value)
    text = f"{value:.2e}" if 0 < abs(value) < 0.01 else f"{value:.3g}"  # leading zeros would widen the column
    return re.sub(r"(?:\.0+|(?<=\.\d)0)?e\+?(-?)0?", r"e\1", text)


def _share(part: int, whole: int) -> str:
    """Never rounded to none or to all."""
    if part in (0, whole):
        return "100%" if part else "0"
    percent = round(100 * part / whole)
    return "<1%" if percent == 0 else ">99%" if percent == 100 else f"{percent}%"
