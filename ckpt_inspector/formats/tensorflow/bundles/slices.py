"""Partitioned variables: the keys of their pieces, and the whole that the pieces make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from ....core.computed import Elementwise, joined
from ....core.dtypes import is_numeric, numpy_dtype
from ....core.source import Source
from ....core.tensor import Encoded, Shape, Tensor
from ....wire.protobuf import Message
from ..schema import PROTO

WHOLE_AXIS = -1
PIECE_MARK = b"\0"  # starts the key of every piece

Extents = tuple[tuple[int, int], ...]  # start and length on each axis
Box = tuple[range, ...]


@dataclass(frozen=True)
class Partition:
    """How the data `whole` is stored. It is None if the pieces leave gaps.

    TensorFlow writes such entries itself: inside a variable scope, each part of a slot gets a key of its own.
    """

    whole: Source | None
    pieces: tuple[tuple[Extents, Tensor], ...]


def read_extents(message: Message) -> Extents:
    return tuple((axis.start, axis.length if axis.HasField("length") else WHOLE_AXIS) for axis in message.extent)


def extents_message(extents: Extents) -> Message:
    axes = [{} if length == WHOLE_AXIS else {"start": start or None, "length": length} for start, length in extents]
    return PROTO["TensorSliceProto"](extent=axes)


def piece_key(key: bytes, extents: Extents) -> bytes:
    """In TensorFlow's OrderedCode."""
    escaped = b"\0\xff".join(part.replace(b"\xff", b"\xff\0") for part in key.split(b"\0"))
    rank = bytes([1, len(extents)]) if extents else b"\0"
    return b"".join([PIECE_MARK, escaped, b"\0\1", rank, *(_ordered(number) for axis in extents for number in axis)])


def _ordered(number: int) -> bytes:
    size = max(number, ~number).bit_length() // 7 + 1
    top_bits = ((1 << size) - 1) << 7 * size
    return (number % (1 << 8 * size) ^ top_bits).to_bytes(size, "big")


def piece_shape(extents: Extents, shape: Shape) -> Shape:
    return tuple(map(len, _box(extents, shape)))


def _box(extents: Extents, shape: Shape) -> Box:
    return tuple(
        range(size) if length == WHOLE_AXIS else range(start, start + length)
        for (start, length), size in zip(extents, shape, strict=True)
    )


def tile(pieces: Sequence[Extents], shape: Shape) -> bool:
    """Whether each element is in exactly one piece."""
    return lie_apart(pieces, shape) and sum(prod(piece_shape(extents, shape)) for extents in pieces) == prod(shape)


def lie_apart(pieces: Sequence[Extents], shape: Shape) -> bool:
    """Whether the pieces are inside the shape, and do not overlap."""
    if not pieces or any(len(extents) != len(shape) for extents in pieces):
        return False
    boxes = [_box(extents, shape) for extents in pieces]
    if not all(0 <= axis.start <= axis.stop <= size for box in boxes for axis, size in zip(box, shape, strict=True)):
        return False
    starts = np.array([[axis.start for axis in box] for box in boxes])
    stops = np.array([[axis.stop for axis in box] for box in boxes])
    return not any(
        (np.maximum(starts[:i], starts[i]) < np.minimum(stops[:i], stops[i])).all(axis=1).any()
        for i in range(1, len(boxes))
    )


def assembled(file: str, shape: Shape, dtype: str, pieces: Sequence[tuple[Extents, Tensor]]) -> Partition:
    """The pieces must be stored, and tile the shape. Reading the whole in order reads each piece in order."""
    boxes = [_box(extents, shape) for extents, _ in pieces]
    sources = [piece.dense() for _, piece in pieces]

    def decode() -> np.ndarray:
        whole = np.empty(shape, object)
        for box, (_, piece) in zip(boxes, pieces, strict=True):
            whole[tuple(slice(axis.start, axis.stop) for axis in box)] = piece.array()
        return whole.ravel()

    if not is_numeric(dtype):
        return Partition(Encoded(joined(file, sources), decode), tuple(pieces))
    element = numpy_dtype(dtype)

    def compute(start: int, stop: int) -> np.ndarray:
        run, done = np.empty(stop - start, element), 0
        for wanted in _boxes_of_run(start, stop, shape):
            sizes = tuple(map(len, wanted))
            target = run[done : done + prod(sizes)].reshape(sizes)
            done += target.size
            for box, source in zip(boxes, sources, strict=True):
                _copy_overlap(source, box, target, wanted)
        return run

    return Partition(Elementwise(file, prod(shape), element.itemsize, compute), tuple(pieces))


def _boxes_of_run(start: int, stop: int, shape: Shape) -> Iterator[Box]:
    """Cuts a run of elements in C order into boxes: single indices, then one range, then whole axes."""
    if not shape:
        yield ()
        return
    stride = prod(shape[1:])
    while start < stop:
        row, within = divmod(start, stride)
        if within == 0 and (rows := (stop - start) // stride):
            yield range(row, row + rows), *map(range, shape[1:])
            start += rows * stride
        else:
            end = min(stride, within + stop - start)
            yield from ((range(row, row + 1), *box) for box in _boxes_of_run(within, end, shape[1:]))
            start += end - within


def _copy_overlap(source: Source, box: Box, target: np.ndarray, wanted: Box) -> None:
    """What a piece shares with a box of a run is one run of that piece."""
    first, place, sizes = 0, [], []
    for held, asked in zip(box, wanted, strict=True):
        low, high = max(held.start, asked.start), min(held.stop, asked.stop)
        if low >= high:
            return
        first = first * len(held) + low - held.start
        place.append(slice(low - asked.start, high - asked.start))
        sizes.append(high - low)
    target[tuple(place)] = source.elements(target.dtype, first, first + prod(sizes)).reshape(sizes)
