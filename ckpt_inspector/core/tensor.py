"""A tensor is a cheap description plus lazy bytes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Literal, NamedTuple, NoReturn, cast

import numpy as np

from .dtypes import itemsize, numpy_dtype
from .errors import CheckpointError, UnreadableError
from .source import Slice, Source
from .sparse import Sparse

Shape = tuple[int, ...]
PartialShape = tuple[int | None, ...]
Role = Literal["weight", "statistic", "optimizer", "constant"]

_STATISTICS = (
    *("moving_mean", "moving_var", "moving_variance", "moving_inv_var"),
    *("running_mean", "running_var", "num_batches_tracked"),
)


class Encoded(Slice):
    """The stored bytes of elements that have no fixed width, such as strings. `decode()` gives them as a flat array."""

    __slots__ = ("decode",)

    def __init__(self, stored: Source, decode: Callable[[], np.ndarray]) -> None:
        super().__init__(stored, 0, stored.size)
        self.decode = decode


class Quantised(Encoded):
    """Blocks of a quantised type. `floats` are the float32 elements that they stand for."""

    __slots__ = ("floats",)

    def __init__(self, stored: Source, floats: Source) -> None:
        super().__init__(stored, lambda: floats.elements("<f4"))
        self.floats = floats


def opaque(stored: Source, dtype: str) -> Encoded:
    """Bytes that only their framework understands."""

    def refuse() -> NoReturn:
        raise UnreadableError(stored.name, f"values of the type {dtype} are copied, but not decoded.")

    return Encoded(stored, refuse)


def role_by_name(name: str) -> Role:
    return "statistic" if name.removesuffix(":0").endswith(_STATISTICS) else "weight"


def roles_by_name(names: Sequence[str]) -> list[Role]:
    """Most large models have no statistics, which one search of all names shows."""
    text = "".join(names)
    if any(ending in text for ending in _STATISTICS):
        return list(map(role_by_name, names))
    return ["weight"] * len(names)


def known_shape(shape: PartialShape | None) -> Shape | None:
    """The shape, if all of it is known."""
    return None if shape is None or None in shape else cast(Shape, shape)


class Slot(NamedTuple):
    """Where optimizer state belongs: under the file's own key `parameter`, at `position` in that parameter's state."""

    parameter: int | str
    position: int
    parameter_name: str | None  # its row, if a file tells
    is_inferred: bool = False  # that row rests on an assumed order of the parameters


@dataclass(frozen=True, slots=True, kw_only=True)
class Tensor:
    """One row of the table. A format subclasses it to keep what its writer needs.

    `data` is the C-order little-endian elements, or sparse parts, or `Encoded`, or None when the values cannot be
    read whole. Only `array`, and reading what `dense` returns, cost I/O.
    """

    name: str
    shape: Shape | None
    dtype: str | None
    data: Source | Sparse | None = None
    collection: str | None = None
    role: Role = "weight"
    slot: Slot | None = None

    @property
    def stored(self) -> bool:
        return self.data is not None

    @property
    def stype(self) -> str:
        return self.data.stype if isinstance(self.data, Sparse) else "default"

    @property
    def size(self) -> int | None:
        """The number of elements, the zeros of a sparse tensor included."""
        return None if self.shape is None else prod(self.shape)

    @property
    def nbytes(self) -> int | None:
        """What the values take as they are stored, indices included."""
        if self.data is None:
            return None
        return self.data.nbytes if isinstance(self.data, Sparse) else self.data.size

    @property
    def dense_nbytes(self) -> int:
        data, shape, dtype = self.parts()
        return prod(shape) * itemsize(dtype) if isinstance(data, Sparse) else data.size

    @property
    def footprint(self) -> Hashable:
        """Equal for tied tensors that have the same elements, in whatever order."""
        return id(self.data)

    def details(self) -> dict[str, str]:
        """Facts for people about how this tensor is stored, beyond the table's columns."""
        return {}

    def parts(self) -> tuple[Source | Sparse, Shape, str]:
        """Data, shape and dtype of a stored tensor."""
        if self.data is None or self.shape is None or self.dtype is None:
            raise CheckpointError(f"the values of {self.name!r} are not in the checkpoint; diagnose() says why.")
        return self.data, self.shape, self.dtype

    def dense(self) -> Source:
        data, shape, dtype = self.parts()
        return data.densified(shape, dtype) if isinstance(data, Sparse) else data

    def array(self) -> np.ndarray:
        data, shape, dtype = self.parts()
        if isinstance(data, Encoded):
            return data.decode().reshape(shape)
        return self.dense().elements(numpy_dtype(dtype)).reshape(shape)
