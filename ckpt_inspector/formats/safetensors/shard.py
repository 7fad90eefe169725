"""One .safetensors file: a length, a JSON header, and the values end to end."""

import json
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from operator import itemgetter
from typing import IO, Any, NamedTuple

from ...core import limits
from ...core.contents import Output
from ...core.dtypes import is_numeric, itemsize
from ...core.errors import ExportError, TruncatedError, UnreadableError
from ...core.listing import Columns, Listing
from ...core.source import Source
from ...core.tensor import Shape, Tensor, opaque, role_by_name
from ...core.text import counted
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


class _Layout(NamedTuple):
    shape: Shape
    dtype: str
    nbytes: int | None  # None for a type that we do not know


def read_shard(name: str, source: Source) -> Shard:
    (length,) = struct.unpack("<Q", source.read(0, 8))
    header = read_json(source.slice(8, length))
    if not isinstance(header, dict) or not isinstance(metadata := header.pop(METADATA, None), dict | None):
        raise UnreadableError(source.name, "its header is not a JSON object of tensors, so it is damaged.")
    body, placed = source.slice(8 + length, source.size - 8 - length), _placed(header, source.name)
    sizes, damage, end = list[int | None](), list[UnreadableError](), 0
    for start, stop, key, layout in placed:
        fits = start == end and layout.nbytes in (stop - start, None)
        if not fits and not damage:
            cause = f"the offsets of {key!r} do not fit its shape, or the tensor before it, so the header is damaged."
            damage.append(UnreadableError(source.name, cause))
        sizes.append(stop - start if fits and stop <= body.size else None)
        end = stop
    if end > body.size:
        cut = TruncatedError.at(source.name, source.size, 8 + length + end)
        whole = f"Whole: {len(sizes) - sizes.count(None):,} of {counted(len(sizes), 'tensor')}."
        damage.append(TruncatedError(cut.file, f"{cut.cause} {whole}"))
    elif end < body.size:
        cause = (
            f"{body.size - end:,} bytes follow its last tensor, from byte {8 + length + end:,}, which its library "
            "refuses."
        )
        damage.append(UnreadableError(source.name, cause))
    starts, keys, layouts = (list(map(itemgetter(field), placed)) for field in (0, 2, 3))
    roles = list(map(role_by_name, keys))

    def tensors() -> Iterator[ShardTensor]:
        for start, key, (shape, dtype, nbytes), size, role in zip(starts, keys, layouts, sizes, roles, strict=True):
            data = None if size is None else body.slice(start, size)
            data = opaque(data, dtype) if data and nbytes is None else data
            yield ShardTensor(name=key, shape=shape, dtype=dtype, data=data, role=role, shard=name)

    columns = Columns(keys, [layout.shape for layout in layouts], [layout.dtype for layout in layouts], roles, sizes)
    return Shard(metadata, Listing(columns, tensors), length, damage)


def _placed(header: dict[str, Any], file: str) -> list[tuple[int, int, str, _Layout]]:
    """Each tensor's offsets, name and layout, in the order of the values."""
    placed, layout_of = [], lru_cache(None, typed=True)(_layout)
    for key, entry in header.items():
        try:
            (start, stop), shape = entry["data_offsets"], entry["shape"]
            if not (type(start) is type(stop) is int and 0 <= start <= stop and type(shape) is list):
                raise ValueError("these are no offsets and shape")
            placed.append((start, stop, key, layout_of(entry["dtype"], *shape)))
        except (LookupError, TypeError, ValueError):
            raise UnreadableError(file, f"the header's entry for {key!r} is damaged.") from None
    placed.sort(key=itemgetter(1))
    placed.sort(key=itemgetter(0))
    return placed


def _layout(label: str, *shape: int) -> _Layout:
    if not isinstance(label, str) or len(shape) > limits.MAX_RANK or any(type(n) is not int or n < 0 for n in shape):
        raise ValueError("this is no type and shape")
    dtype = DTYPES.get(label)
    return _Layout(shape, dtype or label, prod(shape) * itemsize(dtype) if dtype else None)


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
