"""Where the nonzero elements of a sparse tensor are."""

from dataclasses import dataclass
from math import prod

import numpy as np
from scipy.sparse import coo_array, csr_array

from ..core import progress
from ..core.sparse import Sparse

MAX_CELLS = 100  # along each axis


@dataclass(frozen=True)
class Pattern:
    """Nonzero elements counted in a grid over a matrix of `shape`. A `cell` of (1, 1) is the exact pattern."""

    counts: "csr_array[np.int64, tuple[int, int]]"
    shape: tuple[int, int]
    cell: tuple[int, int]

    @property
    def binned(self) -> bool:
        return self.cell != (1, 1)


def pattern(data: Sparse, shape: tuple[int, ...], dtype: str) -> Pattern:
    """Axes after the first count as one. Memory is bounded by the grid, however large the tensor."""
    height, width = shape[0], prod(shape[1:])
    cell = max(1, -(-height // MAX_CELLS)), max(1, -(-width // MAX_CELLS))
    grid = -(-height // cell[0]), -(-width // cell[1])
    counts = csr_array(grid, dtype=np.int64)
    for rows, columns, values in data.entries(shape, dtype):
        kept = np.flatnonzero(values.astype(bool))
        places = rows[kept] // cell[0], columns[kept] // cell[1]
        counts = counts + coo_array((np.ones(len(kept), np.int64), places), shape=grid).tocsr()
        progress.advance(values.nbytes)
    return Pattern(counts, (height, width), cell)
