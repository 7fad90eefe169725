"""JSON whose base64 tensors stay in the file: only the text around them is parsed."""

import json
import re
import uuid
from dataclasses import dataclass
from typing import Any

from ...core import limits
from ...core.computed import joined
from ...core.contents import Output
from ...core.source import CHUNK_BYTES, MemorySource, Source
from ...wire.dmlc_json import refused_spelling
from ...wire.documents import decode, encode, read_json, read_whole

# A string that starts as a blob does: in base64, or in base64 twice with a length in between.
_PAYLOAD = re.compile(rb'"(?=P6G0lvBAXt0|[A-Za-z0-9+/]{12}NkcwbHZCQVh0)')
_LOOKAHEAD = 32
_ESCAPE = re.compile(r"\\(u00[01][0-9a-f]|.)")


@dataclass(frozen=True, eq=False)
class Document:
    """In `data` a payload is a string of `mark` and its number in `payloads`. An edit may put a `Source` there."""

    data: Any
    mark: str
    payloads: tuple[Source, ...]
    file: str
    misspelling: str = ""  # what the reader of TVM up to 0.16 refuses in the text

    def text_of(self, value: object) -> Source:
        if isinstance(value, Source):
            return value
        if isinstance(value, str) and value.startswith(self.mark):
            return self.payloads[int(value.removeprefix(self.mark))]
        return MemorySource(self.file, encode("".join(str(value).split())))

    def output(self, name: str, *, raw_controls: bool) -> Output:
        """TVM's old reader knows no \\u, \\b or \\f, so `raw_controls` writes those characters as they are."""
        payloads = list(self.payloads)

        def hold(source: Source) -> str:
            payloads.append(source)
            return f"{self.mark}{len(payloads) - 1}"

        text = json.dumps(self.data, ensure_ascii=False, indent=2, default=hold)
        if raw_controls:
            text = _ESCAPE.sub(lambda m: json.loads(f'"{m[0]}"') if m[1][0] in "ubf" else m[0], text)
        pieces = re.split(rf"{self.mark}(\d+)", text)
        parts = [payloads[int(p)] if n % 2 else MemorySource(name, encode(p)) for n, p in enumerate(pieces)]
        return Output.copied(name, joined(name, parts))


def read_document(source: Source) -> Document:
    encoding = refused_spelling(source.head(4))
    if not json.detect_encoding(source.head(4)).startswith("utf-8"):
        source = MemorySource(source.name, encode(decode(read_whole(source))))
    mark, payloads = f"{uuid.uuid4().hex}-", list[Source]()
    skeleton, position = bytearray(), 0
    while position < source.size:
        window = source.read(position, min(CHUNK_BYTES // 16, source.size - position))
        found = _PAYLOAD.search(window)
        taken = found.end() if found else len(window) - _LOOKAHEAD * (position + len(window) < source.size)
        skeleton += window[:taken]
        position += taken
        limits.HEADER_BYTES.check(len(skeleton), source.name)
        if found and (end := _end_of_plain_string(source, position)):
            skeleton += f'{mark}{len(payloads)}"'.encode()
            payloads.append(source.slice(position, end - position))
            position = end + 1
    data = read_json(MemorySource(source.name, skeleton), file_size=source.size, counting=(limits.NODES, "type_key"))
    return Document(data, mark, tuple(payloads), source.name, encoding or refused_spelling(bytes(skeleton)))


def _end_of_plain_string(source: Source, position: int) -> int | None:
    """None if the string has escapes or no end, which leaves it to the JSON parser."""
    count = 4096
    while position < source.size:
        chunk = source.read(position, min(count, source.size - position))
        end = chunk.find(b'"')
        if chunk.find(b"\\", 0, end if end >= 0 else None) >= 0:
            return None
        if end >= 0:
            return position + end
        position, count = position + len(chunk), min(4 * count, CHUNK_BYTES)
    return None
