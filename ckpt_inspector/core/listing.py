"""Very many tensors, as columns. Making their objects costs more than reading them, and the table needs none."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar, overload

from .bulk import in_bulk
from .tensor import Role, Shape, Tensor

T_co = TypeVar("T_co", bound=Tensor, covariant=True)


class Columns(NamedTuple):
    """Of dense tensors that are in no collection. Each has the name of the `Tensor` attribute that it lists."""

    name: Sequence[str]
    shape: Sequence[Shape | None]
    dtype: Sequence[str | None]
    role: Sequence[Role]
    nbytes: Sequence[int | None]


class Listing(Sequence[T_co], Generic[T_co]):
    """`make` gives the tensors that `columns` describe, when they are first asked for. It must not fail."""

    def __init__(self, columns: Columns, make: Callable[[], Iterable[T_co]]) -> None:
        self.columns = columns
        self._make = make

    @cached_property
    def _tensors(self) -> tuple[T_co, ...]:
        with in_bulk():
            return tuple(self._make())

    def __len__(self) -> int:
        return len(self.columns.name)

    def __iter__(self) -> Iterator[T_co]:
        return iter(self._tensors)

    @overload
    def __getitem__(self, index: int) -> T_co: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[T_co]: ...

    def __getitem__(self, index: int | slice) -> T_co | Sequence[T_co]:
        return self._tensors[index]


def names_of(tensors: Sequence[Tensor]) -> Sequence[str]:
    return tensors.columns.name if isinstance(tensors, Listing) else [tensor.name for tensor in tensors]
