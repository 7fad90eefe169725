"""Reads a file, or an index with all its shards."""

from ...core.folder import Folder
from .contents import SafetensorsContents
from .members import FILES
from .shard import ShardTensor, read_shard


def read(folder: Folder, entry: str, alone: bool = False) -> SafetensorsContents:
    found = FILES.read(folder, entry, lambda name: read_shard(name, folder.open(name)), alone)
    absent = [ShardTensor(name=name, shape=None, dtype=None, shard=shard) for name, shard in found.absent.items()]
    return SafetensorsContents(
        name=found.name,
        members=found.members,
        tensors=(*found.tensors, *absent) if absent else found.tensors,
        damage=found.damage,
        shards={name: shard.metadata for name, shard in found.shards.items()},
        shard_set=found.shard_set,
        flaws={name: shard.flaws for name, shard in found.shards.items() if shard.flaws},
        header_bytes={name: shard.header_bytes for name, shard in found.shards.items()},
    )
