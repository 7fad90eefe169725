"""The header of a GGUF file: typed metadata, then a description of each tensor."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

from ...core import limits
from ...core.contents import ReadOnlyContents, unique_names
from ...core.errors import TruncatedError, UnreadableError
from ...core.folder import Folder
from ...core.format import Confidence
from ...core.source import Cursor, Source
from ...core.tensor import Tensor
from .blocks import TYPES, quantised

_SCALARS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
_DEFAULT_ALIGNMENT = 32


@dataclass(frozen=True, kw_only=True, eq=False)
class GgufContents(ReadOnlyContents):
    version: int
    metadata: Mapping[str, object]  # without the arrays, such as the vocabulary

    def facts(self) -> dict[str, str]:
        shown = {"Model": "general.name", "Architecture": "general.architecture"}
        facts = {label: str(self.metadata[key]) for label, key in shown.items() if key in self.metadata}
        if self.metadata.get("split.count", 1) != 1:
            facts["Part"] = f"one of {self.metadata['split.count']}, which open one by one"
        return {"Format": f"GGUF {self.version}", **facts}


def probe(source: Source, head: bytes) -> Confidence:
    return Confidence.SURE if head.startswith(b"GGUF") else Confidence.NO


def read(folder: Folder, entry: str) -> GgufContents:
    source = folder.open(entry)
    cursor = Cursor(source, window_bytes=1 << 16)
    _, version, tensor_count, key_count = cursor.unpack("<4sIQQ")
    if version not in (2, 3):
        raise UnreadableError(source.name, "only versions 2 and 3 of little-endian GGUF are read, and this is neither.")
    limits.TENSORS.check(max(tensor_count, key_count), source.name)
    metadata = {_string(cursor): _value(cursor, cursor.unpack("<I")[0]) for _ in range(key_count)}
    described = [_description(cursor) for _ in range(tensor_count)]
    alignment = metadata.get("general.alignment", _DEFAULT_ALIGNMENT)
    if not isinstance(alignment, int) or alignment < 1:
        raise UnreadableError(source.name, f"its alignment is {alignment!r}, so it is damaged.")
    start, end, tensors = cursor.position + -cursor.position % alignment, 0, []
    for name, (_, shape, code, offset) in zip(unique_names(item[0] for item in described), described, strict=True):
        dtype, elements, size = TYPES.get(code, (f"ggml type {code}", 0, 0))
        data = None
        if elements and prod(shape) % elements == 0:
            stop = start + offset + prod(shape) // elements * size
            end = max(end, stop)
            if stop <= source.size:
                data = source.slice(start + offset, stop - start - offset)
                data = data if elements == 1 else quantised(data, code)
        tensors.append(Tensor(name=name, shape=shape, dtype=dtype, data=data))
    damage = (TruncatedError.at(source.name, source.size, end),) * (end > source.size)
    return GgufContents(
        name=entry, members=(entry,), tensors=tuple(tensors), damage=damage, version=version, metadata=metadata
    )


def _string(cursor: Cursor) -> str:
    return cursor.take(cursor.unpack("<Q")[0]).decode("utf-8", "surrogateescape")


def _value(cursor: Cursor, kind: int, depth: int = 0) -> object:
    """An array is stepped over."""
    if kind in _SCALARS:
        return cursor.unpack(f"<{_SCALARS[kind]}")[0]
    if kind == _STRING:
        return _string(cursor)
    limits.NESTING.check(depth, cursor.source.name)
    if kind != _ARRAY:
        raise UnreadableError(cursor.source.name, f"its metadata is damaged before byte {cursor.position:,}.")
    inner, count = cursor.unpack("<IQ")
    if inner in _SCALARS:
        cursor.skip(count * struct.calcsize(f"<{_SCALARS[inner]}"))
    else:
        cursor.source.require(cursor.position, count * 8)  # the least that an item takes
        limits.HEADER_BYTES.check(cursor.position + count * 8, cursor.source.name)
        for _ in range(count):
            _value(cursor, inner, depth + 1)
    return None


def _description(cursor: Cursor) -> tuple[str, tuple[int, ...], int, int]:
    """The name, the shape in NumPy's order, the type code and the offset."""
    name, (rank,) = _string(cursor), cursor.unpack("<I")
    limits.RANK.check(rank, cursor.source.name)
    *sizes, code, offset = cursor.unpack(f"<{rank}QIQ")
    return name, tuple(reversed(sizes)), code, offset
