"""A matrix reduced to a grid of cells: the numbers behind heat maps, sparsity patterns and channel norms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .matrix import Matrix, as_reals


@dataclass(frozen=True)
class Grid:
    """Each `cell` is so many rows and columns of a matrix of `shape`. Counts are of the values that were read."""

    shape: tuple[int, int]
    cell: tuple[int, int]
    peak: NDArray[np.float64]  # the finite value of the largest magnitude
    squares: NDArray[np.float64]  # the sum over the finite values, each divided by `scale` so that it cannot overflow
    scale: float
    seen: NDArray[np.float64]  # the zeros that sparse storage leaves out included
    nonzero: NDArray[np.int64]
    nan: NDArray[np.int64]
    inf: NDArray[np.int64]

    @property
    def is_binned(self) -> bool:
        return self.cell != (1, 1)


def grid(matrix: Matrix, most_rows: int, most_columns: int) -> Grid:
    """One pass, in memory that the grid bounds."""
    shape = height, width = matrix.height, matrix.columns or matrix.width
    # A whole number of steps, so that each cell has a row of the sample.
    cell = -(-height // (most_rows * matrix.row_step)) * matrix.row_step, -(-width // most_columns)
    down, across = -(-height // cell[0]), -(-width // cell[1])
    low, high, squares = np.zeros((3, down * across))
    zeros, stored, nan, inf = np.zeros((4, down * across), np.int64)
    scale = 0.0
    for rows, columns, piece in matrix.pieces():
        places, values = (rows // cell[0] * across + columns // cell[1]).ravel(), as_reals(piece).ravel()
        np.add.at(stored, places, 1)
        np.add.at(zeros, places[values == 0], 1)
        if not (finite := np.isfinite(values)).all():
            np.add.at(nan, places[np.isnan(values)], 1)
            np.add.at(inf, places[np.isinf(values)], 1)
            places, values = places[finite], values[finite]
        np.minimum.at(low, places, values)
        np.maximum.at(high, places, values)
        if (largest := max(high.max(), -low.min())) > scale:
            squares *= (scale / largest) ** 2
            scale = float(largest)
        np.add.at(squares, places, np.square(values / (scale or 1)))

    size = down, across
    areas = np.outer(_spans(height, cell[0]), _spans(width, cell[1]))
    seen = areas if matrix.is_sparse else stored.reshape(size).astype(np.float64)
    peak = np.where(high >= -low, high, low)
    counts = (each.reshape(size) for each in (stored - zeros, nan, inf))
    return Grid(shape, cell, peak.reshape(size), squares.reshape(size), scale, seen, *counts)


@dataclass(frozen=True)
class Norms:
    """L2 norms over the finite values, as multiples of `scale`. Each is the root mean square of a `group`."""

    channels: int
    group: int
    norms: NDArray[np.float64]
    scale: float
    nan: NDArray[np.int64]
    inf: NDArray[np.int64]


def channel_norms(matrix: Matrix, most: int) -> Norms:
    """Those of a sample are estimates for the whole channel."""
    axis = matrix.channel_axis
    cells = grid(matrix, most, 1) if axis == 0 else grid(matrix, 1, most)
    length = matrix.width if axis == 0 else matrix.height
    norms = np.sqrt(cells.squares / cells.seen * length).ravel()
    return Norms(cells.shape[axis], cells.cell[axis], norms, cells.scale, cells.nan.ravel(), cells.inf.ravel())


def _spans(size: int, cell: int) -> list[float]:
    return [float(min(cell, size - start)) for start in range(0, size, cell)]
