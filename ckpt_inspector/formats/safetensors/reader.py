"""Reads a file, or an index with all its shards."""

from collections.abc import Mapping, Sequence

from ...core.damage import Attempts
from ...core.errors import UnreadableError
from ...core.folder import Folder
from ...core.format import HEAD_BYTES
from ...core.text import listed
from ...wire.impostors import genuine
from ...wire.shard_index import index_listing, read_index
from .contents import SafetensorsContents
from .members import is_shard
from .shard import Shard, ShardTensor, read_shard


def read(folder: Folder, entry: str) -> SafetensorsContents:
    index_name = index_listing(folder, entry) if is_shard(folder.open(entry).head(HEAD_BYTES)) else entry
    index = read_index(folder.open(index_name)) if index_name else None
    homes: dict[str, str] = index["weight_map"] if index else {}
    names, attempt = sorted(set(homes.values())) if index else [entry], Attempts()
    shards = {
        name: shard for name in names if (shard := attempt(lambda n: read_shard(n, genuine(folder.open(n))), name))
    }
    attempt.require(shards or index)
    tensors, mismatches = (
        _indexed(folder.path(index_name), homes, shards) if index_name else (shards[entry].tensors, [])
    )
    return SafetensorsContents(
        name=index_name or entry,
        members=tuple(filter(folder.has, [index_name, *names])) if index_name else (entry,),
        tensors=tensors,
        damage=(*attempt.damage, *(error for shard in shards.values() for error in shard.damage), *mismatches),
        shards={name: shard.metadata for name, shard in shards.items()},
        index=index,
        header_bytes={name: shard.header_bytes for name, shard in shards.items()},
    )


def _indexed(
    file: str, homes: Mapping[str, str], shards: Mapping[str, Shard]
) -> tuple[Sequence[ShardTensor], list[UnreadableError]]:
    """The tensors of the shards and of their index, and where the two disagree."""
    tensors, damage = dict[str, ShardTensor](), []
    repeated = [t.name for shard in shards.values() for t in shard.tensors if tensors.setdefault(t.name, t) is not t]
    if repeated:
        damage.append(UnreadableError(file, f"several shards hold {listed(repeated)}."))
    absent = [
        ShardTensor(name=n, shape=None, dtype=None, shard=shard) for n, shard in homes.items() if n not in tensors
    ]
    if unlisted := [tensor.name for tensor in absent if tensor.shard in shards]:
        cause = f"it lists {listed(unlisted)}, which no shard holds. The files come from different saves."
        damage.append(UnreadableError(file, cause))
    return (*tensors.values(), *absent), damage
