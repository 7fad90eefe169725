"""A tensor, or one slice of it, read as a matrix in bounded pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from numpy.typing import NDArray

from ...analysis.layouts import Layout
from ...analysis.values import BLOCK_ELEMENTS, Values, dequantised
from ...core import progress
from ...core.dtypes import numpy_dtype
from ...core.source import MemorySource
from ...core.sparse import Entries, Sparse
from ...core.tensor import Tensor

SAMPLE_ELEMENTS = 1 << 21
LARGEST_COPY = 1 << 25  # elements
SAMPLE_ROWS = 64, 1024  # enough for a picture, and few enough to read one by one


@dataclass(frozen=True)
class Matrix:
    """`height` rows of `width` elements, from the tensor's element `start` on.

    A sample of a dense tensor has the first `columns` of each `row_step`-th row; one of a sparse tensor has its first
    `entries` stored values.
    """

    tensor: Tensor
    height: int
    width: int
    start: int = 0
    row_step: int = 1
    columns: int | None = None
    entries: int | None = None
    channel_axis: int = 0

    @classmethod
    def unfolded(cls, tensor: Tensor, layout: Layout | None = None) -> "Matrix":
        """A row for each output channel or, if `channel_axis` says so, a column. By default they are the first axis."""
        _, shape, dtype = (tensor := dequantised(tensor)).parts()
        groups, before, outputs, after = factors = (layout or Layout.usual(len(shape))).factors(shape)
        if before == 1:
            return cls(tensor, groups * outputs, after)
        if groups == after == 1:
            return cls(tensor, before, outputs, channel_axis=1)
        # The channels lie between other axes, so that only a copy has each in one run.
        values = np.concatenate(list(Values.of(tensor).blocks())).reshape(factors).swapaxes(1, 2)
        shape, data = (groups * outputs, before * after), MemorySource(tensor.name, values.tobytes())
        return cls(Tensor(name=tensor.name, shape=shape, dtype=dtype, data=data), *shape)

    @classmethod
    def slice(cls, tensor: Tensor, index: Sequence[int]) -> "Matrix":
        """The last two axes, at an `index` into the others."""
        shape = tensor.parts()[1]
        return cls(dequantised(tensor), shape[-2], shape[-1], flat_index((*index, 0, 0), shape))

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.tensor.data, Sparse)

    def sample(self) -> "Matrix":
        if self.is_sparse:
            return replace(self, entries=SAMPLE_ELEMENTS) if Values.of(self.tensor).stored > SAMPLE_ELEMENTS else self
        if self.height * self.width <= SAMPLE_ELEMENTS:
            return self
        fewest, most = SAMPLE_ROWS
        step = -(-self.height // min(max(SAMPLE_ELEMENTS // self.width, fewest), most))
        columns = SAMPLE_ELEMENTS // -(-self.height // step)
        return replace(self, row_step=step, columns=columns if columns < self.width else None)

    def pieces(self) -> Iterator[Entries]:
        """Rows, columns and values that broadcast together. Each piece advances the current progress task."""
        data = self.tensor.parts()[0]
        for piece in self._stored_pieces(data) if isinstance(data, Sparse) else self._dense_pieces():
            yield piece
            progress.advance(piece[2].nbytes)

    def _dense_pieces(self) -> Iterator[Entries]:
        source, element, width = self.tensor.dense(), numpy_dtype(self.tensor.parts()[2]), self.columns or self.width
        rows, at_once = range(0, self.height, self.row_step), max(1, BLOCK_ELEMENTS // width)
        for first in range(0, len(rows), at_once):
            some = rows[first : first + at_once]
            for left in range(0, width, BLOCK_ELEMENTS):
                count, origin = min(BLOCK_ELEMENTS, width - left), self.start + left
                if self.row_step == 1 and count == self.width:
                    runs = [(origin + some[0] * self.width, len(some) * count)]
                else:
                    runs = [(origin + row * self.width, count) for row in some]
                values = np.concatenate([source.elements(element, start, start + size) for start, size in runs])
                yield (
                    np.arange(some.start, some.stop, some.step)[:, None],
                    np.arange(left, left + count),
                    values.reshape(-1, count),
                )

    def _stored_pieces(self, data: Sparse) -> Iterator[Entries]:
        _, shape, dtype = self.tensor.parts()
        stored_width, read = prod(shape[1:]), 0
        for rows, columns, values in data.entries(shape, dtype):
            kept = slice(None if self.entries is None else self.entries - read)
            read += len(values)
            rows, columns, values = rows[kept], columns[kept], values[kept]
            if (self.height, self.width) != (shape[0], stored_width):
                places = rows * stored_width + columns - self.start
                inside = (places >= 0) & (places < self.height * self.width)
                (rows, columns), values = np.divmod(places[inside], self.width), values[inside]
            yield rows, columns, values
            if self.entries is not None and read >= self.entries:
                return


def can_unfold(tensor: Tensor, layout: Layout) -> bool:
    """False if it would take a copy of a tensor that is sparse or too large for that."""
    groups, before, _, after = layout.factors(shape := tensor.parts()[1])
    return before == 1 or groups == after == 1 or (tensor.stype == "default" and prod(shape) <= LARGEST_COPY)


def flat_index(index: Sequence[int], shape: Sequence[int]) -> int:
    return sum(place * prod(shape[axis + 1 :]) for axis, place in enumerate(index))


def as_reals(values: np.ndarray) -> NDArray[np.float64]:
    """A new array. A complex number counts as its magnitude."""
    with np.errstate(invalid="ignore", over="ignore"):  # casting a signalling NaN warns
        return np.abs(values.astype(np.complex128)) if values.dtype.kind == "c" else values.astype(np.float64)
