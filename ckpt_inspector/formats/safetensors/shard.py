"""One .safetensors file: a length, a JSON header, and the values end to end."""

import json
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from math import prod
from operator import itemgetter, sub
from typing import IO, Any, NamedTuple

from ...core import limits
from ...core.contents import Output
from ...core.dtypes import is_numeric, itemsize
from ...core.errors import ExportError, TruncatedError, UnreadableError
from ...core.listing import Columns, Listing
from ...core.source import Source
from ...core.tensor import Shape, Tensor, opaque, role_by_name
from ...wire.documents import read_json

METADATA = "__metadata__"
MAX_HEADER_BYTES = 100_000_000  # what the safetensors library accepts

DTYPES = {
    **{
        f"{letter}{bits}": f"{kind}{bits}" for letter, kind in (("I", "int"), ("U", "uint")) for bits in (8, 16, 32, 64)
    },
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BOOL": "bool",
    "BF16": "bfloat16",
    "C64": "complex64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F8_E8M0": "float8_e8m0fnu",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
}
LABELS = {dtype: label for label, dtype in DTYPES.items()}


@dataclass(frozen=True, slots=True, kw_only=True)
class ShardTensor(Tensor):
    shard: str

    def details(self) -> dict[str, str]:
        return {"Stored in": self.shard}


class Shard(NamedTuple):
    metadata: Mapping[str, Any] | None
    tensors: Sequence[ShardTensor]
    header_bytes: int
    damage: list[UnreadableError]


_Layout = tuple[Shape, str, int | None]  # shape, dtype, and size in bytes if we know the type
_Entry = tuple[int, int, _Layout]  # with its offsets


class _Entries(NamedTuple):
    """A header's entries, as columns."""

    names: list[str]
    starts: list[int]
    stops: list[int]
    shapes: list[Shape]
    dtypes: list[str]
    nbytes: list[int | None]

    @classmethod
    def of(cls, header: Mapping[str, _Entry]) -> "_Entries":
        starts, stops, layouts = (list(map(itemgetter(field), header.values())) for field in range(3))
        return cls(list(header), starts, stops, *(list(map(itemgetter(field), layouts)) for field in range(3)))

    def lie_end_to_end(self) -> bool:
        return self.starts == [0, *self.stops][:-1]


def read_shard(name: str, source: Source) -> Shard:
    (length,) = struct.unpack("<Q", source.read(0, 8))
    header = read_json(source.slice(8, length), object_hook=_entry_reader(source.name))
    if not isinstance(header, dict) or not isinstance(metadata := header.pop(METADATA, None), dict | None):
        raise UnreadableError(source.name, "its header is not a JSON object of tensors, so it is damaged.")
    if set(map(type, header.values())) - {tuple}:
        key = next(key for key, entry in header.items() if type(entry) is not tuple)
        raise UnreadableError(source.name, f"the header's entry for {key!r} is damaged.")
    if not (entries := _Entries.of(header)).lie_end_to_end():
        entries = _Entries.of(dict(sorted(header.items(), key=lambda item: item[1][:2])))
    body = source.slice(8 + length, source.size - 8 - length)
    sizes, damage = _stored_sizes(entries, source, body)
    roles = list(map(role_by_name, entries.names))

    def tensors() -> Iterator[ShardTensor]:
        for key, start, _, shape, dtype, nbytes, size, role in zip(*entries, sizes, roles, strict=True):
            data = None if size is None else body.slice(start, size)
            data = opaque(data, dtype) if data and nbytes is None else data
            yield ShardTensor(name=key, shape=shape, dtype=dtype, data=data, role=role, shard=name)

    columns = Columns(entries.names, entries.shapes, entries.dtypes, roles, sizes)
    return Shard(metadata, Listing(columns, tensors), length, damage)


def _entry_reader(file: str) -> Callable[[dict[str, Any]], _Entry | dict[str, Any]]:
    """Takes each entry as it is parsed, so that a header of very many never stands in memory as dicts and lists."""
    layout_of = lru_cache(None, typed=True)(partial(_layout, file))

    def read(found: dict[str, Any]) -> _Entry | dict[str, Any]:
        try:
            (start, stop), shape = found["data_offsets"], found["shape"]
            if type(start) is type(stop) is int and 0 <= start <= stop and type(shape) is list:
                return start, stop, layout_of(found["dtype"], *shape)
        except (LookupError, TypeError, ValueError):
            pass
        return found

    return read


def _layout(file: str, label: str, *shape: int) -> _Layout:
    limits.RANK.check(len(shape), file)
    if not isinstance(label, str) or any(type(n) is not int or n < 0 for n in shape):
        raise ValueError("this is no type and shape")
    dtype = DTYPES.get(label)
    return shape, dtype or label, prod(shape) * itemsize(dtype) if dtype else None


def _stored_sizes(entries: _Entries, source: Source, body: Source) -> tuple[list[int | None], list[UnreadableError]]:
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
            damage.append(UnreadableError(source.name, cause))
        sizes.append(stop - start if fits and stop <= body.size else None)
    if end > body.size:
        damage.append(TruncatedError.at(source.name, source.size, source.size - body.size + end))
    elif end < body.size:
        cause = (
            f"{body.size - end:,} bytes follow the last tensor, from byte {source.size - body.size + end:,}, which "
            "safetensors refuses."
        )
        damage.append(UnreadableError(source.name, cause))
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
        offsets = [offset, offset := offset + tensor.dense_nbytes]
        header[tensor.name] = {"dtype": LABELS.get(dtype, dtype), "shape": list(shape), "data_offsets": offsets}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)

    def write(out: IO[bytes]) -> None:
        out.write(struct.pack("<Q", len(text)) + text)
        for tensor in ordered:
            tensor.dense().copy_to(out)

    return Output(name, len(text) + offset, write)
