"""A protobuf whose large values stay in the file. A short ticket stands in each one's field, until it is written.

A ticket is text, so it also parses as a packed field of any kind of number, and it survives copies and edits.
"""

import re
import struct
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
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
_LEAST_WINDOW, _MOST_WINDOW = 1 << 10, 1 << 18
_MOST_DEPTH = 100  # as in the protobuf runtime
_MOST_FIELDS = 1_000_000  # the runtime is far quicker at a file with more


def hollowed(
    source: Source, routes: Routes, root: str, limit: Limit, least_bytes: int = LEAST_BYTES
) -> tuple[bytes, dict[str, Source]]:
    """The message, with tickets for its values of at least `least_bytes`, and those values by their tickets.

    A file that is cut short, or that is costly to read out of order, comes whole.
    """
    limit.check(source.size, source.name)
    walk = _Walk(source, routes, least_bytes)
    parts = walk.message(root, 0, source.size, 0) if source.is_seekable else None
    if parts is None:
        return read_whole(source, limit), {}
    return b"".join(map(walk.read, parts)), walk.held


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


_Part = bytes | range  # new bytes, or those at these positions of the file


class _Walk:
    def __init__(self, source: Source, routes: Routes, least_bytes: int) -> None:
        self.held = dict[str, Source]()
        self._source, self._routes, self._least_bytes = source, routes, least_bytes
        self._window, self._window_start = b"", 0
        self._fields_left = _MOST_FIELDS

    def message(self, kind: str, start: int, stop: int, depth: int) -> list[_Part] | None:
        """None if it stays as it is. Whatever is wrong with it is left for the parser to find."""
        if depth > _MOST_DEPTH:
            return None
        route = self._routes[kind]
        try:
            large, counts = self._large_fields(route, start, stop)
        except IndexError:
            return None
        parts, kept = list[_Part](), start
        for number, after_tag, body, end in large:
            inside: list[_Part] | None = None
            if route[number] != VALUE:
                inside = self.message(route[number], body, end, depth + 1)
            elif counts[number] == 1:  # a parser joins the pieces of a packed field
                inside = [hold(self._source.slice(body, end - body), self.held)]
            if inside:
                parts += [range(kept, after_tag), varint(sum(map(len, inside))), *inside]
                kept = end
        return [*parts, range(kept, stop)] if parts else None

    def read(self, part: _Part) -> bytes:
        return part if isinstance(part, bytes) else self._source.read(part.start, len(part))

    def _large_fields(
        self, route: Mapping[int, str], at: int, stop: int
    ) -> tuple[list[tuple[int, int, int, int]], Counter[int]]:
        """Those on the route, each with its number and the ends of its tag, length and body. Also, how often each
        number on the route occurs. Raises IndexError where the fields do not fill the message exactly.
        """
        large, counts = [], Counter[int]()
        while at < stop and self._fields_left:
            self._fields_left -= 1
            base = self._window_start
            if not base <= at <= base + len(self._window) - _MOST_HEADER_BYTES:
                base = self._move_window(at)
            tag, after_tag = read_varint(self._window, at - base)
            number, kind = tag >> 3, tag & 7
            if kind in _FIXED_BYTES:
                at = base + after_tag + _FIXED_BYTES[kind]
            elif kind in (0, 2):
                size, body = read_varint(self._window, after_tag)
                at = base + body + (size if kind else 0)
                if kind and size >= self._least_bytes and number in route:
                    large.append((number, base + after_tag, base + body, at))
            else:
                break
            if route.get(number) == VALUE:
                counts[number] += 1
        if at != stop:
            raise IndexError(at)
        return large, counts

    def _move_window(self, at: int) -> int:
        """It grows while the fields are small, and shrinks after a leap over a large one."""
        is_near = 0 <= at - self._window_start < len(self._window) + _LEAST_WINDOW
        size = min(max(2 * len(self._window) * is_near, _LEAST_WINDOW), _MOST_WINDOW)
        self._window, self._window_start = self._source.read(at, min(size, self._source.size - at)), at
        return at
