"""Text and JSON members, in whichever Unicode encoding an editor left them."""

import json
import re
from collections.abc import Callable
from typing import Any

from ..core import limits
from ..core.errors import DamagedError, TruncatedError, UnsupportedError
from ..core.source import Source

_LAST_WORD = re.compile(r"[\w.+\\\ufffd-]*[\s\0]*")
# What people type, where the parser stops.
_SLIPS = {
    re.compile(r"//|/\*|#"): "JSON has no comments. Delete this one",
    re.compile("['\u2018\u2019\u201c\u201d]"): 'JSON takes only straight double quotes. Write "',
    re.compile(r"(True|False|None)\b"): "this is Python's spelling. Write true, false or null",
}


def decode(data: bytes) -> str:
    """The one way from a file's bytes to text: UTF-8, UTF-16 or UTF-32, with or without a BOM.

    Bytes that are not UTF-8 survive as lone surrogates, and `encode` restores them.
    """
    encoding = json.detect_encoding(data)
    return data.decode(encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")


def encode(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # half of a surrogate pair, from a JSON escape
        return text.encode("utf-8", "backslashreplace")


def read_whole(source: Source, limit: limits.Limit = limits.HEADER_BYTES) -> bytes:
    """For what has to be parsed in one piece."""
    limit.check(source.size, source.name)
    return source.read()


def read_json(
    source: Source,
    file_size: int | None = None,
    object_hook: Callable[[Any], Any] | None = None,
    counting: tuple[limits.Limit, str] | None = None,
) -> Any:
    """`file_size` is for the message, where `source` is only an extract of the file.

    `counting` is a limit, and the key that each thing under it has once. Too many are refused before they are parsed.
    """
    text = decode(read_whole(source))
    if counting:
        counting[0].check(text.count(f'"{counting[1]}"'), source.name)
    try:
        return json.loads(text, strict=False, object_hook=object_hook)
    except json.JSONDecodeError as error:
        raise _why_not_json(source.name, file_size or source.size, error) from error
    except (ValueError, RecursionError) as error:  # Python's own bounds on nesting and on digits
        raise UnsupportedError.variant(source.name, f"such JSON ({error})") from error


def _why_not_json(file: str, size: int, error: json.JSONDecodeError) -> DamagedError:
    place = f"line {error.lineno}, column {error.colno}"
    if error.msg == "Extra data":
        return DamagedError(file, f"other text follows its JSON, at {place}. Delete that text.")
    if error.doc[error.pos :].strip() and not error.doc[: error.pos].strip():
        return DamagedError(file, f"it starts with {error.doc.lstrip()[:16]!r}, not with JSON. Delete what is no JSON.")
    before = error.doc[: error.pos + error.msg.startswith("Illegal trailing comma")].rstrip()  # as Python 3.13 has it
    if before.endswith(",") and error.doc[len(before) :].lstrip().startswith(("}", "]")):
        line = before.count("\n") + 1
        return DamagedError(file, f"its JSON is damaged at line {line}: a comma follows the last item. Delete it.")
    # A cut leaves a string open, or at most the start of a word or a number.
    if error.msg.startswith("Unterminated") or _LAST_WORD.fullmatch(error.doc, error.pos):
        cause = f"the file is cut short: it ends at byte {size:,}, inside its JSON. Copy or download it again."
        return TruncatedError(file, cause)
    slips = (words for slip, words in _SLIPS.items() if slip.match(error.doc, error.pos))
    return DamagedError(file, f"its JSON is damaged at {place}: {next(slips, error.msg)}.")
