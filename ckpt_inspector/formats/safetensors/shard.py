"""One .safetensors file: a length, a JSON header, and the values end to end."""

import json
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import sub
from typing import IO, Any, NamedTuple

from ...core.contents import Output
from ...core.dtypes import is_numeric, itemsize
from ...core.errors import DamagedError, ExportError, TruncatedError, UnreadableError
from ...core.listing import Columns, Listing
from ...core.source import Source
from ...core.tensor import Tensor, opaque, roles_by_name
from .dtypes import DTYPES, LABELS, PAIRS
from .header import METADATA, Entries, read_header

_DECODED = frozenset(DTYPES.values())


@dataclass(frozen=True, slots=True, kw_only=True)
class ShardTensor(Tensor):
    shard: str

    def details(self) -> dict[str, str]:
        return {"Stored in": self.shard}


class Shard(NamedTuple):
    metadata: Mapping[str, Any] | None
    tensors: Sequence[ShardTensor]
    header_bytes: int
    flaws: Sequence[str]
    damage: list[UnreadableError]


def read_shard(name: str, source: Source) -> Shard:
    (length,) = struct.unpack("<Q", source.read(0, 8))
    header, metadata, flaws = read_header(source.slice(8, length))
    entries = header.by_offset()
    body = source.slice(8 + length, source.size - 8 - length)
    sizes, damage = _stored_sizes(entries, source, body)
    roles = roles_by_name(entries.names)

    def tensors() -> Iterator[ShardTensor]:
        for key, start, _, shape, dtype, _, size, role in zip(*entries, sizes, roles, strict=True):
            data = None if size is None else body.slice(start, size)
            data = opaque(data, dtype) if data and dtype not in _DECODED else data
            yield ShardTensor(name=key, shape=shape, dtype=dtype, data=data, role=role, shard=name)

    columns = Columns(entries.names, entries.shapes, entries.dtypes, roles, sizes)
    return Shard(metadata, Listing(columns, tensors), length, flaws, damage)


def _stored_sizes(entries: Entries, source: Source, body: Source) -> tuple[list[int | None], list[UnreadableError]]:
    """The size of each tensor whose values are whole, and what is wrong with the file."""
    spans, end = list(map(sub, entries.stops, entries.starts)), entries.stops[-1] if entries.stops else 0
    if end == body.size and spans == entries.nbytes and entries.lie_end_to_end():
        return spans, []
    sizes, damage = list[int | None](), list[UnreadableError]()
    for key, start, stop, nbytes, previous in zip(
        entries.names, entries.starts, entries.stops, entries.nbytes, [0, *entries.stops], strict=False
    ):
        fits = start == previous and nbytes in (stop - start, None)
        if not fits and not damage:
            cause = f"the offsets of {key!r} do not fit its shape, or the tensor before it, so the header is damaged."
            damage.append(DamagedError(source.name, cause))
        sizes.append(stop - start if fits and stop <= body.size else None)
    if end > body.size:
        damage.append(TruncatedError.at(source.name, source.size, source.size - body.size + end))
    elif end < body.size:
        cause = (
            f"{body.size - end:,} bytes follow the last tensor, from byte {source.size - body.size + end:,}, which "
            "safetensors refuses."
        )
        damage.append(DamagedError(source.name, cause))
    return sizes, damage


def shard_output(name: str, metadata: Mapping[str, Any] | None, tensors: Sequence[Tensor]) -> Output:
    """Wider types come first, as the library puts them, so that every tensor is aligned for mapping."""
    ordered = sorted(tensors, key=lambda t: -itemsize(t.dtype) if t.dtype and is_numeric(t.dtype) else -1)
    header: dict[str, Any] = {} if metadata is None else {METADATA: metadata}
    offset = 0
    for tensor in ordered:
        _, shape, dtype = tensor.parts()
        if tensor.name == METADATA:
            raise ExportError(f"{name}: safetensors reserves the name {METADATA}. Rename that tensor.")
        if dtype == PAIRS:
            shape = (*shape[:-1], 2 * shape[-1])
        offsets = [offset, offset := offset + tensor.dense_nbytes]
        header[tensor.name] = {"dtype": LABELS.get(dtype, dtype), "shape": list(shape), "data_offsets": offsets}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)

    def write(out: IO[bytes]) -> None:
        out.write(struct.pack("<Q", len(text)) + text)
        for tensor in ordered:
            tensor.dense().copy_to(out)

    return Output(name, len(text) + offset, write)
