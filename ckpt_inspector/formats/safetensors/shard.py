"""One .safetensors file: a length, a JSON header, and the values end to end."""

import json
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import IO, Any, NamedTuple

from ...core import limits
from ...core.contents import Output
from ...core.dtypes import is_numeric, itemsize
from ...core.errors import ExportError, TruncatedError, UnreadableError
from ...core.source import Source
from ...core.tensor import Tensor, opaque, role_by_name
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
    tensors: list[ShardTensor]
    header_bytes: int
    damage: list[UnreadableError]


def read_shard(name: str, source: Source) -> Shard:
    (length,) = struct.unpack("<Q", source.read(0, 8))
    header = read_json(source.slice(8, length))
    if not isinstance(header, dict) or not isinstance(metadata := header.pop(METADATA, None), dict | None):
        raise UnreadableError(source.name, "its header is not a JSON object of tensors, so it is damaged.")
    body, placed = source.slice(8 + length, source.size - 8 - length), []
    for key, entry in header.items():
        match entry:
            case {"dtype": str(label), "shape": list(sizes), "data_offsets": [int(start), int(stop)]} if (
                0 <= start <= stop
            ):
                if len(sizes) <= limits.MAX_RANK and all(type(size) is int and size >= 0 for size in sizes):
                    placed.append((start, stop, key, label, tuple(sizes)))
                    continue
        raise UnreadableError(source.name, f"the header's entry for {key!r} is damaged.")
    placed.sort(key=lambda item: item[:2])
    tensors, damage, end = [], list[UnreadableError](), 0
    for start, stop, key, label, shape in placed:
        dtype, data = DTYPES.get(label, label), None
        if start != end or (label in DTYPES and stop - start != prod(shape) * itemsize(dtype)):
            cause = f"the offsets of {key!r} do not fit its shape, or the tensor before it, so the header is damaged."
            damage = damage or [UnreadableError(source.name, cause)]
        elif stop <= body.size:
            data = body.slice(start, stop - start)
            data = data if label in DTYPES else opaque(data, label)
        tensors.append(ShardTensor(name=key, shape=shape, dtype=dtype, data=data, role=role_by_name(key), shard=name))
        end = stop
    if end > body.size:
        cut = TruncatedError.at(source.name, source.size, 8 + length + end)
        whole = f"Whole: {sum(tensor.stored for tensor in tensors):,} of {counted(len(tensors), 'tensor')}."
        damage.append(TruncatedError(cut.file, f"{cut.cause} {whole}"))
    elif end < body.size:
        cause = (
            f"{body.size - end:,} bytes follow its last tensor, from byte {8 + length + end:,}, which its library "
            "refuses."
        )
        damage.append(UnreadableError(source.name, cause))
    return Shard(metadata, tensors, length, damage)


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
