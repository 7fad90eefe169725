"""The header of a GGUF file: typed metadata, then a description of each tensor."""

import struct
from typing import Any, NamedTuple

from ...core import limits
from ...core.errors import DamagedError, UnsupportedError
from ...core.source import Cursor, Source

_SCALARS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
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
    metadata: dict[str, Any]
    described: list[Description]
    alignment: int
    start: int  # of the values


def read_header(source: Source) -> Header:
    fields = _Fields(source)
    tensor_count, key_count = fields.size(), fields.size()
    limits.TENSORS.check(max(tensor_count, key_count), source.name)
    metadata = {fields.text(): fields.value(fields.number("I")) for _ in range(key_count)}
    described = [fields.description() for _ in range(tensor_count)]
    alignment, end = metadata.get("general.alignment", _DEFAULT_ALIGNMENT), fields.cursor.position
    if not isinstance(alignment, int) or alignment < 1:
        raise DamagedError(source.name, f"its alignment is {alignment!r:.40}, so it is damaged.")
    return Header(fields.version, fields.order == ">", metadata, described, alignment, end + -end % alignment)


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

    def value(self, kind: int, depth: int = 0) -> object:
        if kind in _SCALARS:
            return self.number(_SCALARS[kind])
        if kind == _STRING:
            return self.text()
        limits.NESTING.check(depth, self.cursor.source.name)
        if kind != _ARRAY:
            raise self._damaged()
        inner, count = self.number("I"), self.size()
        self._bounded(count, struct.calcsize("<" + _SCALARS.get(inner, self._size)))
        limits.HEADER_BYTES.check(8 * count, self.cursor.source.name)  # what its list takes
        if inner in _SCALARS:
            return list(self.cursor.unpack(f"{self.order}{count}{_SCALARS[inner]}"))
        return [self.value(inner, depth + 1) for _ in range(count)]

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
