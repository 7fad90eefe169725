"""A tensor's numbers in bounded blocks, widened to a type that NumPy can compute with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

import numpy as np
from numpy.typing import NDArray

from ..core import progress
from ..core.casting import as_type
from ..core.computed import joined
from ..core.dtypes import is_float, is_numeric, itemsize, numpy_dtype
from ..core.errors import CheckpointError
from ..core.parallel import spans
from ..core.source import Source
from ..core.sparse import Sparse
from ..core.tensor import Encoded, Quantised, Tensor

BLOCK_ELEMENTS = 1 << 19
SAMPLE_RUNS = 64
SAMPLE_RUN_ELEMENTS = 1 << 14


def dequantised(tensor: Tensor) -> Tensor:
    """A quantised tensor as the floats that it stands for, and any other as it is."""
    if isinstance(tensor.data, Quantised):
        return Tensor(name=tensor.name, shape=tensor.shape, dtype="float32", data=tensor.data.floats)
    return tensor


@dataclass(frozen=True)
class Values:
    """The elements that a tensor stores, and the number of zeros that sparse storage leaves out."""

    name: str
    source: Source
    dtype: str
    implicit_zeros: int

    @classmethod
    def of(cls, tensor: Tensor) -> "Values":
        data, shape, dtype = dequantised(tensor).parts()
        source = data.values if isinstance(data, Sparse) else data
        if isinstance(data, Encoded) or not is_numeric(dtype):
            raise CheckpointError(f"{source.name}: {tensor.name!r} has dtype {dtype}, which is not read as numbers.")
        return cls(tensor.name, source, dtype, max(0, prod(shape) - source.size // itemsize(dtype)))

    @property
    def stored(self) -> int:
        return self.source.size // itemsize(self.dtype)

    def sample(self) -> "Values":
        """Evenly spaced runs, the first and last included, with their share of the implicit zeros."""
        kept, width = SAMPLE_RUNS * SAMPLE_RUN_ELEMENTS, itemsize(self.dtype)
        if self.stored <= kept:
            return self
        starts = ((self.stored - SAMPLE_RUN_ELEMENTS) * run // (SAMPLE_RUNS - 1) for run in range(SAMPLE_RUNS))
        runs = [self.source.slice(start * width, SAMPLE_RUN_ELEMENTS * width) for start in starts]
        zeros = self.implicit_zeros * kept // self.stored
        return replace(self, source=joined(self.source.name, runs), implicit_zeros=zeros)

    def parts(self) -> list["Values"]:
        """The stored elements in runs that threads can read side by side."""
        width = itemsize(self.dtype)
        return [
            Values(self.name, self.source.slice(start * width, (stop - start) * width), self.dtype, 0)
            for start, stop in spans(self.stored, width, self.source)
        ]

    def blocks(self) -> Iterator[np.ndarray]:
        """The stored elements in their own type. Each block advances the current progress task."""
        for start in range(0, self.stored, BLOCK_ELEMENTS):
            block = self.source.elements(numpy_dtype(self.dtype), start, min(start + BLOCK_ELEMENTS, self.stored))
            yield block
            progress.advance(block.nbytes)

    def reals(self) -> Iterator[np.ndarray]:
        """The blocks as float32, float64 or 64-bit integers. A complex number counts as its magnitude."""
        for block in self.blocks():
            with np.errstate(invalid="ignore", over="ignore"):  # casting a signalling NaN warns
                if self.dtype.startswith("complex"):
                    wide = np.abs(block.astype(np.complex128))
                elif is_float(self.dtype):
                    wide = block if self.dtype == "float64" else as_type(block, np.float32)
                else:
                    wide = block if self.dtype == "uint64" else block.astype(np.int64, copy=False)
            yield wide


def distances(block: np.ndarray, origin: float) -> NDArray[np.float64]:
    """`block - origin`. Integers are subtracted before they are rounded, so that large neighbours stay apart."""
    if not origin:
        return block.astype(np.float64, copy=False)
    if block.dtype.kind == "f":
        return np.subtract(block, origin, dtype=np.float64)  # type: ignore[no-any-return]
    return (block - block.dtype.type(origin)).astype(np.float64)  # type: ignore[no-any-return]
