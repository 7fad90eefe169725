"""Small parts of a tensor, read as they are."""

import itertools
from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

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


def filters(tensor: Tensor, output_axis: int, first_output: int, input: int, count: int) -> NDArray[np.float64]:
    """One input channel of `count` filters, from a weight laid out as OIHW or, with `output_axis` -1, as HWIO."""
    shape = tensor.parts()[1]
    if output_axis == 0:
        return as_reals(window(tensor, (first_output, input, 0, 0), (count, 1, *shape[2:]))[:, 0])
    return as_reals(window(tensor, (0, 0, input, first_output), (*shape[:2], 1, count))[:, :, 0].transpose(2, 0, 1))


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
