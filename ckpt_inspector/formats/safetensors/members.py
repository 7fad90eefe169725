"""Recognises safetensors files and their indexes."""

import re
from collections.abc import Sequence

from ...core.folder import Folder, loosely
from ...core.format import Candidate, Confidence
from ...core.source import Source
from ...wire.shard_index import indexes_by_shard, is_index, shards_of


def is_shard(head: bytes) -> bool:
    """A header of under 4 GiB, which is a JSON object."""
    return bool(re.match(rb'.{4}\0{4}\s*\{\s*["}]', head, re.DOTALL))


def probe(source: Source, head: bytes) -> Confidence:
    return Confidence.SURE if is_shard(head) or is_index(source, head, ".safetensors") else Confidence.NO


def find(folder: Folder, recognised: Sequence[str]) -> list[Candidate]:
    candidates = {}
    indexes = indexes_by_shard(folder)
    for entry in dict.fromkeys(indexes.get(loosely(name), name) for name in recognised):
        prefix = entry.partition(".safetensors")[0]
        candidates[entry] = Candidate(entry, (entry, *shards_of(folder, entry)), prefix, prefix)
    return list(candidates.values())


def look_around(folder: Folder, entry: str) -> None:
    if shard := re.fullmatch(r"(.*)-\d+-of-\d+\.safetensors", entry):
        folder.look_for([f"{shard[1]}.safetensors.index.json"])
