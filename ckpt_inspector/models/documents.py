"""A folder's JSON files: parsed once, and edited in place so that all other text stays as it was."""

import codecs
import json
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ..core.errors import FixRefusedError
from ..core.source import MemorySource, Source
from ..wire.documents import read_json, read_whole

Keys = tuple[str, ...]

_DECODER = json.JSONDecoder(strict=False)
_BLANK = re.compile(r"\s*")
_MARKS = {  # UTF-32's little-endian mark starts with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_parsed: WeakKeyDictionary[Source, Any] = WeakKeyDictionary()


def parsed(source: Source) -> Any:
    """Shared by all who ask, so none may change it."""
    if source not in _parsed:
        _parsed[source] = read_json(source)
    return _parsed[source]


def edited(source: Source, values: Mapping[Keys, Any], gone: Collection[Keys] = ()) -> Source:
    """With keys set or removed, each by its path. The same source, if all are so already."""
    if not isinstance(parsed(source), dict):
        raise FixRefusedError(f"{source.name} holds no JSON object, so it has no keys to edit.")
    data = read_whole(source)
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    encoding = _MARKS.get(mark) or json.detect_encoding(data)
    errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    text = before = data[len(mark) :].decode(encoding, errors)
    for path in gone:
        text = _without(text, _skip(text, 0), path)
    for path, value in values.items():
        text = _with(text, _skip(text, 0), path, value)
    return source if text == before else MemorySource(source.name, mark + text.encode(encoding, errors))


class _Entry(NamedTuple):
    """One key of an object with its value, and where they lie in the text."""

    key: str
    value: Any
    start: int
    key_end: int
    value_start: int
    end: int


def _skip(text: str, at: int) -> int:
    blank = _BLANK.match(text, at)
    return blank.end() if blank else at


def _entries(text: str, brace: int) -> list[_Entry]:
    """Of the object that opens at `brace`. The text is known to be JSON."""
    entries, at = [], _skip(text, brace + 1)
    while text[at] != "}":
        key, key_end = _DECODER.raw_decode(text, at)
        value_start = _skip(text, _skip(text, key_end) + 1)
        value, end = _DECODER.raw_decode(text, value_start)
        entries.append(_Entry(key, value, at, key_end, value_start, end))
        at = _skip(text, end)
        at = _skip(text, at + 1) if text[at] == "," else at
    return entries


def _with(text: str, brace: int, path: Keys, value: Any) -> str:
    entries, key = _entries(text, brace), path[0]
    old = next((entry for entry in reversed(entries) if entry.key == key), None)  # of a doubled key, the last counts
    if old and path[1:] and isinstance(old.value, dict):
        return _with(text, old.value_start, path[1:], value)
    for inner in reversed(path[1:]):
        value = {inner: value}
    if old and json.dumps(old.value) == json.dumps(value):
        return text
    if not entries:
        return text[:brace] + json.dumps({key: value}) + text[_skip(text, brace + 1) + 1 :]
    lead = text[brace + 1 : entries[0].start]
    spelt = _spelt(text, value, lead)
    if old:
        return text[: old.value_start] + spelt + text[old.end :]
    last, keys = entries[-1], [entry.key for entry in entries]
    comma = text[entries[0].end : entries[1].start] if entries[1:] else "," + (lead or " ")
    new = json.dumps(key) + text[last.key_end : last.value_start] + spelt
    # The libraries sort their keys, and a new one keeps to that.
    if keys == sorted(keys) and (following := next((entry for entry in entries if entry.key > key), None)):
        return text[: following.start] + new + comma + text[following.start :]
    return text[: last.end] + comma + new + text[last.end :]


def _spelt(text: str, value: Any, lead: str) -> str:
    """A value in the file's own style. `lead` is the blank before the keys beside it."""
    if "\n" not in lead:
        return json.dumps(value)
    step = re.search(r"\n([ \t]*)\S", text[_skip(text, 0) :])
    newline = ("\r\n" if "\r\n" in lead else "\n") + lead.rpartition("\n")[2]
    return json.dumps(value, indent=step[1] if step else "").replace("\n", newline)


def _without(text: str, brace: int, path: Keys) -> str:
    entries = _entries(text, brace)
    at = next((n for n in reversed(range(len(entries))) if entries[n].key == path[0]), None)
    if at is None:
        return text
    old = entries[at]
    if path[1:]:
        return _without(text, old.value_start, path[1:]) if isinstance(old.value, dict) else text
    if at + 1 < len(entries):
        start, end = old.start, entries[at + 1].start
    else:
        start, end = (entries[at - 1].end, old.end) if at else (brace + 1, _skip(text, old.end))
    return _without(text[:start] + text[end:], brace, path)  # an earlier one of that name would now count
