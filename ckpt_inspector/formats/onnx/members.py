"""Recognises an ONNX model without the onnx package."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ...core.files import Confidence, Files, Member
from ...core.source import Source
from ...wire.protobuf import read_varint

FILES = Files(
    members=(Member("weights", ".onnx"), Member("data", ".data", Confidence.NO)),
    usual_names=("model.onnx",),
)

GRAPH_FIELD = 7
_MOST_FIELDS = 1000  # before the graph


def probe(source: Source, head: bytes) -> Confidence:
    """A ModelProto starts with its IR version, then some texts and numbers, then the graph."""
    is_first = True
    for number, value in islice(_fields(source, head), _MOST_FIELDS):
        if is_first and not (number == 1 and isinstance(value, int) and 0 < value < 64):
            break
        if number == GRAPH_FIELD and value is None:
            return Confidence.LIKELY
        if not (is_first or 1 < number <= 8 or number == 14):
            break
        is_first = False
    return Confidence.NO


def _fields(source: Source, head: bytes) -> Iterator[tuple[int, int | None]]:
    """Each field's number, and its value if that is a number too. A long doc_string can reach past the head."""
    position = 0
    with suppress(IndexError):
        while position < source.size:
            window = head[position : position + 20]
            if len(window) < 20:
                window = source.read(position, min(20, source.size - position))
            tag, after = read_varint(window, 0)
            value, after = read_varint(window, after)
            if tag & 7 not in (0, 2):
                return
            yield tag >> 3, None if tag & 7 else value
            position += after + (value if tag & 7 else 0)
