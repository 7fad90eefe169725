"""The JSON index that says which shard holds each tensor."""

from contextlib import suppress
from typing import Any

from ..core.errors import UnreadableError
from ..core.folder import Folder, loosely, stays_inside
from ..core.source import Source
from .documents import decode, read_json
from .impostors import genuine


def is_index(source: Source, head: bytes, shard_suffix: str) -> bool:
    text = decode(head)
    is_marked = '"weight_map"' in text and (
        f'{shard_suffix}"' in text or f"{shard_suffix}.index" in source.name.lower()
    )
    return text.lstrip().startswith("{") and is_marked


def read_index(source: Source) -> dict[str, Any]:
    index: dict[str, Any] = read_json(genuine(source))
    shards = index.get("weight_map") if isinstance(index, dict) else None
    if not isinstance(shards, dict) or not all(isinstance(shard, str) for shard in shards.values()):
        raise UnreadableError(source.name, 'this is no index of shards: it lacks a "weight_map" of file names.')
    for shard in set(shards.values()):
        if not stays_inside(shard):
            raise UnreadableError(source.name, f"the shard {shard!r} lies outside its folder, and is not read.")
    return index


def shards_of(folder: Folder, name: str) -> list[str]:
    """Empty if this is no readable index."""
    with suppress(UnreadableError):
        if name.lower().endswith(".json"):
            return sorted(set(read_index(folder.open(name))["weight_map"].values()))
    return []


def index_listing(folder: Folder, shard: str) -> str | None:
    """The index beside a shard that lists it."""
    return indexes_by_shard(folder).get(loosely(shard))


def indexes_by_shard(folder: Folder) -> dict[str, str]:
    """By the loose names of the shards. Of several indexes that list a shard, the first counts."""
    indexes = [name for name in folder.names() if ".index" in name.lower()]
    return {loosely(shard): name for name in reversed(indexes) for shard in shards_of(folder, name)}
