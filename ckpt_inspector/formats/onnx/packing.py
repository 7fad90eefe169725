"""Lays external data out anew, without reading it."""

from collections import defaultdict
from collections.abc import Mapping

from ...core.computed import joined
from ...core.source import MemorySource, Source
from ...translation.streaming import PAGE
from ...wire.hollow import held_in
from ...wire.protobuf import Message
from .tensors import all_tensors, external, stored_bytes

_ALIGNMENT = 16


def repacked(model: Message, files: Mapping[str, Source], values: Mapping[str, Source]) -> dict[str, Source]:
    """Files with only what the model uses, whose offsets are changed in place. `values` replace initializers' bytes.

    A file of which a part cannot be found stays as it is.
    """
    held, count = defaultdict(list), len(model.graph.initializer)
    for position, proto in enumerate(all_tensors(model)):
        if (place := external(proto)) and place.get("location") in files:
            held[place["location"]].append((proto, place, values.get(proto.name) if position < count else None))
    result = held_in(files)
    for location, tensors in held.items():
        file = files[location]
        spans = [None if new else _span(proto, place, file) for proto, place, new in tensors]
        is_whole = all(span or new for span, (_, _, new) in zip(spans, tensors, strict=True))
        parts: list[Source] = [] if is_whole else [file]
        end, starts = sum(part.size for part in parts), dict[object, int]()
        for span, (proto, _, new) in zip(spans, tensors, strict=True):
            if not (data := new or (file.slice(*span) if span and is_whole else None)):
                continue
            if (key := span or proto.name) not in starts:  # tensors may share their bytes
                gap = -end % (PAGE if data.size >= 16 * PAGE else _ALIGNMENT)
                parts += [MemorySource(file.name, bytes(gap)), data]
                starts[key], end = end + gap, end + gap + data.size
            del proto.external_data[:]
            for name, value in (("location", location), ("offset", starts[key]), ("length", data.size)):
                proto.external_data.add(key=name, value=str(value))
        result[location] = joined(file.name, parts)
    return result


def _span(proto: Message, place: Mapping[str, str], file: Source) -> tuple[int, int] | None:
    offset, size = place.get("offset", "0"), stored_bytes(proto)
    if size is None or not offset.isdecimal() or not 0 <= size <= file.size - int(offset):
        return None
    return int(offset), size
