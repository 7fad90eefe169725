"""A whole tensor, read from the chunks that it was cut into."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import product
from math import prod

import numpy as np

from ....core.errors import DamagedError, UnsupportedError
from ....core.source import CHUNK_BYTES, Slice, Source
from ....core.tensor import Shape
from ....wire.zip import ZipMember, is_zip
from ..file import TorchFile
from ..storage import width_of
from ..values import ValueReader
from ..zipped import read_zipped
from .index import Chunk

_MOST_CUT_AXES = 8


def stored_bytes(chunk: Chunk, files: Mapping[str, Source]) -> Source:
    return files[chunk.file].slice(chunk.start, chunk.length)


def require_zip(key: str, chunk: Chunk, files: Mapping[str, Source]) -> None:
    file = files[chunk.file]
    if is_zip(stored_bytes(chunk, files).head(4)):
        return
    if file.head(10)[8:] == b'{"':
        raise UnsupportedError.variant(file.name, "chunks that were saved with SerializationFormat.SAFETENSORS")
    raise _not_there(key, chunk, file)


def saved_item(key: str, chunk: Chunk, files: Mapping[str, Source]) -> TorchFile:
    require_zip(key, chunk, files)
    try:
        saved, damage = read_zipped(key, stored_bytes(chunk, files), is_nested=True)
    except DamagedError as error:
        raise _not_there(key, chunk, files[chunk.file]) from error
    if damage:
        raise _not_there(key, chunk, files[chunk.file])
    return saved


def _not_there(key: str, chunk: Chunk, file: Source) -> DamagedError:
    return DamagedError(
        file.name,
        f"at byte {chunk.start:,} it does not hold what the metadata says of {key}. It is damaged, or belongs to "
        "another save. Copy the whole folder again.",
    )


def is_tiled(shape: Shape, chunks: Sequence[Chunk]) -> bool:
    """Whether each element is in exactly one chunk.

    It is so if the corners of the chunks, counted with alternating signs, cancel but for those of the whole. That
    takes linear time, where comparing the chunks in pairs would not.
    """
    cut = [
        axis for axis, size in enumerate(shape) if any((c.offsets[axis], c.sizes[axis]) != (0, size) for c in chunks)
    ]
    if len(cut) > _MOST_CUT_AXES:
        return False
    corners = Counter[tuple[int, ...]]()
    for offsets, sizes, sign in (((0,) * len(shape), shape, -1), *((c.offsets, c.sizes, 1) for c in chunks)):
        for ends in product((0, 1), repeat=len(cut)):
            corner = tuple(offsets[axis] + end * sizes[axis] for axis, end in zip(cut, ends, strict=True))
            corners[corner] += sign * (-1) ** sum(ends)
    return not any(corners.values())


class Assembled(Source):
    """The elements in C order. `pieces` tile the shape, and the zip of each is opened only when it is read."""

    def __init__(
        self, key: str, shape: Shape, dtype: str, pieces: Sequence[Chunk], files: Mapping[str, Source]
    ) -> None:
        super().__init__(files[pieces[0].file].name, prod(shape) * width_of(dtype))
        self._key, self._shape, self._dtype, self._files = key, shape or (1,), dtype, files
        self._pieces = pieces
        self._opened: dict[int, Source] = {}

    def fill(self, offset: int, buffer: memoryview) -> None:
        def read(number: int, start: int, into: memoryview) -> None:
            if number not in self._opened:
                self._opened[number] = self._open(number)
            self._opened[number].fill(start, into)

        self._gather(offset, buffer, read)

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        if start or stop not in (None, self.size):
            yield from super().chunks(start, stop)
            return
        # Going through the whole in order also goes through each piece in order, so its checksum can be kept up.
        opened, sums = cache(self._open), dict[int, int]()

        def read(number: int, start: int, into: memoryview) -> None:
            piece = opened(number)
            piece.fill(start, into)
            sums[number] = zlib.crc32(into, sums.get(number, 0))
            if start + len(into) == piece.size and _checksum(piece) not in (None, sums[number]):
                cause = f"its chunk of {self._key} does not match its checksum. Copy or download the file again."
                raise DamagedError(self._files[self._pieces[number].file].name, cause)

        for offset in range(0, self.size, CHUNK_BYTES):
            buffer = np.empty(min(CHUNK_BYTES, self.size - offset), np.uint8).data
            self._gather(offset, buffer, read)
            yield buffer

    def check_pieces(self) -> None:
        """Reads the headers of each."""
        for number in range(len(self._pieces)):
            self._open(number)

    def _open(self, number: int) -> Source:
        chunk = self._pieces[number]
        saved = saved_item(self._key, chunk, self._files)
        values = ValueReader(self._key, saved.storages, {}).read(saved.root)
        if values.is_cut or (values.shape, values.dtype) != (chunk.sizes, self._dtype):
            raise _not_there(self._key, chunk, self._files[chunk.file])
        if not isinstance(values.data, Source):
            raise UnsupportedError.variant(self._files[chunk.file].name, f"the layout of {self._key}")
        return values.data

    @cached_property
    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        lows = np.array([piece.offsets or (0,) for piece in self._pieces], np.int64)
        return lows, lows + np.array([piece.sizes or (1,) for piece in self._pieces], np.int64)

    def _gather(self, offset: int, buffer: memoryview, read: Callable[[int, int, memoryview], None]) -> None:
        """The bytes of an element count as part of the last axis, so that any range of bytes is a few boxes."""
        scale = np.array([*(1 for _ in self._shape[1:]), width_of(self._dtype)])
        lows, highs = (bound * scale for bound in self._bounds)
        flat = np.frombuffer(buffer, np.uint8)
        for low, high in _boxes((scale * self._shape).tolist(), offset, offset + len(buffer)):
            count = int(np.prod(high - low))
            box, flat = flat[:count].reshape(high - low), flat[count:]
            for number in np.flatnonzero(((lows < high) & (highs > low)).all(axis=1)).tolist():
                first, last = np.maximum(lows[number], low), np.minimum(highs[number], high)
                # What such a box shares with a piece is one run of that piece's bytes.
                start = int(np.ravel_multi_index(tuple(first - lows[number]), tuple(highs[number] - lows[number])))
                target = box[tuple(map(slice, first - low, last - low))]
                run = target if target.flags.c_contiguous else np.empty_like(target, order="C")
                read(number, start, run.reshape(-1).data)
                if run is not target:
                    target[...] = run


def _boxes(shape: Sequence[int], start: int, stop: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A flat range as boxes, each with one position on the first axes, a range on the next, and all of the rest."""
    steps = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
    while start < stop:
        low = [start // step % size for step, size in zip(steps, shape, strict=True)]
        axis = next(axis for axis, step in enumerate(steps) if not start % step and start + step <= stop)
        count = min(shape[axis] - low[axis], (stop - start) // steps[axis])
        yield np.array(low), np.array([*(at + 1 for at in low[:axis]), low[axis] + count, *shape[axis + 1 :]])
        start += count * steps[axis]


def _checksum(piece: Source) -> int | None:
    """The zip's, if the elements are all of one member as it is stored."""
    member = piece.whole if isinstance(piece, Slice) else None
    is_all = isinstance(member, ZipMember) and member.has_checksum and member.size == piece.size
    return member.info.CRC if is_all and isinstance(member, ZipMember) else None
