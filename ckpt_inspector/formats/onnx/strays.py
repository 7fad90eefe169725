"""Looks beside a model for external data that is not where the model says."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress

from ...core.damage import Attempts
from ...core.folder import Folder, is_clutter
from ...core.source import Source
from ...wire.protobuf import Message
from .tensors import all_tensors, external, stored_bytes

_DATA_ENDINGS = (".data", "_data")


def find_strays(
    model: Message, folder: Folder, entry: str, present: Collection[str]
) -> Mapping[str, Mapping[str, Source]]:
    """For each absent file, those that end just where its last tensor does. A namesake rules out the others."""
    ends = defaultdict[str, int](int)
    for proto in all_tensors(model):
        if (place := external(proto)) and (location := place.get("location")) and location not in present:
            with suppress(ValueError):
                length = int(place.get("length", 0)) or stored_bytes(proto)
                ends[location] = max(ends[location], int(place.get("offset", 0)) + (length or 0))
    if not ends:
        return {}
    by_size = defaultdict[int, dict[str, Source]](dict)
    for name in folder.names():
        is_worth_a_look = not folder.is_remote or name.endswith(_DATA_ENDINGS)
        is_free = name != entry and name not in present and not is_clutter(name) and not name.endswith(".onnx")
        if is_worth_a_look and is_free and (source := Attempts()(folder.open, name)):
            by_size[source.size][name] = source
    found = {}
    for location, end in ends.items():
        if end and (fitting := by_size.get(end)):
            name = location.replace("\\", "/").rpartition("/")[2]
            found[location] = {name: fitting[name]} if name in fitting else fitting
    return found
