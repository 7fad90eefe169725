"""The tree in tensors' names, with repeated siblings gathered into series."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from ...analysis.repeats import MIN_REPEATS, longest_repetition
from ...analysis.scopes import scope_pieces, stem_of, tensor_scope
from ...core import progress
from ...core.bulk import in_bulk
from ...core.tensor import Tensor
from .order import is_alphabetical, usual_place, with_numbers_rising

# A "group" is no scope of the file: it is one repeat of several siblings, or a range of very many.
Kind = Literal["tensor", "scope", "series", "group"]
_NUMBER = re.compile(r"(\d+)")
_Trie = dict[str, "_Trie | Tensor"]


class Branch(NamedTuple):
    """`piece` is what it adds to the names inside it, with the separator; one that we made up has a `title` instead.

    Branches with the same `layout` hold the same names in the same order, whatever their shapes.
    """

    kind: Kind
    piece: str
    children: tuple["Branch", ...] = ()
    size: int = 1  # in tensors
    layout: int = 0
    title: str = ""
    members: tuple["Branch", ...] = ()  # of a series, whose children may be shorter series of them

    @property
    def label(self) -> str:
        return self.title or (self.piece if self.kind == "tensor" else self.piece[:-1])


def build_tree(tensors: Sequence[Tensor]) -> tuple[Branch, list[Tensor]]:
    """The root, and the tensors in the order of its leaves."""
    with in_bulk():
        builder = _Builder(is_alphabetical(tensors))
        return builder.scope("", _trie(tensors)), builder.tensors


def span(branches: Sequence[Branch]) -> str:
    """A title for neighbours, such as `3 … 60`."""
    first, last = branches[0], branches[-1]
    while not first.piece and first.children:
        first = first.children[0]
    while not last.piece and last.children:
        last = last.children[-1]
    return first.label if first is last else f"{first.label} … {last.label}"


def _trie(tensors: Sequence[Tensor]) -> _Trie:
    """The key of a scope ends with its separator, which that of a tensor never does."""
    root: _Trie = {}

    @cache
    def scope(prefix: str) -> _Trie:
        inner = root
        for piece in scope_pieces(prefix):
            child = inner.setdefault(piece, {})
            assert isinstance(child, dict)
            inner = child
        return inner

    for tensor in tensors:
        prefix = tensor_scope(tensor.name)
        scope(prefix)[tensor.name[len(prefix) :]] = tensor
    return root


class _Builder:
    def __init__(self, is_order_lost: bool) -> None:
        self.tensors: list[Tensor] = []
        self._is_order_lost = is_order_lost
        self._layouts: dict[Hashable, int] = {}
        self._ordered = cache(self._order)  # repeated layers have the same names inside

    def scope(self, piece: str, trie: _Trie) -> Branch:
        progress.step("Reading the names")
        children = []
        for key in self._ordered(tuple(trie)):
            if isinstance(inner := trie[key], dict):
                children.append(self.scope(key, inner))
            else:
                self.tensors.append(inner)
                children.append(Branch("tensor", key))
        if len(children) > 1 and all(child.label.isdecimal() for child in children):
            return self._series(piece, "", children)
        return self._branch("scope", piece, "", self._gathered(children, _stem, _stems))

    def _order(self, keys: tuple[str, ...]) -> list[str]:
        if self._is_order_lost:
            return sorted(keys, key=lambda key: usual_place(key.rstrip("._/")))
        return with_numbers_rising(keys)

    def _series(self, piece: str, title: str, members: list[Branch]) -> Branch:
        """Among members of several kinds, such as dense layers and then sparse ones, each run is a series too."""
        children = members
        if len({member.layout for member in members}) > 1:
            children = self._gathered(members, lambda member: str(member.layout), lambda run, _: span(run))
        return self._branch("series", piece, title, children)._replace(members=tuple(members))

    def _gathered(
        self, siblings: list[Branch], likeness: Callable[[Branch], str], title: Callable[[list[Branch], int], str]
    ) -> list[Branch]:
        if len(siblings) < MIN_REPEATS:
            return siblings
        gathered = []
        for start, stop, period in _runs(list(map(likeness, siblings))):
            members = run = siblings[start:stop]
            if period > 1:
                repeats = (run[at : at + period] for at in range(0, len(run), period))
                members = [self._branch("group", "", span(repeat), repeat) for repeat in repeats]
            gathered.append(self._series("", title(run, period), members) if len(run) > 1 else run[0])
        return gathered

    def _branch(self, kind: Kind, piece: str, title: str, children: list[Branch]) -> Branch:
        inside = tuple((_stem(child) if kind == "group" else child.piece, child.layout) for child in children)
        layout = self._layouts.setdefault((kind, inside), len(self._layouts) + 1)
        return Branch(kind, piece, tuple(children), sum(child.size for child in children), layout, title)


def _runs(likenesses: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """The start, stop and period of each repetition, and of each sibling that is in none."""
    start, may_repeat = 0, len(set(likenesses)) < len(likenesses)
    while start < len(likenesses):
        period, length = longest_repetition(likenesses, start) if may_repeat else (1, 1)
        stop = start + length - length % period
        yield start, stop, period
        start = stop


def _stem(branch: Branch) -> str:
    return stem_of(branch.piece)


def _stems(run: list[Branch], period: int) -> str:
    stems = (_shared(run[at].label, run[at - period].label) for at in range(period))
    return " + ".join(filter(None, stems)) or span(run)


def _shared(first: str, last: str) -> str:
    """`conv2d_1` and `conv2d_9` give `conv2d`; `cls_0_conv` and `cls_4_conv` give `cls_*_conv`."""
    ones, others = _NUMBER.split(first), _NUMBER.split(last)
    if len(ones) != len(others):
        return min(first, last, key=len)
    return "".join(one if one == other else "*" for one, other in zip(ones, others, strict=True)).rstrip("*_-")
