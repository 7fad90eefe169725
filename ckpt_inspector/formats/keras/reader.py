"""Reads an HDF5 file, a .keras archive, or weights in shards."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from ...core.errors import DamagedError, UnreadableError, UnsupportedError
from ...core.files import Confidence, Member
from ...core.folder import Folder
from ...core.source import Source
from ...core.tensor import Tensor
from ...core.text import listed
from ...wire.documents import read_json
from ...wire.hdf5 import MAGIC, Attributes, read_hdf5
from ...wire.shard_index import ShardedFiles
from ...wire.streams import spooled
from ...wire.zip import first_member_name, is_zip, read_what_is_whole
from .contents import KerasContents
from .groups import plain
from .stored import role_of
from .writer import CONFIG, METADATA, WEIGHTS, index_key

FILES = ShardedFiles(
    members=(Member("weights", ".h5"), Member("weights", ".keras")),
    other_names={Confidence.SURE: r"\.hdf5$"},
    counts_steps=True,
    shard_ending=".weights.h5",
    shard_number=re.compile(r"[-_]\d{3,6}-of-\d+(?=\.)|_\d{5}(?=\.weights\.h5$)"),
    index_suffix=".weights.json",
    index_key=index_key,
)

_PROBE_BYTES = 1 << 20


def probe(source: Source, head: bytes) -> Confidence:
    if head.startswith(MAGIC):  # any other HDF5 file can be listed too
        return Confidence.SURE if b"keras_version" in source.head(_PROBE_BYTES) else Confidence.POSSIBLE
    is_archive = first_member_name(head) == METADATA.encode() and b"keras_version" in head
    return Confidence.SURE if is_archive or FILES.is_index(source, head) else Confidence.NO


def read(folder: Folder, entry: str) -> KerasContents:
    found = FILES.read(folder, entry, lambda name: _read_file(name, folder.open(name)))
    if found.shard_set is None:
        whole = found.shards[entry]
        return replace(whole, damage=(*whole.damage, *_without_index(folder.path(entry), whole)))
    attributes: dict[str, Attributes] = {}
    for path, own in (item for shard in found.shards.values() for item in shard.attributes.items()):
        attributes[path] = {**own, **attributes.get(path, {})}
    return KerasContents(
        name=found.name,
        members=found.members,
        tensors=found.tensors,
        damage=found.damage,
        attributes=attributes,
        skipped_attributes=[name for shard in found.shards.values() for name in shard.skipped_attributes],
        shards={name: shard.attributes.keys() for name, shard in found.shards.items()},
        shard_set=found.shard_set,
    )


def _read_file(name: str, source: Source) -> KerasContents:
    return _read_archive(name, source) if is_zip(source.head(4)) else _read_hdf5(name, source)


def _read_archive(name: str, source: Source) -> KerasContents:
    members, cut = read_what_is_whole(source)
    if absent := [member for member in (METADATA, CONFIG, WEIGHTS) if member not in members]:
        if cut:
            raise cut.error
        if others := [member for member in members if member.startswith("model.weights.") and member != WEIGHTS]:
            raise UnsupportedError.variant(source.name, f".keras archives whose weights are in {others[0]}")
        raise DamagedError(source.name, f"this .keras archive lacks {listed(absent)}. Save or download it again.")
    stored, about = members[WEIGHTS], read_json(members[METADATA])
    weights = _read_hdf5(name, spooled(stored.name, stored.chunks()) if stored.compressed else stored)
    return replace(
        weights,
        damage=(*weights.damage, *([cut.error] if cut else [])),
        is_archive=True,
        config=read_json(members[CONFIG]),
        about=about if isinstance(about, dict) else {},
        assets={name: member for name, member in members.items() if name not in (METADATA, CONFIG, WEIGHTS)},
    )


def _read_hdf5(name: str, source: Source) -> KerasContents:
    found = read_hdf5(source)
    root, damage = found.attributes[""], list(found.damage)
    try:
        config = json.loads(plain(root["model_config"])) if "model_config" in root else None
    except (ValueError, TypeError, RecursionError) as error:
        config = None
        damage.append(DamagedError(source.name, f"its model_config is damaged ({error})."))
    tensors = []
    for path in sorted([*found.datasets, *found.unreadable]):
        each = found.datasets.get(path)
        shape, dtype, data = (each.shape, each.dtype.name, each.values) if each else (None, None, None)
        tensors.append(Tensor(name=path, shape=shape, dtype=dtype, data=data, role=role_of(path)))
    return KerasContents(
        name=name,
        members=(name,),
        tensors=tuple(tensors),
        damage=tuple(damage),
        config=config,
        attributes=found.attributes,
        skipped_attributes=found.skipped_attributes,
    )


def _without_index(file: str, whole: KerasContents) -> Iterator[UnreadableError]:
    """Epochs are numbered as shards are, but from 1. And only a model's first shard has the group `vars`."""
    match = re.fullmatch(r"(.*)_(\d{5})\.weights\.h5", whole.name)
    if match and any("/vars/" in tensor.name for tensor in whole.tensors):
        index = f"{match[1]}.weights.json"
        if not whole.has_root:
            yield UnreadableError(file, f"this is a shard, and {index} is missing. Copy it and all shards here.")
        elif not int(match[2]):
            cause = f"it is named as a first shard, and without {index} nothing tells whether others follow."
            yield UnsupportedError(file, f"{cause} Copy that here, or rename the file if it is whole.")
