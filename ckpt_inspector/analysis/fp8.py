"""FP8 weights and their scales: which belong together, and the plain values that they stand for."""

from collections.abc import Container
from math import prod

import numpy as np

from ..core.computed import Elementwise
from ..core.contents import Contents
from ..core.dtypes import itemsize, numpy_dtype
from ..core.source import Source
from ..core.tensor import Shape, Tensor

Block = tuple[int, int]  # the rows and columns that share a scale

FP8_TYPES = frozenset({"float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"})


def scale_name(weight: str, names: Container[str]) -> str | None:
    """Whatever its name says, a scale is what the stored values are multiplied by."""
    candidates = [f"{weight}_scale_inv", f"{weight}_scale"]
    if weight.endswith(".weight"):
        candidates += [weight.removesuffix("weight") + last for last in ("scale", "qscale_weight", "scale_weight")]
    return next((name for name in candidates if name in names), None)


def scaled_weights(contents: Contents) -> dict[str, str]:
    """The name of each FP8 tensor that has a scale, and the scale's."""
    weights = (tensor.name for tensor in contents.tensors if tensor.dtype in FP8_TYPES)
    return {name: scale for name in weights if (scale := scale_name(name, contents.by_name))}


def grid_of(shape: Shape, block: Block) -> Shape:
    """The shape of a weight's scales. Blocks cover its last two axes, and those at the edges may be partial."""
    return (*shape[:-2], *(-(-size // side) for size, side in zip(shape[-2:], block, strict=False)))


def plain_block(shape: Shape, scales: Shape) -> Block | None:
    """The block, if there is one scale for the tensor, or for each matrix, row or column of it."""
    rows, columns = _matrix(shape)
    if prod(scales) == 1 or scales in (shape[:-2], (*shape[:-2], 1, 1)):
        return rows, columns
    if scales in (shape[:-1], (*shape[:-1], 1)):
        return 1, columns
    return (rows, 1) if scales == (*shape[:-2], 1, columns) else None


def factors(scale: Tensor, start: int = 0, stop: int | None = None) -> np.ndarray:
    """A run of the scales, as float32. One that is stored as a plain byte is an exponent."""
    stored = scale.dense().elements(numpy_dtype(scale.parts()[2]), start, stop)
    if scale.dtype == "uint8":
        stored = stored.view(numpy_dtype("float8_e8m0fnu"))
    return stored.astype(np.float32)


def dequantised(weight: Tensor, scale: Tensor, block: Block, dtype: str) -> Source:
    """The products, worked out in float32 for the rows that are read."""
    _, shape, stored = weight.parts()
    rows, columns = _matrix(shape)
    down, across = grid_of((rows, columns), block)

    def compute(start: int, stop: int) -> np.ndarray:
        if start >= stop:
            return np.empty(0, numpy_dtype(dtype))
        first, last = start // columns, -(-stop // columns)
        # Looking each byte up is faster than converting it.
        table = np.arange(256, dtype=np.uint8).view(numpy_dtype(stored)).astype(np.float32)
        values: np.ndarray = table[weight.dense().elements(np.uint8, first * columns, last * columns)].reshape(
            -1, columns
        )
        if scale.size == 1:
            multiplier = factors(scale)
        else:
            matrix, row = np.divmod(np.arange(first, last), rows)
            lines = matrix * down + row // min(block[0], rows)
            grid = factors(scale, int(lines[0]) * across, (int(lines[-1]) + 1) * across).reshape(-1, across)
            multiplier = grid[:, np.arange(columns) // min(block[1], columns)][lines - lines[0]]
        with np.errstate(over="ignore", invalid="ignore"):
            values *= multiplier
            return values.reshape(-1)[start - first * columns : stop - first * columns].astype(numpy_dtype(dtype))

    return Elementwise(weight.dense().name, prod(shape), itemsize(dtype), compute)


def _matrix(shape: Shape) -> Block:
    rows, columns = (1, 1, *shape)[-2:]
    return max(rows, 1), max(columns, 1)
