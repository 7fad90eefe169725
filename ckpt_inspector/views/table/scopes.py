"""The tree of scopes in tensors' names: `a/b/c`, `a.b.c` or `stage1_unit2_conv1_weight`."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

import numpy as np

from ...analysis.scopes import scope_pieces, tensor_scope

DEEPEST = 8
NO_SCOPE = -1


class Scopes:
    """A scope holds two tensors or more, and more than any one scope inside it.

    A path is the numbers of the scopes from the top down, padded with at least one `NO_SCOPE`. That of a scope ends
    with itself.
    """

    def __init__(self, names: Sequence[str]) -> None:
        innermost = list(map(tensor_scope, names))
        chain = cache(_chain)
        sizes = Counter[str]()
        for prefix, count in Counter(innermost).items():
            for outer in chain(prefix):
                sizes[outer] += count
        numbers: dict[str, int] = {}
        own_paths: list[list[int]] = []
        paths: dict[str, list[int]] = {}
        for prefix in dict.fromkeys(innermost):
            path = paths[prefix] = []
            # Of prefixes that hold the same tensors, the longest stays.
            for kept in {sizes[outer]: outer for outer in chain(prefix) if sizes[outer] > 1}.values():
                path.append(numbers.setdefault(kept, len(numbers)))
                if len(numbers) > len(own_paths):
                    own_paths.append(list(path))
        every = [*map(paths.__getitem__, innermost), *own_paths]
        width = max(map(len, own_paths), default=0) + 1
        self.prefixes = list(numbers)
        self.numbers = numbers
        # A line for each tensor, and then one for each scope.
        self.paths = np.array([path + [NO_SCOPE] * (width - len(path)) for path in every], np.intp).reshape(-1, width)


def _chain(prefix: str) -> list[str]:
    """`a/b/` gives `a/` and `a/b/`."""
    return [outer for outer in accumulate(scope_pieces(prefix)) if len(outer) > 1][:DEEPEST]
