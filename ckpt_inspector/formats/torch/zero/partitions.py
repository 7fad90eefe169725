"""A tensor as ranges of the flat partitions that the ranks saved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ....core.dtypes import itemsize
from ....core.source import Source
from ..values import Values


class Partition(NamedTuple):
    """One tensor of a rank's file, taken as flat."""

    file: str
    values: Values
    data: Source
    dtype: str

    @property
    def length(self) -> int:
        return self.data.size // itemsize(self.dtype)


@dataclass(frozen=True, slots=True)
class Span:
    """`count` elements, from `start`, of what results when `share` elements from `base` of each rank are joined.

    Stages 1 and 2 join whole partitions, and cut a parameter out. Stage 3 joins a share for each parameter.
    A rank whose partition cannot be read has None.
    """

    ranks: Sequence[Partition | None]
    count: int
    share: int
    start: int = 0
    base: int = 0

    @classmethod
    def whole(cls, partition: Partition) -> "Span":
        return cls([partition], partition.length, partition.length)

    def pieces(self, first: int, stop: int) -> Iterator[tuple[Partition, int, int, int]]:
        """For these elements: each partition, the place in it, the place in the tensor, and their number."""
        while first < stop:
            rank, inside = divmod(self.start + first, self.share)
            count, partition = min(self.share - inside, stop - first), self.ranks[rank]
            assert partition is not None
            yield partition, self.base + inside, first, count
            first += count

    @property
    def is_whole(self) -> bool:
        if not self.count:
            return True
        return None not in self.ranks[self.start // self.share : (self.start + self.count - 1) // self.share + 1]


class Gathered(Source):
    """The bytes of a whole span, whose partitions are all of the type `dtype`."""

    def __init__(self, name: str, span: Span, dtype: str) -> None:
        self._span, self._width = span, itemsize(dtype)
        super().__init__(name, span.count * self._width)

    def fill(self, offset: int, buffer: memoryview) -> None:
        width = self._width
        first, skipped = divmod(offset, width)
        for partition, at, _, count in self._span.pieces(first, -(-(offset + len(buffer)) // width)):
            size = min(count * width - skipped, len(buffer))
            partition.data.fill(at * width + skipped, buffer[:size])
            buffer, skipped = buffer[size:], 0
