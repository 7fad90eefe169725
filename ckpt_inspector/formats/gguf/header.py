"""The header of a GGUF file: typed metadata, then a description of each tensor."""

import struct
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...core import limits
from ...core.errors import DamagedError, UnsupportedError
from ...core.source import Cursor, Source
from .keys import LAYOUTS, NESTED, TYPE_NAMES, Value

ALIGNMENT = "general.alignment"
_DEFAULT_ALIGNMENT = 32
_MOST_ITEMS = 1 << 30  # of a text or an array, as llama.cpp has it


class Description(NamedTuple):
    name: str
    shape: tuple[int, ...]  # in NumPy's order
    code: int
    offset: int  # from the start of the values


class Header(NamedTuple):
    version: int
    is_big_endian: bool
    keys: dict[str, Value]
    doubled: list[str]  # the keys that occur again. The last value counts.
    described: list[Description]
    alignment: int
    start: int  # of the values

    def get(self, key: str, default: object = None) -> Any:
        return self.keys[key].plain if key in self.keys else default


def alignment_of(keys: Mapping[str, Value]) -> Any:
    return keys[ALIGNMENT].data if ALIGNMENT in keys else _DEFAULT_ALIGNMENT


def read_header(source: Source) -> Header:
    fields = _Fields(source)
    tensor_count, key_count = fields.size(), fields.size()
    limits.TENSORS.check(max(tensor_count, key_count), source.name)
    pairs = [(fields.text(), fields.value(fields.type_name())) for _ in range(key_count)]
    keys, doubled = dict(pairs), [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
    described = [fields.description() for _ in range(tensor_count)]
    alignment, end = alignment_of(keys), fields.cursor.position
    if not isinstance(alignment, int) or alignment < 1:
        raise DamagedError(source.name, f"its alignment is {alignment!r:.40}, so it is damaged.")
    return Header(fields.version, fields.order == ">", keys, doubled, described, alignment, end + -end % alignment)


def header_bytes(
    keys: Mapping[str, Value], described: Sequence[Description], version: int, is_big_endian: bool
) -> bytes:
    """Without the padding that follows."""
    order, size = ">" if is_big_endian else "<", "I" if version == 1 else "Q"

    def text(string: str) -> bytes:
        encoded = string.encode("utf-8", "surrogateescape")
        return struct.pack(order + size, len(encoded)) + encoded

    def body(value: Value) -> Iterator[bytes]:
        items = value.data if value.is_array else [value.data]
        if value.is_array:
            yield struct.pack(f"{order}I{size}", TYPE_NAMES.index(value.item_type), len(items))
        if value.type == NESTED:
            yield from (piece for item in items for piece in body(item))
        elif value.item_type == "string":
            yield from map(text, items)
        else:
            yield struct.pack(f"{order}{len(items)}{LAYOUTS[value.item_type]}", *items)

    header = bytearray(struct.pack(f"{order}4sI2{size}", b"GGUF", version, len(described), len(keys)))
    for key, value in keys.items():
        header += text(key) + struct.pack(order + "I", TYPE_NAMES.index("array" if value.is_array else value.type))
        header += b"".join(body(value))
    for name, shape, code, offset in described:
        header += text(name) + struct.pack(f"{order}I{len(shape)}{size}IQ", len(shape), *shape[::-1], code, offset)
    return bytes(header)


class _Fields:
    """Reads in the file's byte order, which only the version's own bytes tell."""

    def __init__(self, source: Source) -> None:
        self.cursor = Cursor(source, position=4, window_bytes=1 << 16)
        self.order = ">" if source.read(4, 2) == b"\0\0" else "<"
        self.version: int = self.number("I")
        if not 0 < self.version < 256:
            raise self._damaged()
        if self.version > 3:
            raise UnsupportedError.variant(source.name, f"GGUF version {self.version}")
        self._size = "I" if self.version == 1 else "Q"

    def number(self, kind: str) -> Any:
        return self.cursor.unpack(self.order + kind)[0]

    def size(self) -> int:
        """One that no writer gives is damage, and no sign that the file is cut short."""
        size: int = self.number(self._size)
        if size > _MOST_ITEMS:
            raise self._damaged()
        return size

    def text(self) -> str:
        return self.cursor.take(self._bounded(self.size(), 1)).decode("utf-8", "surrogateescape")

    def type_name(self) -> str:
        if (code := self.number("I")) >= len(TYPE_NAMES):
            raise self._damaged()
        return str(TYPE_NAMES[code])

    def value(self, kind: str, depth: int = 0) -> Value:
        if kind != "array":
            return Value(kind, self.text() if kind == "string" else self.number(LAYOUTS[kind]))
        limits.NESTING.check(depth, self.cursor.source.name)
        inner, count = self.type_name(), self.size()
        self._bounded(count, struct.calcsize("<" + LAYOUTS.get(inner, self._size)))
        limits.HEADER_BYTES.check(8 * count, self.cursor.source.name)  # what its list takes
        if inner in LAYOUTS:
            return Value(inner + "[]", list(self.cursor.unpack(f"{self.order}{count}{LAYOUTS[inner]}")))
        items = [self.text() if inner == "string" else self.value(inner, depth + 1) for _ in range(count)]
        return Value(inner + "[]", items)

    def description(self) -> Description:
        name, rank = self.text(), self.number("I")
        limits.RANK.check(rank, self.cursor.source.name)
        *sizes, code, offset = self.cursor.unpack(f"{self.order}{rank}{self._size}IQ")
        return Description(name, tuple(reversed(sizes)), code, offset)

    def _bounded(self, count: int, least_bytes: int) -> int:
        cursor = self.cursor
        cursor.source.require(cursor.position, count * least_bytes)
        limits.HEADER_BYTES.check(cursor.position + count * least_bytes, cursor.source.name)
        return count

    def _damaged(self) -> DamagedError:
        cause = f"its header is damaged before byte {self.cursor.position:,}. Copy or download it again."
        return DamagedError(self.cursor.source.name, cause)
