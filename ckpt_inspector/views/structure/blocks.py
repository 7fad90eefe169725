"""The blocks of the picture. In a folded series, one block stands for the same part of every member."""

import os
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from ...analysis.repeats import MAX_REPEATS_SHOWN, MAX_SIBLINGS_SHOWN, RANGE_LENGTH
from ...analysis.scopes import stem_of
from ...core.tensor import Tensor
from .tree import Branch, build_tree, span

Positions = NDArray[np.intp]


class Structure:
    """The tensors in the model's order. Each array has an entry for each of them."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        tree, self.tensors = build_tree(tensors)
        self.positions = {tensor.name: at for at, tensor in enumerate(self.tensors)}
        self.nbytes = np.array([tensor.nbytes or 0 for tensor in self.tensors], np.float64)
        self.is_stored = np.array([tensor.stored for tensor in self.tensors], bool)
        self.is_optimizer = np.array([tensor.role == "optimizer" for tensor in self.tensors], bool)
        self.shapes = _numbered([tensor.shape for tensor in self.tensors])
        self.dtypes = _numbered([tensor.dtype for tensor in self.tensors])
        self.root = Block(self, tree, np.zeros(1, np.intp), key="", prefix="")


class Block:
    """A branch, once for each of the positions `starts`. A chain of only children is one block.

    `key` is its way from the root. `path` is the start of its tensors' names, with `*` for a series' members.
    """

    def __init__(
        self, structure: Structure, branch: Branch, starts: Positions, key: str, prefix: str, is_each: bool = False
    ) -> None:
        self.structure, self.starts, self.key = structure, starts, key
        pieces = [_any_number(branch) if is_each else branch.piece]
        while len(branch.children) == 1 and branch.kind == "scope" and (key or not branch.children[0].piece):
            branch = branch.children[0]
            pieces.append(branch.piece)
        self.branch, self._prefix = branch, prefix + "".join(pieces)
        self.members = branch.members
        own = "".join(pieces) + branch.title
        self.label = own if branch.title or branch.kind == "tensor" else own[:-1]
        self.path = prefix + self.label
        self.rows: Positions = (starts[:, None] + np.arange(branch.size)).ravel()
        self.nbytes = int(structure.nbytes[self.rows].sum())

    @property
    def names(self) -> list[str]:
        return [self.structure.tensors[at].name for at in self.rows.tolist()]

    @cached_property
    def can_merge(self) -> bool:
        """Whether it is a series whose members hold the same names."""
        return len({member.layout for member in self.members}) == 1

    @cached_property
    def is_even(self) -> bool:
        """Whether the members of a series are equal in their shapes and types."""
        if len({member.size for member in self.members}) != 1:
            return False
        by_member = self.rows.reshape(len(self.starts), len(self.members), -1)
        shapes, dtypes = self.structure.shapes[by_member], self.structure.dtypes[by_member]
        return bool((shapes == shapes[:, :1]).all() and (dtypes == dtypes[:, :1]).all())

    @cached_property
    def member_bytes(self) -> list[float]:
        firsts = [0, *accumulate(member.size for member in self.members[:-1])]
        by_copy = self.structure.nbytes[self.rows].reshape(len(self.starts), -1)
        return [float(size) for size in np.add.reduceat(by_copy.sum(axis=0), firsts)]

    @cached_property
    def parts(self) -> list["Block"]:
        """What it holds, one by one, or in ranges if there are very many."""
        children, length = self.branch.children, 1
        most = MAX_REPEATS_SHOWN if self.branch.kind == "series" else MAX_SIBLINGS_SHOWN
        while len(children) > most * length:
            length *= RANGE_LENGTH
        if length > 1:
            children = tuple(_range(children[at : at + length]) for at in range(0, len(children), length))
        return self._blocks(children, self.starts, f"{self.key}/", self._prefix)

    @cached_property
    def merged_parts(self) -> list["Block"]:
        """What each member of a series holds. Empty if its members are bare tensors, or hold different names."""
        if not self.can_merge or (member := self.members[0]).kind == "tensor":
            return []
        starts = (self.starts[:, None] + member.size * np.arange(len(self.members))).ravel()
        key = f"{self.key}/*"
        if member.kind == "group":
            return self._blocks(member.children, starts, key, self._prefix, is_each=True)
        if member.kind == "series" or len(member.children) > MAX_SIBLINGS_SHOWN:
            return self._blocks([member], starts, key, self._prefix, is_each=True)
        # A run within a longer series does not stand for every number.
        is_run = not self.branch.piece and self.branch.title == span(self.members)
        each = f"[{self.branch.title}]{member.piece[-1]}" if is_run else _any_number(member)
        return self._blocks(member.children, starts, key, self._prefix + each)

    def _blocks(
        self, branches: Sequence[Branch], starts: Positions, key: str, prefix: str, is_each: bool = False
    ) -> list["Block"]:
        offsets = accumulate((branch.size for branch in branches), initial=0)
        return [
            Block(self.structure, branch, starts + offset, f"{key}{number}", prefix, is_each)
            for number, (branch, offset) in enumerate(zip(branches, offsets, strict=False))
        ]


def _range(branches: Sequence[Branch]) -> Branch:
    if len(branches) == 1:
        return branches[0]
    return Branch("group", "", tuple(branches), sum(branch.size for branch in branches), title=span(branches))


def _any_number(branch: Branch) -> str:
    """`layer3.` gives `layer*.`."""
    stem = stem_of(branch.piece)
    shared = os.path.commonprefix([stem, branch.piece])  # noqa: RUF071
    return f"{shared}*{stem[len(shared) :]}" if branch.piece else ""


def _numbered(values: Sequence[object]) -> Positions:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.intp)
