"""Recognises an ONNX model without the onnx package."""

import sys
from bisect import bisect_right
from collections.abc import Sequence

from ...core.folder import Folder, loosely
from ...core.format import Candidate, Confidence
from ...core.source import Source
from ...wire.protobuf import leading_fields

GRAPH_FIELD = 7


def probe(source: Source, head: bytes) -> Confidence:
    """A ModelProto starts with its IR version, then some texts and numbers, then the graph."""
    match list(leading_fields(head)):
        case [(1, int(version)), *rest] if 0 < version < 64:
            for number, value in rest:
                if number == GRAPH_FIELD and isinstance(value, bytes):
                    return Confidence.LIKELY
                if not (1 < number <= 8 or number == 14):
                    break
    return Confidence.NO


def find(folder: Folder, recognised: Sequence[str]) -> list[Candidate]:
    """Only parsing would tell which files are a model's external data, so those that are named after it count."""
    present = {loosely(name): name for name in folder.names()}
    names = sorted(present)
    candidates = []
    for name in recognised:
        stem, loose = name.removesuffix(".onnx"), loosely(name)
        longer = names[bisect_right(names, loose) : bisect_right(names, loose + chr(sys.maxunicode))]
        data = [present[other] for other in (*longer, f"{loose.removesuffix('.onnx')}.data") if other in present]
        candidates.append(Candidate(name, (name, *data), stem, stem))
    return candidates
