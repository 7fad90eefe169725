"""Reads a V1 checkpoint: one table, or the shards `P-00000-of-0000N`. It is exported as a bundle."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import ClassVar, NamedTuple

from ....core import limits
from ....core.damage import Attempts
from ....core.dtypes import itemsize
from ....core.errors import DamagedError, UnreadableError, UnsupportedError
from ....core.folder import Folder
from ....core.losses import Loss
from ....core.source import Source
from ....core.tensor import Tensor
from ....wire.crc32c import ChecksumError
from ....wire.impostors import genuine
from ....wire.protobuf import Message, to_bytes
from ....wire.sorted_table import Table
from ..schema import PROTO
from ..store import Stored
from ..tensor_proto import proto_values
from .bundle import Layout, incomplete, layout_of
from .bundle_data import mismatch
from .bundle_store import FLAT, HEADER_KEY, BundleStore, BundleTensor, key_of, shard_name
from .slices import Extents, assembled, piece_key, piece_shape, read_extents, tile

_SHARD = re.compile(r"(?P<prefix>.*)-\d{5}-of-(?P<count>(?!00000)\d{5})", re.DOTALL)


@dataclass(frozen=True, kw_only=True, eq=False)
class V1Store(BundleStore):
    title: ClassVar[str] = "TensorFlow checkpoint (V1)"

    pattern: str = ""  # shards are restored by a pattern, and not by their prefix

    def facts(self) -> dict[str, str]:
        return super().facts() | ({"Restore path": self.pattern} if self.pattern else {})

    def export_losses(self, tensors: Sequence[Tensor]) -> list[Loss]:
        wording = (
            "The V1 format of {}: the tensors are upgraded to a bundle, restored by that prefix. That takes "
            "TensorFlow 0.12 or later."
        )
        return [Loss("file", wording, [self.path])]


class _File(NamedTuple):
    shard: int
    path: str
    table: Table
    listed: Sequence[Message]  # of SavedSliceMeta


class _Decoded(Source):
    """Values that have to be decoded in one go. They are kept only until their end has been read."""

    def __init__(self, name: str, size: int, decode: Callable[[], Source]) -> None:
        super().__init__(name, size)
        self._decode = decode
        self._decoded: Source | None = None

    def fill(self, offset: int, buffer: memoryview) -> None:
        decoded = self._decoded or self._decode()
        decoded.fill(offset, buffer)
        self._decoded = decoded if offset + len(buffer) < self.size else None


def read(folder: Folder, name: str) -> Stored:
    sharded, attempt = _SHARD.fullmatch(name), Attempts()
    prefix, count = (sharded["prefix"], int(sharded["count"])) if sharded else (name, 1)
    names = [f"{prefix}-{shard:05}-of-{count:05}" for shard in range(count)] if sharded else [name]
    files = [file for shard, member in enumerate(names) if (file := attempt(partial(_open, folder, shard), member))]
    attempt.require(files)
    holders: dict[str, list[tuple[_File, Message]]] = {}
    for file in files:
        for meta in file.listed:
            holders.setdefault(meta.name, []).append((file, meta))
    tensors = [attempt(partial(_tensor, attempt), held) for held in holders.values()]
    store = V1Store(
        path=prefix,
        index=f"{prefix}.index",
        shards=tuple(shard_name(prefix, shard, count) for shard in range(count)),
        header=PROTO["BundleHeaderProto"](num_shards=count, version={"producer": 1}),
        pattern=f"{prefix}-?????-of-{count:05}" if sharded else "",
    )
    return Stored(store, tuple(filter(folder.has, names)), tuple(filter(None, tensors)), tuple(attempt.damage))


def _open(folder: Folder, shard: int, name: str) -> _File:
    path = folder.path(name)
    if not folder.has(name):
        raise UnreadableError(path, "this shard is missing. Copy it beside the others.")
    table = Table(genuine(folder.open(name)))
    saved = PROTO.parse("SavedTensorSlices", table.get(HEADER_KEY) or b"", path)
    if not saved.HasField("meta"):
        raise UnreadableError(
            path, "this table is no V1 checkpoint. If it is a bundle's index, end its name in .index."
        )
    limits.TENSORS.check(len(saved.meta.tensor), path)
    return _File(shard, path, table, saved.meta.tensor)


def _tensor(attempt: Attempts, held: Sequence[tuple[_File, Message]]) -> BundleTensor:
    first, meta = held[0]
    layout = layout_of(meta.type, meta.shape, first.path, meta.name)
    whole = BundleTensor(name=meta.name, shape=layout.shape, dtype=layout.dtype, record=_record(meta, 0))
    places = [(file, read_extents(piece)) for file, own in held for piece in own.slice]
    slices = [extents for _, extents in places]
    if not tile(slices, layout.shape):
        attempt.damage.append(incomplete(first.path, meta.name))
        return whole
    pieces = [piece for place in places if (piece := attempt(partial(_piece, meta, layout), place))]
    if len(pieces) < len(places):
        return whole
    if len(pieces) == 1:
        return pieces[0]
    partition = assembled(first.path, layout.shape, layout.dtype, list(zip(slices, pieces, strict=True)))
    return replace(whole, data=partition.whole, partition=partition)


def _piece(meta: Message, whole: Layout, place: tuple[_File, Extents]) -> BundleTensor:
    file, extents = place
    shape = piece_shape(extents, whole.shape)

    def decode() -> Source:
        try:
            record = file.table.get(piece_key(key_of(meta.name), extents))
        except ChecksumError as error:
            raise mismatch(file.path, meta.name) from error
        if not record:
            raise DamagedError(file.path, f"it lists {meta.name}, and holds no values for it.")
        saved = PROTO.parse("SavedTensorSlices", record, file.path)
        values = proto_values(saved.data.data, shape, whole.dtype, file.path)
        if values is None:
            raise UnsupportedError.variant(file.path, f"values of the type {whole.dtype}, as in {meta.name}")
        return values

    # Strings are read at once, since nothing else gives their size.
    data = decode() if whole.nbytes is None else _Decoded(file.path, prod(shape) * itemsize(whole.dtype), decode)
    return BundleTensor(name=meta.name, shape=shape, dtype=whole.dtype, data=data, record=_record(meta, file.shard))


def _record(meta: Message, shard: int) -> bytes:
    return to_bytes(FLAT["BundleEntryProto"](dtype=meta.type, shard_id=shard))
