"""Recognises safetensors files and their indexes."""

import re
from collections.abc import Sequence

from ...core.folder import Folder
from ...core.format import Candidate, Confidence
from ...core.source import Source
from ...wire.shard_index import Sharding

SHARDING = Sharding((".safetensors",))


def probe(source: Source, head: bytes) -> Confidence:
    # A header of under 4 GiB, which is a JSON object.
    is_shard = re.match(rb'.{4}\0{4}\s*\{\s*["}]', head, re.DOTALL)
    return Confidence.SURE if is_shard or SHARDING.is_index(source, head) else Confidence.NO


def find(folder: Folder, recognised: Sequence[str]) -> list[Candidate]:
    return SHARDING.find(folder, recognised, _each_alone)


def _each_alone(folder: Folder, names: Sequence[str]) -> list[Candidate]:
    prefixes = {name: name.partition(".safetensors")[0] for name in names}
    return [Candidate(name, (name,), prefix, prefix) for name, prefix in prefixes.items()]
