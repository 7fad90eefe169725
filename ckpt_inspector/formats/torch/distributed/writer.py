"""Writes an edited checkpoint. Chunks that are unchanged are copied, each into the file that it came from."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import IO, Any, NamedTuple, cast

from ....core.contents import Output
from ....core.source import Source
from ....core.tensor import Shape, Tensor
from ..file import TorchFile
from ..filling import Filling
from .assembling import stored_bytes
from .index import METADATA, Chunk, Entry, Index, index_pickle

_FIRST_FILE = "__0_0.distcp"
_NEW_CHUNK_BYTES = 64 << 20  # a rank reads the whole of each chunk of which it needs a part
_INDEX_BYTES = 400  # for one chunk, roughly

Held = TorchFile | tuple[Tensor, Entry | None]


class _Piece(NamedTuple):
    key: str
    offsets: Shape
    sizes: Shape
    output: Output  # named as the file that it goes into


def rewritten(index: Index, held: Mapping[str, Held], files: Mapping[str, Source]) -> list[Output]:
    """The metadata comes last, as it does in PyTorch, since only writing a chunk tells its length."""
    pieces: dict[str, list[_Piece]] = {}
    for piece in (piece for key, value in held.items() for piece in _pieces(key, value, files)):
        pieces.setdefault(piece.output.name, []).append(piece)
    written: dict[str, dict[Shape, Chunk]] = {key: {} for key in held}

    def write_rank(name: str, out: IO[bytes]) -> None:
        for key, offsets, sizes, output in pieces[name]:
            start = out.tell()
            output.write(cast(IO[bytes], _FromHere(out)))
            written[key][offsets] = Chunk(offsets, sizes, name, start, out.tell() - start)

    def write_index(out: IO[bytes]) -> None:
        entries = {
            key: _entry(value, [chunk for _, chunk in sorted(written[key].items())]) for key, value in held.items()
        }
        index_pickle(replace(index, entries=entries)).copy_to(out)

    ranks = [Output(name, sum(p.output.size for p in own), partial(write_rank, name)) for name, own in pieces.items()]
    return [*ranks, Output(METADATA, _INDEX_BYTES * sum(map(len, pieces.values())), write_index)]


def _entry(value: Held, chunks: list[Chunk]) -> Entry:
    if isinstance(value, TorchFile):
        return Entry(chunks)
    tensor, entry = value
    return Entry(chunks, tensor.shape, tensor.dtype, entry.properties if entry else None)


def _pieces(key: str, value: Held, files: Mapping[str, Source]) -> Iterator[_Piece]:
    if isinstance(value, TorchFile):
        yield _Piece(key, (), (), replace(value.output(), name=_FIRST_FILE))
        return
    tensor, entry = value
    if entry and entry.chunks and tensor.stored:
        for chunk in entry.chunks:
            yield _Piece(key, chunk.offsets, chunk.sizes, Output.copied(chunk.file, stored_bytes(chunk, files)))
        return
    for offsets, band in _bands(tensor):
        filling = Filling(TorchFile(name=_FIRST_FILE))
        saved = TorchFile(name=_FIRST_FILE, root=filling.record(band), storages=filling.storages)
        yield _Piece(key, offsets, band.shape or (), saved.output())


def _bands(tensor: Tensor) -> Iterator[tuple[Shape, Tensor]]:
    """Runs of its rows, with their offsets."""
    data, shape = tensor.dense(), tensor.shape or ()
    if data.size <= _NEW_CHUNK_BYTES:
        yield (0,) * len(shape), tensor
        return
    row_bytes = data.size // shape[0]
    step = max(1, _NEW_CHUNK_BYTES // row_bytes)
    for first in range(0, shape[0], step):
        rows = min(step, shape[0] - first)
        band = replace(tensor, shape=(rows, *shape[1:]), data=data.slice(first * row_bytes, rows * row_bytes))
        yield (first, *(0 for _ in shape[1:])), band


class _FromHere(io.RawIOBase):
    """The rest of a file as a file of its own, since a zip's offsets count from the zip's start."""

    def __init__(self, out: IO[bytes]) -> None:
        self._out, self._start = out, out.tell()

    def write(self, data: Any) -> int:
        return self._out.write(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._out.seek(offset + (self._start if whence == io.SEEK_SET else 0), whence) - self._start

    def tell(self) -> int:
        return self._out.tell() - self._start
