"""The JSON of a header. It is read leniently, and each thing that the library's parser refuses is noted as a flaw."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from math import prod
from operator import itemgetter, le
from typing import Any, NamedTuple

from ...core import limits
from ...core.errors import CheckpointError, DamagedError
from ...core.source import Source
from ...core.tensor import Shape
from ...core.text import listed
from .dtypes import BITS, DTYPES, LABELS, PAIRS

METADATA = "__metadata__"
_SPACE = " \t\r\n"

Layout = tuple[Shape, str, int | None]  # shape, dtype, and size in bytes if we know the type
Entry = tuple[int, int, Layout]  # with its offsets


# An entry as the library and `json.dumps` write it, up to the next one: its name, its layout and its offsets.
# Looking for the end of a name or layout is quicker than testing each character, so they are checked afterwards.
_USUAL_ENTRY = re.compile(
    r'"([^"]*+)": ?\{("dtype":[^]]{0,200}+\]), ?"data_offsets": ?\[([0-9]++, ?[0-9]++)\]\}(?:, ?(?=")|\} *+\Z)'
)
_USUAL_LAYOUT = re.compile(r'"dtype": ?"[A-Z0-9_]++", ?"shape": ?\[[0-9, ]*+\]')


class Entries(NamedTuple):
    """A header's entries, as columns."""

    names: list[str]
    starts: list[int]
    stops: list[int]
    shapes: list[Shape]
    dtypes: list[str]
    nbytes: list[int | None]

    @classmethod
    def of(cls, names: list[str], starts: list[int], stops: list[int], layouts: list[Layout]) -> "Entries":
        return cls(names, starts, stops, *(list(map(itemgetter(field), layouts)) for field in range(3)))

    def lie_end_to_end(self) -> bool:
        return self.starts == [0, *self.stops][:-1]

    def by_offset(self) -> "Entries":
        if self.lie_end_to_end():
            return self
        order = sorted(range(len(self.names)), key=list(zip(self.starts, self.stops, strict=True)).__getitem__)
        columns: list[list[Any]] = [[column[index] for index in order] for column in self]
        return Entries(*columns)


class Header(NamedTuple):
    entries: Entries
    metadata: Mapping[str, Any] | None
    flaws: list[str]  # each completes "its header ..."


def read_header(source: Source) -> Header:
    """`source` is the header alone."""
    limits.HEADER_BYTES.check(source.size, source.name)
    text = str(source.elements("u1").data, "utf-8", "surrogateescape")  # `read` would copy it once more
    limits.TENSORS.check(text.count('"data_offsets"'), source.name)
    entries, metadata, flaws = _as_usual(text, source.name) or _however_written(text, source.name)
    if not isinstance(metadata, dict | None):
        metadata = {"metadata": metadata}
        flaws.append("has metadata that is no map of keys")
    if others := [key for key, value in (metadata or {}).items() if not isinstance(value, str)]:
        flaws.append(f"has metadata that is not text ({listed(others)})")
    if (words := "".join(entries.names) + json.dumps(metadata, ensure_ascii=False)) != as_unicode(words):
        flaws.append("has a name or a text that is not UTF-8")
    return Header(entries, metadata, flaws)


def _however_written(text: str, file: str) -> Header:
    parser = _Parser(file)
    found = parser.parse(text)
    if not isinstance(found, dict):
        raise DamagedError(file, "its header is not a JSON object of tensors, so it is damaged.")
    metadata = found.pop(METADATA, None)
    if set(map(type, found.values())) - {tuple}:
        key = next(key for key, entry in found.items() if type(entry) is not tuple)
        raise DamagedError(file, f"the header's entry for {key!r} is damaged.")
    columns = (list(map(itemgetter(field), found.values())) for field in range(3))
    return Header(Entries.of(list(found), *columns), metadata, list(parser.flaws))


def _as_usual(text: str, file: str) -> Header | None:
    """The same, a column at a time and so twice as fast, or None unless it is metadata and then only usual entries."""
    if not text.rstrip(" ").endswith("]}}"):
        return None
    pieces = _USUAL_ENTRY.split(text)
    names, layouts = pieces[1::4], pieces[2::4]
    if not names or any(pieces[4::4]) or len({METADATA, *names}) <= len(names):
        return None
    opening, comma, space = pieces[0].rpartition(",")
    if pieces[0] != "{" and not (comma and space in ("", " ") and opening.endswith("}")):
        return None
    parser, distinct, letters = _Parser(file), set(layouts), "".join(names)
    if "\\" in letters or not letters.isprintable() or not all(map(_USUAL_LAYOUT.fullmatch, distinct)):
        return None
    try:
        before = parser.parse((opening or "{") + "}")
        offsets = json.loads(f"[{','.join(pieces[3::4])}]")
        samples = parser.parse("[" + ",".join(f'{{{each},"data_offsets":[0,0]}}' for each in distinct) + "]")
    except (CheckpointError, ValueError):
        return None
    starts, stops = offsets[::2], offsets[1::2]
    is_sound = all(type(entry) is tuple for entry in samples) and all(map(le, starts, stops))
    if not is_sound or parser.flaws or not isinstance(before, dict) or before.keys() - {METADATA}:
        return None
    layout_of = {each: entry[2] for each, entry in zip(distinct, samples, strict=True)}
    return Header(Entries.of(names, starts, stops, list(map(layout_of.__getitem__, layouts))), before.get(METADATA), [])


def as_unicode(text: str) -> str:
    """With `?` for each byte that was not UTF-8, and for each half of a surrogate pair."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def as_text(metadata: Mapping[str, Any] | None) -> dict[str, str] | None:
    """As the library takes it: any other value becomes its JSON."""
    if metadata is None:
        return None
    return {as_unicode(k): as_unicode(v) if isinstance(v, str) else json.dumps(v) for k, v in metadata.items()}


class _Parser:
    def __init__(self, file: str) -> None:
        self._file = file
        self.flaws: dict[str, None] = {}
        self._layout_of = lru_cache(None, typed=True)(self._layout)

    def parse(self, text: str, strict: bool = True) -> Any:
        decoder = json.JSONDecoder(object_pairs_hook=self._object, parse_constant=self._constant, strict=strict)
        try:
            value, end = decoder.raw_decode(text, len(text) - len(text.lstrip(_SPACE)))
        except (ValueError, RecursionError) as error:
            if not (strict and "control character" in str(error)):
                cause = f"the JSON of its header is damaged ({error}). Copy or download it again."
                raise DamagedError(self._file, cause) from error
            self.flaws["has a raw control character, such as a line break, in a text"] = None
            return self.parse(text, strict=False)
        if text[end:].strip(_SPACE):
            self.flaws["is padded with something other than spaces"] = None
        return value

    def _constant(self, name: str) -> float:
        self.flaws[f"holds {name}, which is not JSON"] = None
        return float(name)

    def _object(self, pairs: list[tuple[str, Any]]) -> Entry | dict[str, Any]:
        """Takes each entry as it is parsed, so that a header of very many never stands in memory as dicts and lists."""
        found = dict(pairs)
        try:
            (start, stop), shape = found["data_offsets"], found["shape"]
            if type(start) is type(stop) is int and 0 <= start <= stop and type(shape) is list:
                if len(found) < len(pairs):
                    self.flaws["repeats a field of a tensor"] = None
                return start, stop, self._layout_of(found["dtype"], *shape)
        except (LookupError, TypeError, ValueError):
            pass
        if len(found) < len(pairs) and len(maps := [value for key, value in pairs if key == METADATA]) > 1:
            self.flaws["holds its metadata twice"] = None
            with suppress(AttributeError):
                found[METADATA] = {key: value for each in maps for key, value in each.items()}
        return found

    def _layout(self, label: str, *shape: int) -> Layout:
        limits.RANK.check(len(shape), self._file)
        if not isinstance(label, str) or any(type(n) is not int or not 0 <= n < 1 << 64 for n in shape):
            raise ValueError("this is no type and shape")
        if label not in BITS:
            proper = LABELS.get(label.lower(), label.upper())
            if proper not in DTYPES:
                return shape, label, None
            self.flaws[f"spells the type {proper} as {label}"] = None
            label = proper
        size, spare_bits = divmod(prod(shape) * BITS[label], 8)
        if spare_bits:
            raise ValueError("it does not end with a byte")
        if label == "F4" and shape[-1] % 2 == 0:
            return (*shape[:-1], shape[-1] // 2), PAIRS, size
        return shape, DTYPES.get(label, label), size
