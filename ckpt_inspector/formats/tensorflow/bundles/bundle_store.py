"""What is remembered of a tensor bundle, and how one is written."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import IO, ClassVar, NamedTuple, Self

import numpy as np

from ....core import progress
from ....core.contents import Output
from ....core.dtypes import is_numeric
from ....core.errors import ExportError
from ....core.losses import Part
from ....core.source import MemorySource
from ....core.tensor import Encoded, Shape, Tensor
from ....wire.crc32c import extend, masked
from ....wire.protobuf import Message, Schema, copied, to_bytes
from ....wire.sorted_table import write_table
from ..parts import message_part
from ..schema import PROTO, dtype_code, dtype_name
from ..store import TensorStore
from .bundle_data import ByteOrder, Packed, pack_strings, swapped
from .slices import PIECE_MARK, Partition, extents_message, piece_key

HEADER_KEY = b""
OBJECT_GRAPH = "_CHECKPOINTABLE_OBJECT_GRAPH"

# The type is a number, so that a code we do not know is seen. Shapes stay bytes, so that equal ones are parsed once.
FLAT = Schema(
    "tensorflow_flat",
    {
        "BundleEntryProto": (
            "1 dtype int32, 2 shape bytes, 3 shard_id int32, 4 offset int64, 5 size int64, 6 crc32c fixed32, "
            "7 slices bytes*"
        )
    },
)


def type_name(code: int) -> str:
    return dtype_name(code) or f"type_{code}"


def key_of(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def shard_name(prefix: str, shard: int, count: int) -> str:
    return f"{prefix}.data-{shard:05}-of-{count:05}"


@dataclass(frozen=True, slots=True, kw_only=True)
class BundleTensor(Tensor):
    record: bytes = b""  # its BundleEntryProto, for the exact type, the shard and fields that we do not know
    partition: Partition | None = None

    def details(self) -> dict[str, str]:
        return {"Partitions": f"{len(self.partition.pieces):,}"} if self.partition else {}


class _Row(NamedTuple):
    """A row of the index. Writing its tensor completes its entry; that of a partitioned variable has no tensor."""

    key: bytes
    entry: Message
    tensor: Tensor | None
    old_offset: float


@dataclass(frozen=True, kw_only=True, eq=False)
class BundleStore(TensorStore):
    title: ClassVar[str] = "TensorFlow checkpoint (tensor bundle)"
    is_saver_format: ClassVar[bool] = True

    index: str
    shards: tuple[str, ...]
    header: Message
    object_graph_record: bytes = b""

    @property
    def order(self) -> ByteOrder:
        return "big" if self.header.endianness else "little"

    def facts(self) -> dict[str, str]:
        facts = {"Shards": f"{len(self.shards):,}"} if len(self.shards) > 1 else {}
        return facts | ({"Byte order": "big-endian"} if self.order == "big" else {})

    def parts(self, tensors: Sequence[Tensor]) -> list[Part]:
        return [] if self.object_graph is None else [message_part(OBJECT_GRAPH, self.object_graph)]

    def renamed(self, names: Mapping[str, str]) -> Self:
        if self.object_graph is None:
            return self
        objects = copied(self.object_graph)
        for node in objects.nodes:
            for attribute in node.attributes:
                if attribute.checkpoint_key in names:
                    attribute.checkpoint_key = names[attribute.checkpoint_key]
        return replace(self, object_graph=objects)

    def outputs(self, tensors: Sequence[Tensor]) -> list[Output]:
        """The index comes last, since it holds the checksums of the data."""
        for tensor in tensors:
            if not tensor.name or tensor.name == OBJECT_GRAPH or key_of(tensor.name).startswith(PIECE_MARK):
                raise ExportError(f"{self.index}: a bundle reserves the name {tensor.name!r}. Rename that tensor.")
        rows = [row for t in (*tensors, *self._object_graph_tensor()) for row in self._rows(key_of(t.name), t)]
        by_shard: list[list[tuple[Message, Tensor]]] = [[] for _ in self.shards]
        for row in sorted(rows, key=lambda row: (row.old_offset, row.entry.size)):
            if row.tensor:
                by_shard[row.entry.shard_id].append((row.entry, row.tensor))

        def write_index(out: IO[bytes]) -> None:
            write_table(out, [(HEADER_KEY, to_bytes(self.header)), *sorted((r.key, _record(r.entry)) for r in rows)])

        shards = [
            Output(name, sum(tensor.dense_nbytes for _, tensor in held), partial(self._write_shard, held))
            for name, held in zip(self.shards, by_shard, strict=True)
        ]
        return [*shards, Output(self.index, 0, write_index)]

    def _object_graph_tensor(self) -> Iterator[Tensor]:
        if self.object_graph is not None:
            text = to_bytes(self.object_graph)
            data = Encoded(MemorySource(self.index, text), lambda: np.array([text], object))
            yield BundleTensor(name=OBJECT_GRAPH, shape=(), dtype="string", data=data, record=self.object_graph_record)

    def _rows(self, key: bytes, tensor: Tensor) -> Iterator[_Row]:
        record, partition = (tensor.record, tensor.partition) if isinstance(tensor, BundleTensor) else (b"", None)
        data, shape, dtype = tensor.data, tensor.shape or (), tensor.dtype or ""
        entry = FLAT["BundleEntryProto"].FromString(record)
        if type_name(entry.dtype) != dtype:
            if (code := dtype_code(dtype)) is None:
                raise ExportError(f"{self.index}: {tensor.name} has the type {dtype}, which TensorFlow lacks. Drop it.")
            entry.dtype = code
        entry.shape = _shape_record(shape)
        if not 0 <= entry.shard_id < len(self.shards):
            entry.shard_id = 0
        del entry.slices[:]
        if partition is None or partition.whole is not data:
            yield _Row(key, entry, tensor, entry.offset if record else inf)
            return
        entry.slices.extend(to_bytes(extents_message(extents)) for extents, _ in partition.pieces)
        yield _Row(key, entry, None, inf)
        for extents, piece in partition.pieces:
            yield from self._rows(piece_key(key, extents), piece)

    def _write_shard(self, held: Sequence[tuple[Message, Tensor]], out: IO[bytes]) -> None:
        offset = 0
        for entry, tensor in held:
            entry.offset = offset
            entry.size, entry.crc32c = self._write_tensor(tensor, out)
            offset += entry.size

    def _write_tensor(self, tensor: Tensor, out: IO[bytes]) -> tuple[int, int]:
        """The size and checksum of what was written."""
        data, (_, _, dtype) = tensor.dense(), tensor.parts()
        if isinstance(data, Packed) and data.order == self.order:
            data.verify()
            data.copy_to(out)
            return data.size, data.checksum
        if dtype == "string":
            packed, checksum = pack_strings(tensor.array(), self.order)
            MemorySource(self.index, packed).copy_to(out)
            return len(packed), checksum
        if not is_numeric(dtype):
            raise ExportError(f"{self.index}: only TensorFlow can put the {dtype} {tensor.name} in this file. Drop it.")
        crc = 0
        for chunk in (swapped(data, dtype) if self.order == "big" else data).chunks():
            crc = extend(crc, chunk)
            out.write(chunk)
            progress.advance(len(chunk))
        return data.size, masked(crc)


# TensorFlow's messages are proto3, which leaves out zeros. So do these two, and an unedited index comes out the same.
def _shape_record(shape: Shape) -> bytes:
    return to_bytes(PROTO["TensorShapeProto"](dim=[{"size": size or None} for size in shape]))


def _record(entry: Message) -> bytes:
    for field in ("shard_id", "offset", "size", "crc32c"):
        if not getattr(entry, field):
            entry.ClearField(field)
    return to_bytes(entry)
