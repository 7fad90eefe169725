"""Small parts of a tensor, read as they are."""

import itertools
from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from ...analysis.layouts import Layout
from ...analysis.values import dequantised
from ...core.dtypes import numpy_dtype
from ...core.tensor import Encoded, Tensor
from .matrix import Matrix, as_reals, flat_index


def window(tensor: Tensor, corner: Sequence[int], extent: Sequence[int]) -> np.ndarray:
    """Up to `extent` elements along each axis from `corner` on. Only strings are read beyond that."""
    tensor = dequantised(tensor)
    data, shape, dtype = tensor.parts()
    spans = [range(size)[start : start + count] for size, start, count in zip(shape, corner, extent, strict=True)]
    if isinstance(data, Encoded) or not shape:
        return np.asarray(tensor.array()[tuple(slice(span.start, span.stop) for span in spans)])
    # The whole axes at the end lie in one run with the last axis that is cut.
    cut = max((axis for axis, span in enumerate(spans) if len(span) < shape[axis]), default=0)
    source, length = tensor.dense(), prod(map(len, spans[cut:]))
    starts = (flat_index((*index, spans[cut].start), shape) for index in itertools.product(*spans[:cut]))
    runs = [source.elements(numpy_dtype(dtype), start, start + length) for start in starts]
    return np.concatenate(runs).reshape([len(span) for span in spans])


def filters(tensor: Tensor, layout: Layout, first_output: int, input: int, count: int) -> NDArray[np.float64]:
    """The kernels of `count` output channels, at one input channel of each one's group."""
    shape = tensor.parts()[1]
    per_group, (axis, *inner) = layout.factors(shape)[2], layout.outputs
    step, stop = prod(shape[each] for each in inner), min(first_output + count, layout.channels(shape))
    tiles = []
    for group in range(first_output // per_group, (stop - 1) // per_group + 1):
        low, high = max(first_output - group * per_group, 0), min(stop - group * per_group, per_group)
        corner, extent = [0] * len(shape), list(shape)
        corner[axis], extent[axis] = low // step, -(-high // step) - low // step
        if layout.inputs is not None:
            corner[layout.inputs], extent[layout.inputs] = group * (shape[layout.inputs] // layout.groups) + input, 1
        values = np.moveaxis(window(tensor, corner, extent), layout.outputs, range(len(layout.outputs)))
        tiles.append(values.reshape(-1, *kernel_of(shape, layout))[low % step :][: high - low])
    return as_reals(np.concatenate(tiles))


def kernel_of(shape: Sequence[int], layout: Layout) -> list[int]:
    return [size for axis, size in enumerate(shape) if axis not in (*layout.outputs, layout.inputs)]


def next_non_finite(tensor: Tensor, after: Sequence[int] | None = None) -> tuple[int, ...] | None:
    """The index of the first NaN or infinity past the index `after`; past the last, that of the first again."""
    shape, matrix = tensor.parts()[1], Matrix.unfolded(tensor)
    passed = -1 if after is None else flat_index(after, shape)
    first = found = None
    for rows, columns, values in matrix.pieces():
        places = (rows * matrix.width + columns)[~np.isfinite(as_reals(values))]
        if first is None and places.size:
            first = int(places[0])
        if (later := places[places > passed]).size:
            found = int(later[0])
            break
    place = first if found is None else found
    return None if place is None else tuple(place // prod(shape[axis + 1 :]) % n for axis, n in enumerate(shape))
