"""Coordinate storage, whose entries may repeat and come in any order. Reading it holds its entries in memory."""

from functools import cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .computed import Elementwise
from .dtypes import itemsize, numpy_dtype
from .errors import UnreadableError
from .row_index import INDEX
from .source import MemorySource, Source
from .sparse import Coo
from .tensor import Shape


def coo(values: Source, indices: Source, shape: Shape, dims: int, dtype: str) -> Coo:
    """`indices` has a row for each of the first `dims` axes. Repeated entries add up."""
    element = numpy_dtype(dtype)

    @cache
    def merged() -> tuple[NDArray[np.int64], NDArray[Any]]:
        try:
            places = np.ravel_multi_index(tuple(indices.elements(INDEX).reshape(dims, -1)), shape[:dims])
        except ValueError as error:
            raise UnreadableError(
                indices.name, "an index of a sparse tensor lies outside it, so it is damaged."
            ) from error
        given = values.elements(element).reshape(len(places), prod(shape[dims:]))
        unique, first, inverse = np.unique(places, return_index=True, return_inverse=True)
        sums, is_repeat = np.zeros_like(given), np.ones(len(places), bool)
        sums[: len(unique)], is_repeat[first] = given[first], False
        np.add.at(sums, inverse[is_repeat], given[is_repeat])
        return unique.astype(INDEX), sums.ravel()

    sums = Elementwise(
        values.name, values.size // itemsize(dtype), element.itemsize, lambda start, stop: merged()[1][start:stop]
    )
    return Coo(sums, lambda: MemorySource(indices.name, merged()[0].tobytes()), dims, indices.size)
