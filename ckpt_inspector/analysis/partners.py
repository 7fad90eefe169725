"""Pairs the tensors of two checkpoints by their values, in near-linear time.

A digest that ignores the elements' order finds those with the same values. The rest are tried against the few whose
statistics are nearest. Either only proposes a pair: its status comes from comparing every element.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np

from ..core import progress
from ..core.bulk import in_bulk
from ..core.dtypes import is_float, itemsize, numpy_dtype
from ..core.errors import UnreadableError
from ..core.parallel import in_parallel
from ..core.tensor import Tensor
from ..core.text import natural
from .arrangements import Arrangement, Numbers, exact_arrangement, nearest_arrangement, reals
from .comparison import LETTERS, Difference, Sides, compare
from .gaps import EXACT, Tolerance
from .stats import has_stats

T = TypeVar("T")

_KEPT_ELEMENTS = 1 << 16  # of one tensor
_KEPT_BYTES = 64 << 20  # of one side
_MOST_TRIED = 4
_NEIGHBOURS = 256  # on either side, in the order of the mean
_LEAST_REORDERED_SIZE = 8
_MIXER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


class Partner(NamedTuple):
    """`arrangement` is None where no transpose explains the order of the values."""

    name: str
    arrangement: Arrangement | None
    is_exact: bool = False  # every element was seen to be equal
    alike: int = 1  # how many had the same values to choose from


@in_bulk()
def compare_by_value(
    a: Mapping[str, Tensor], b: Mapping[str, Tensor], sides: Sides = LETTERS, tolerance: Tolerance = EXACT
) -> tuple[list[Difference], dict[str, Partner]]:
    """The rows, and the partners by their names in `a`. What finds no partner by value is paired by name."""
    with np.errstate(all="ignore"):
        partners = _Pairing(a, b).run()
    taken = {partner.name for partner in partners.values()}
    ours = {name: tensor for name, tensor in a.items() if name not in partners}
    theirs = {name: tensor for name, tensor in b.items() if name not in taken}
    rest = [
        row._replace(other=row.name) if row.name in ours and row.name in theirs else row
        for row in compare(ours, theirs, sides, tolerance)
    ]
    unsure = {name: partner for name, partner in partners.items() if not partner.is_exact}
    arranged = {name: (each.arrangement or Arrangement()).of_tensor(a[name]) for name, each in unsure.items()}
    others = {name: b[each.name] for name, each in unsure.items()}
    measured = {row.name: row for row in compare(arranged, others, sides, tolerance, casts=True)}
    rows = []
    for name, partner in partners.items():
        found = measured[name][1:5] if name in measured else ("same", 0.0, "", 0.0)
        rows.append(Difference(name, *found, partner.name, _how(name, partner, a[name], b[partner.name])))
    place = {name: at for at, name in enumerate(a)}
    return sorted(rows + rest, key=lambda row: place.get(row.name, len(place))), partners


def _how(name: str, partner: Partner, a: Tensor, b: Tensor) -> str:
    words = [] if name == partner.name else ["renamed"]
    words += ["reordered"] if partner.arrangement is None else partner.arrangement.words()
    if a.dtype != b.dtype:
        words.append(f"cast to {b.dtype}")
    if partner.alike > 1 and name != partner.name:
        words.append(f"one of {partner.alike:,} alike")
    return ", ".join(words)


class _Pairing:
    def __init__(self, a: Mapping[str, Tensor], b: Mapping[str, Tensor]) -> None:
        self._free = _numbers(a), _numbers(b)
        self._partners: dict[str, Partner] = {}
        self._scopes: dict[str, str] = {}  # of the pairs that left no choice

    def run(self) -> dict[str, Partner]:
        types = {each.type for side in self._free for each in side.values()}
        groups = []
        for dtype in sorted(types, key=lambda name: (-itemsize(name), name)):
            found = self._with_equal_values(dtype)
            for ours, theirs in sorted(found, key=lambda group: len(group[0]) + len(group[1])):
                self._pair_equal(ours, theirs)
            groups += found
        self._pair_near()
        for group in groups:
            if len(group[0]) == len(group[1]) == 1:
                (a,), (b,) = group
                if a.name in self._free[0] and b.name in self._free[1] and a.size >= _LEAST_REORDERED_SIZE:
                    self._take(a, Partner(b.name, None))
        return self._partners

    def _take(self, a: Numbers, partner: Partner) -> None:
        self._partners[a.name] = partner
        del self._free[0][a.name], self._free[1][partner.name]

    def _with_equal_values(self, dtype: str) -> list[tuple[list[Numbers], list[Numbers]]]:
        """The groups that have the same elements as `dtype`, which one of a pair has and the other can be cast to."""
        width, floats = itemsize(dtype), is_float(dtype)
        castable = [
            [x for x in side.values() if x.type == dtype or (x.dtype.itemsize >= width and is_float(x.type) == floats)]
            for side in self._free
        ]
        groups = defaultdict[object, tuple[list[Numbers], list[Numbers]]](lambda: ([], []))
        for side, (ours, theirs) in enumerate((castable, castable[::-1])):
            sizes, own_sizes = {x.size for x in theirs}, {x.size for x in theirs if x.type == dtype}
            chosen = [x for x in ours if x.size in (sizes if x.type == dtype else own_sizes)]
            for each, digest in _read(partial(_digest, dtype=numpy_dtype(dtype)), chosen):
                groups[each.size, digest][side].append(each)
        return [group for group in groups.values() if all(group)]

    def _pair_equal(self, ours: list[Numbers], theirs: list[Numbers]) -> None:
        """Among equals, such as biases of zeros, the name decides, then the layer's other tensors, then the order."""
        if len(ours) == len(theirs) == 1:
            if partner := _best(ours[0], theirs):
                self._take(ours[0], partner)
                self._scopes[_scope(ours[0].name)] = _scope(partner.name)
            return
        alike = max(len(ours), len(theirs))
        ours, theirs = (sorted(side, key=lambda x: natural(x.name)) for side in (ours, theirs))
        clues: list[tuple[Callable[[Numbers], object], Callable[[Numbers], object]]] = [
            (lambda a: a.name, lambda b: b.name),
            (lambda a: self._scopes.get(_scope(a.name)), lambda b: _scope(b.name)),
            (lambda a: a.shape, lambda b: b.shape),
            (lambda a: a.size, lambda b: b.size),
        ]
        for of_a, of_b in clues:
            waiting = defaultdict[object, list[Numbers]](list)
            for b in reversed(theirs):  # so that the first is cheap to remove
                if b.name in self._free[1]:
                    waiting[of_b(b)].append(b)
            for a in ours:
                queue = waiting[of_a(a)]
                if a.name in self._free[0] and (partner := _best(a, tried := queue[: -_MOST_TRIED - 1 : -1])):
                    del queue[-1 - [b.name for b in tried].index(partner.name)]
                    self._take(a, partner._replace(alike=alike))

    def _pair_near(self) -> None:
        shared = set.intersection(*({x.size for x in side.values()} for side in self._free)) - {0}
        ours, theirs = (_read(_sketch, [x for x in side.values() if x.size in shared]) for side in self._free)
        by_size = defaultdict[int, list[tuple[Numbers, tuple[float, ...]]]](list)
        for b, sketch in sorted(theirs, key=lambda pair: pair[1]):
            by_size[b.size].append((b, sketch))
        tables = {size: np.array([sketch for _, sketch in group], order="F") for size, group in by_size.items()}
        with progress.task("Pairing", len(ours)):
            for a, _ in ours:
                if (b_too := self._free[1].get(a.name)) and b_too.size == a.size and (partner := _best(a, [b_too])):
                    self._take(a, partner)
            for a, sketch in ours:
                progress.advance(1)
                if a.name in self._free[0] and a.size in tables:
                    near = ((by_size[a.size][at][0], bound) for at, bound in _nearest(tables[a.size], sketch))
                    self._take_nearest(a, islice((x for x in near if x[0].name in self._free[1]), _MOST_TRIED))

    def _take_nearest(self, a: Numbers, candidates: Iterable[tuple[Numbers, float]]) -> None:
        """Each comes with the least distance that it can have, so most need not be read."""
        best, least = None, math.inf
        for b, bound in candidates:
            with suppress(UnreadableError):
                if bound < least and (near := nearest_arrangement(a, b)) and near[0] < least:
                    best, least = Partner(b.name, near[1]), near[0]
        if best:
            self._take(a, best)


def _numbers(tensors: Mapping[str, Tensor]) -> dict[str, Numbers]:
    found, room = {}, _KEPT_BYTES
    for name, tensor in tensors.items():
        if has_stats(tensor):
            found[name] = each = Numbers(name, tensor, is_kept=False)
            if each.size <= _KEPT_ELEMENTS and room > 0:
                each.is_kept, room = True, room - each.size * each.dtype.itemsize
    return found


def _read(work: Callable[[Numbers], T], tensors: Sequence[Numbers]) -> list[tuple[Numbers, T]]:
    """Without those that cannot be read."""

    def attempt(each: Numbers) -> list[tuple[Numbers, T]]:
        try:
            if each.is_kept:
                return [(each, work(each))]
            with np.errstate(all="ignore"):  # each thread has its own
                return [(each, work(each))]
        except UnreadableError:
            return []
        finally:
            progress.advance(each.size)

    with progress.task("Reading the values", sum(each.size for each in tensors)):
        return list(chain.from_iterable(in_parallel(attempt, tensors, lambda each: 0 if each.is_kept else each.size)))


def _digest(numbers: Numbers, dtype: np.dtype) -> int:
    """A sum of the elements' scrambled bits, so that their order does not count."""
    total = 0
    for block in numbers.blocks():
        same_kind = block.real if block.dtype.kind == "c" != dtype.kind else block
        words = same_kind.astype(dtype, copy=False).view(f"u{min(dtype.itemsize, 8)}").astype(np.uint64)
        words *= _MIXER
        total += int(words.dot(words >> _HALF))
    return total % 2**64


def _sketch(numbers: Numbers) -> tuple[float, ...]:
    """Mean, root mean square, mean magnitude and extremes: all move little if the values do, in whatever order."""
    total, squares, magnitude, low, high = 0.0, 0.0, 0.0, math.inf, -math.inf
    for x in map(reals, numbers.blocks()):
        total, squares, magnitude = total + float(x.sum()), squares + float(x.dot(x)), magnitude + float(abs(x).sum())
        low, high = min(low, float(x.min())), max(high, float(x.max()))
    return total / numbers.size, math.sqrt(squares / numbers.size), magnitude / numbers.size, low, high


def _nearest(table: np.ndarray, sketch: tuple[float, ...]) -> Iterator[tuple[int, float]]:
    """Rows of a table of sketches in order, the nearest first, with a lower bound of the distance. None is far off."""
    start = max(0, int(np.searchsorted(table[:, 0], sketch[0])) - _NEIGHBOURS)
    gaps = np.abs(table[start : start + 2 * _NEIGHBOURS] - sketch)
    bounds = gaps[:, :3].max(axis=1)
    for at in gaps.sum(axis=1).argsort()[: 8 * _MOST_TRIED]:
        if bounds[at] <= sketch[1] / 2:
            yield start + at, bounds[at]


def _best(a: Numbers, candidates: Iterable[Numbers]) -> Partner | None:
    best, least = None, math.inf
    for b in candidates:
        with suppress(UnreadableError):
            if a.is_kept and b.is_kept and (exact := exact_arrangement(a, b)) is not None:
                return Partner(b.name, exact, is_exact=True)
            if (near := nearest_arrangement(a, b)) and near[0] < least:
                best, least = Partner(b.name, near[1]), near[0]
        if not least:
            break
    return best


def _scope(name: str) -> str:
    cut = max(name.rfind("."), name.rfind("/"))
    return name[: cut if cut > 0 else max(name.rfind("_"), 0)]
