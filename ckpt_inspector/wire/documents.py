"""Text and JSON members, in whichever Unicode encoding an editor left them."""

import json
from collections.abc import Callable
from typing import Any

from ..core import limits
from ..core.errors import UnreadableError
from ..core.source import Source


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 survive as lone surrogates, and `encode` restores them."""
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


def read_json(source: Source, file_size: int | None = None, object_hook: Callable[[Any], Any] | None = None) -> Any:
    """`file_size` is for the message, where `source` is only an extract of the file."""
    text = decode(read_whole(source))
    try:
        return json.loads(text, strict=False, object_hook=object_hook)
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or not text.rstrip().endswith("}") or error.pos >= len(text.rstrip()):
            cause = (
                f"the file is cut short: it ends at byte {file_size or source.size:,}, inside its JSON. Copy or "
                "download it again."
            )
        else:
            cause = f"its JSON is damaged at line {error.lineno}, column {error.colno}: {error.msg}."
        raise UnreadableError(source.name, cause) from error
    except (ValueError, RecursionError) as error:
        raise UnreadableError(source.name, f"its JSON cannot be read ({error}).") from error
