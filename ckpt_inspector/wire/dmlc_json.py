"""The JSON reader of MXNet and of TVM up to 0.16, which takes less than ours does."""

import json
import re

_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_KNOWN_ESCAPES = frozenset({rb"\"", rb"\\", rb"\n", rb"\r", rb"\t"})


def refused_spelling(data: bytes) -> str:
    """What that reader would trip over in this JSON text, if anything."""
    if (encoding := json.detect_encoding(data)) != "utf-8":
        return "a byte order mark" if encoding == "utf-8-sig" else f"the encoding {encoding.upper()}"
    unknown = next((match[0] for match in _ESCAPE.finditer(data) if match[0] not in _KNOWN_ESCAPES), None)
    return f"the escape {unknown.decode('latin-1')}" if unknown else ""
