"""Optimizer states as we hold them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from ....core.losses import Loss
from ....core.source import Source
from ....wire.pickle.records import Global
from ..ndarray import NDArray
from .optimizer import Optimizer

Key = int | str
Tree = object  # an NDArray, a tuple or list of trees, None, or any other record of the pickle


def leaves(tree: Tree) -> Iterator[object]:
    if isinstance(tree, tuple | list):
        for branch in tree:
            yield from leaves(branch)
    else:
        yield tree


def slots(tree: Tree) -> dict[int, NDArray]:
    """The arrays of a state by position. Whatever else it holds takes a position too."""
    return {position: leaf for position, leaf in enumerate(leaves(tree)) if isinstance(leaf, NDArray)}


def mapped(tree: Tree, change: Callable[[NDArray], object]) -> Tree:
    if isinstance(tree, tuple | list):
        return type(tree)(mapped(branch, change) for branch in tree)
    return change(tree) if isinstance(tree, NDArray) else tree


@dataclass(frozen=True, eq=False)
class States:
    trees: Mapping[Key, Tree]
    optimizer: Optimizer | None = None
    protocol: Literal[2, 3] = 3  # to write it in
    original: Source | None = None  # the file, until something is edited
    foreign: tuple[Global, ...] = ()  # what loading would import, besides what MXNet itself pickles
    losses: tuple[Loss, ...] = ()  # where an edit could not keep the states in step

    @property
    def arrays(self) -> list[NDArray]:
        return [array for tree in self.trees.values() for array in slots(tree).values()]

    def edited(self, trees: Mapping[Key, Tree], optimizer: Optimizer | None) -> "States":
        return replace(self, trees=trees, optimizer=optimizer, original=None)

    def with_arrays(self, change: Callable[[Key, NDArray], NDArray]) -> "States":
        """This very object if `change` returns every array as it is."""
        trees = {key: mapped(tree, partial(change, key)) for key, tree in self.trees.items()}
        result = self.edited(trees, self.optimizer)
        return self if all(old is new for old, new in zip(self.arrays, result.arrays, strict=True)) else result
