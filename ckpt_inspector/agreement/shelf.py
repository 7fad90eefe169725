"""Values that wait on the disk for their partners, so that memory holds only a few at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import IO, NamedTuple

import numpy as np

from ..core.errors import CheckpointError
from ..core.tensor import Shape
from .measuring import Extent, extent


class Label(NamedTuple):
    position: int
    offset: int
    shape: Shape
    dtype: np.dtype
    size: int
    extent: Extent


class Shelf(Mapping[str, np.ndarray]):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.labels: dict[str, Label] = {}
        self._by_size: defaultdict[int, list[str]] = defaultdict(list)

    def put(self, name: str, array: np.ndarray) -> None:
        offset = self._file.seek(0, 2)
        self.labels[name] = Label(len(self.labels), offset, array.shape, array.dtype, array.size, extent(array))
        self._by_size[array.size].append(name)
        try:
            self._file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
            self._file.flush()
        except OSError as error:
            raise CheckpointError(
                f"the values to compare do not fit into the temporary folder ({error.strerror}). "
                "Use a smaller batch, or set TMPDIR to a disk with more room."
            ) from error

    def resembling(self, array: np.ndarray, tolerance: float) -> list[str]:
        """Those that may agree with it, in any layout. None is read."""
        own = extent(array)
        allowed = tolerance * own.scale
        extents = ((name, self.labels[name].extent) for name in self._by_size.get(array.size, ()))
        return [name for name, (low, high) in extents if abs(low - own.low) <= allowed >= abs(high - own.high)]

    def __getitem__(self, name: str) -> np.ndarray:
        label = self.labels[name]
        self._file.seek(label.offset)
        return np.ndarray(label.shape, label.dtype, self._file.read(label.size * label.dtype.itemsize))

    def __contains__(self, name: object) -> bool:
        return name in self.labels

    def __iter__(self) -> Iterator[str]:
        return iter(self.labels)

    def __len__(self) -> int:
        return len(self.labels)
