"""A protobuf whose large values stay in the file. A short ticket stands in each one's field, until it is written.

A ticket is text, so it also parses as a packed field of any kind of number, and it survives copies and edits.
"""

import re
import struct
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from secrets import token_hex

from ..core.computed import joined
from ..core.limits import Limit
from ..core.source import MemorySource, Source
from .documents import read_whole
from .protobuf import read_varint, varint

# For each kind of message, the fields that lead to large values: the kind that each holds, or VALUE.
Routes = Mapping[str, Mapping[int, str]]
VALUE = ""
LEAST_BYTES = 1 << 14

_TICKET = re.compile(rb"held-at:[0-9a-f]{24}")
_TICKET_BYTES = 32
_FIXED_BYTES = {1: 8, 5: 4}  # by wire type
_MOST_HEADER_BYTES = 20
_LEAST_WINDOW, _MOST_WINDOW = 1 << 13, 1 << 18  # the least takes in a bias between two weights
_MOST_DEPTH = 100  # as in the protobuf runtime
_MOST_FIELDS = 300_000  # the runtime is far quicker at a file with more


def hollowed(
    source: Source, routes: Routes, root: str, limit: Limit, least_bytes: int = LEAST_BYTES
) -> tuple[bytes, dict[str, Source]]:
    """The message, with tickets for its values of at least `least_bytes`, and those values by their tickets.

    A file that is cut short or damaged, or that is costly to read out of order, comes whole.
    """
    limit.check(source.size, source.name)
    walk = _Walk(source, routes, least_bytes)
    if source.is_seekable:
        with suppress(IndexError):
            return b"".join(walk.message(root, 0, source.size, 0)), walk.held
    return read_whole(source, limit), {}


def hold(value: Source, held: dict[str, Source]) -> bytes:
    """Adds a value to `held`, and returns the ticket to put in its field."""
    held[ticket := f"held-at:{token_hex(12)}"] = value
    return ticket.encode()


def ticket_in(field: bytes | Sequence[float], code: str = "") -> str:
    """The key to look up in what is held, or "". Of a packed field, `code` is its type in `struct`: f or d."""
    if len(field) * (struct.calcsize(code) or 1) != _TICKET_BYTES:
        return ""
    data = field if isinstance(field, bytes) else struct.pack(f"<{len(field)}{code}", *field)
    return data.decode() if _TICKET.fullmatch(data) else ""


def held_in(sources: Mapping[str, Source]) -> dict[str, Source]:
    """Those whose keys are tickets."""
    return {key: source for key, source in sources.items() if key.isascii() and ticket_in(key.encode())}


def filled(name: str, data: bytes, held: Mapping[str, Source]) -> Source:
    """A serialized message with the values in place of their tickets. None of them is read yet."""
    places = [found.start() for found in _TICKET.finditer(data) if found[0].decode() in held]

    def body(start: int, stop: int) -> list[Source]:
        if stop - start == _TICKET_BYTES:
            return [held[data[start:stop].decode()]]
        parts, kept, at = list[Source](), start, start
        following = bisect_left(places, start)
        while following < len(places) and places[following] < stop:
            tag, after_tag = read_varint(data, at)
            if tag & 7 != 2:
                at = read_varint(data, after_tag)[1] if tag & 7 == 0 else after_tag + _FIXED_BYTES.get(tag & 7, 0)
                continue
            size, inner = read_varint(data, after_tag)
            at = inner + size
            if places[following] < at:
                inside = body(inner, at)
                parts += [MemorySource(name, data[kept:after_tag] + varint(sum(p.size for p in inside))), *inside]
                kept, following = at, bisect_left(places, at)
        return [*parts, MemorySource(name, data[kept:stop])]

    return joined(name, body(0, len(data))) if places else MemorySource(name, data)


class _Walk:
    """Reads forwards only, so that a large value costs a server one request."""

    def __init__(self, source: Source, routes: Routes, least_bytes: int) -> None:
        self.held = dict[str, Source]()
        self._source, self._routes, self._least_bytes = source, routes, least_bytes
        self._window, self._window_start = b"", 0
        self._fields_left = _MOST_FIELDS

    def message(self, kind: str, start: int, stop: int, depth: int) -> list[bytes]:
        """Raises IndexError at anything that is better left to the parser."""
        route, parts, kept = self._routes[kind], list[bytes](), start
        values = dict[int, bool]()  # whether each is held
        for number, after_tag, body, end in self._fields(start, stop):
            if (inner := route.get(number)) is None:
                continue
            is_large = end - body >= self._least_bytes
            if depth > _MOST_DEPTH or values.get(number):  # a parser would join a ticket to the rest of its field
                raise IndexError(end)
            if inner == VALUE:
                is_large = values[number] = is_large and number not in values
            if is_large:
                parts.append(self._read(kept, after_tag))
                if inner == VALUE:
                    inside = [hold(self._source.slice(body, end - body), self.held)]
                else:
                    inside = self.message(inner, body, end, depth + 1)
                parts += [varint(sum(map(len, inside))), *inside]
                kept = end
        return [*parts, self._read(kept, stop)]

    def _fields(self, at: int, stop: int) -> Iterator[tuple[int, int, int, int]]:
        """Each one's number, and where its tag, its length and its body end. A number has an empty body."""
        while at < stop:
            self._fields_left -= 1
            base = self._window_start
            if not base <= at <= base + len(self._window) - _MOST_HEADER_BYTES:
                base = self._move_window(at)
            tag, after_tag = read_varint(self._window, at - base)
            if (kind := tag & 7) in _FIXED_BYTES:
                size, body = 0, after_tag + _FIXED_BYTES[kind]
            else:
                size, body = read_varint(self._window, after_tag)
            at = base + body + (size if kind == 2 else 0)
            if at > stop or kind not in (0, 1, 2, 5) or self._fields_left < 0:
                raise IndexError(at)
            yield tag >> 3, base + after_tag, base + body, at

    def _read(self, start: int, stop: int) -> bytes:
        base = self._window_start
        if base <= start and stop <= base + len(self._window):
            return self._window[start - base : stop - base]
        return self._source.read(start, stop - start)

    def _move_window(self, at: int) -> int:
        """It grows while the fields are small, and shrinks after a leap over a large one."""
        is_near = 0 <= at - self._window_start < len(self._window) + _LEAST_WINDOW
        size = min(max(2 * len(self._window) * is_near, _LEAST_WINDOW), _MOST_WINDOW)
        self._window, self._window_start = self._source.read(at, min(size, self._source.size - at)), at
        return at
