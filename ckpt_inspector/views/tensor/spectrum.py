"""Singular values of a matrix, or of as much of it as can be decomposed in about a second."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .matrix import SAMPLE_ELEMENTS, Matrix

MOST_VALUES = 1024


@dataclass(frozen=True)
class Spectrum:
    """Those of a block of `shape`, largest first and as multiples of `scale`. NaN and infinity count as 0.

    If the block `is_cut` from the matrix, each is a lower bound of the matrix's own.
    """

    values: NDArray[np.float64]
    scale: float
    shape: tuple[int, int]
    is_cut: bool
    nan: int
    inf: int


def spectrum(matrix: Matrix) -> Spectrum:
    from scipy.linalg import svdvals  # slow to import

    block, is_cut = _stored_block(matrix.sample()) if matrix.is_sparse else _leading_block(matrix)
    with np.errstate(invalid="ignore"):
        block = block.astype(np.complex128 if block.dtype.kind == "c" else np.float64)
    nan, unusable = int(np.isnan(block).sum()), ~np.isfinite(block)
    block[unusable] = 0
    scale = float(np.abs(block).max(initial=0)) or 1.0
    values = np.asarray(svdvals(block / scale), np.float64) if block.size else np.zeros(1)
    return Spectrum(values, scale, (block.shape[0], block.shape[1]), is_cut, nan, int(unusable.sum()) - nan)


def _affordable(height: int, width: int) -> tuple[int, int]:
    short = min(height, width, MOST_VALUES)
    long = min(max(height, width), SAMPLE_ELEMENTS // max(short, 1))
    return (short, long) if height <= width else (long, short)


def _leading_block(matrix: Matrix) -> tuple[np.ndarray, bool]:
    height, width = _affordable(matrix.height, matrix.width)
    pieces = replace(matrix, height=height, columns=width).pieces()
    block = np.concatenate([values.ravel() for _, _, values in pieces]).reshape(height, width)
    return block, block.shape != (matrix.height, matrix.width)


def _stored_block(matrix: Matrix) -> tuple[np.ndarray, bool]:
    """Without the empty rows and columns, which add only zeros to the singular values."""
    if not (pieces := list(matrix.pieces())):
        return np.zeros((0, 0)), False
    rows, columns, values = (np.concatenate(part) for part in zip(*pieces, strict=True))
    rows, columns = (np.unique(part, return_inverse=True)[1] for part in (rows, columns))
    height, width = _affordable(int(rows.max()) + 1, int(columns.max()) + 1)
    kept = (rows < height) & (columns < width)
    block = np.zeros((height, width), values.dtype)
    block[rows[kept], columns[kept]] = values[kept]
    return block, matrix.entries is not None or not kept.all()
