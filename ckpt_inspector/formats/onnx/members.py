"""Recognises an ONNX model without the onnx package."""

import sys
from bisect import bisect_right
from collections.abc import Sequence

from ...core.folder import Folder
from ...core.format import Candidate, Confidence
from ...core.source import Source
from ...wire.protobuf import leading_fields

_GRAPH = 7


def probe(source: Source, head: bytes) -> Confidence:
    """A ModelProto starts with its IR version, then some texts and numbers, then the graph."""
    match list(leading_fields(head)):
        case [(1, int(version)), *rest] if 0 < version < 64:
            for number, value in rest:
                if number == _GRAPH and isinstance(value, bytes):
                    return Confidence.LIKELY
                if not (1 < number <= 8 or number == 14):
                    break
    return Confidence.NO


def find(folder: Folder, recognised: Sequence[str]) -> list[Candidate]:
    """Only parsing would tell which files are a model's external data, so those that are named after it count."""
    names = folder.names()
    present = set(names)
    candidates = []
    for name in recognised:
        stem = name.removesuffix(".onnx")
        longer = names[bisect_right(names, name) : bisect_right(names, name + chr(sys.maxunicode))]
        candidates.append(Candidate(name, (name, *longer, *(present & {f"{stem}.data"})), stem, stem))
    return candidates
