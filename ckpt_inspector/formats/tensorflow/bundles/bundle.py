"""Reads a tensor bundle: `P.index`, and the sizes of its shards `P.data-00000-of-0000N`."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

from ....core import limits
from ....core.damage import Attempts
from ....core.dtypes import is_numeric, itemsize
from ....core.errors import DamagedError, TruncatedError, UnreadableError, UnsupportedError
from ....core.folder import Folder, loosely
from ....core.listing import Columns, Listing
from ....core.source import Source
from ....core.tensor import Shape, Tensor, known_shape
from ....wire.impostors import genuine, impostor
from ....wire.mangling import swelling
from ....wire.protobuf import Message
from ....wire.sorted_table import Table
from ..schema import PROTO, read_shape
from ..store import Stored
from .bundle_data import Checked, Packed, swapped
from .bundle_store import FLAT, HEADER_KEY, OBJECT_GRAPH, BundleStore, BundleTensor, shard_name, type_name
from .slices import PIECE_MARK, Partition, assembled, lie_apart, piece_key, piece_shape, read_extents, tile

_OBJECT_GRAPH_KEY = OBJECT_GRAPH.encode()
_VERSION = 1
_MAX_SHARDS = 99_999
_MAX_ELEMENTS = 1 << 59  # what NumPy can address of the widest type


class Layout(NamedTuple):
    shape: Shape
    dtype: str
    nbytes: int | None  # None if the elements have no fixed width


# Plain tuples, which are several times cheaper than named ones: a bundle may have a million entries.
_Range = tuple[Source, int, int, int]  # shard, offset, size and checksum
_Place = tuple[str, Layout, bytes, _Range | BundleTensor | None]  # name, layout, record, and the bytes or the pieces


def layout_of(code: int, shape: Message, file: str, name: str) -> Layout:
    sizes, dtype = known_shape(read_shape(shape)), type_name(code)
    limits.RANK.check(len(sizes or ()), file)
    if sizes is None or prod(filter(None, sizes)) >= _MAX_ELEMENTS:
        raise DamagedError(file, f"{name} has an impossible shape, so the file is damaged.")
    return Layout(sizes, dtype, prod(sizes) * itemsize(dtype) if is_numeric(dtype) else None)


def read(folder: Folder, index_name: str) -> Stored:
    table, attempt = Table(folder.open(index_name)), Attempts()
    store = _store(folder, index_name, table.get(HEADER_KEY))
    records: dict[bytes, bytes] = {}
    for handle in table.handles:
        records |= attempt(table.block, handle) or {}
        limits.TENSORS.check(len(records) - 1, folder.path(index_name))
    shards = _Shards(folder, store.shards)
    entries = _Entries(folder.path(index_name), store, records, shards)
    objects = attempt(entries.place, _OBJECT_GRAPH_KEY if _OBJECT_GRAPH_KEY in records else None)
    if objects and (tensor := entries.tensor(objects)).stored:
        store = replace(store, object_graph=attempt(_object_graph, tensor), object_graph_record=tensor.record)
    keys = [key for key in records if key and key[:1] != PIECE_MARK and key != _OBJECT_GRAPH_KEY]
    places = attempt.each(entries.place, keys)
    tensors = Listing(_columns(places), lambda: map(entries.tensor, places))
    members = (index_name, *filter(folder.has, store.shards))
    return Stored(store, members, tensors, (*attempt.damage, *entries.damage, *shards.damage()))


def _columns(places: Sequence[_Place]) -> Columns:
    layouts: list[Layout] = [place[1] for place in places]
    return Columns(
        name=[place[0] for place in places],
        shape=[layout.shape for layout in layouts],
        dtype=[layout.dtype for layout in layouts],
        role=["weight"] * len(places),
        nbytes=[
            at[2] if type(at) is tuple else at.nbytes if isinstance(at, Tensor) else None for _, _, _, at in places
        ],
    )


def _store(folder: Folder, index: str, record: bytes | None) -> BundleStore:
    header = PROTO.parse("BundleHeaderProto", record or b"", folder.path(index))
    if not 0 < header.num_shards <= _MAX_SHARDS:
        raise DamagedError(folder.path(index), "this table has no bundle's header, so it is no checkpoint's index.")
    if header.version.min_consumer > _VERSION:
        raise UnsupportedError.variant(folder.path(index), f"tensor bundles of version {header.version.min_consumer}")
    prefix, home = index[: -len(".index")], index.rpartition("/")[0]
    present = [f"{home}/{name}" if home else name for name in folder.names(home)]
    spellings = {loosely(name): name for name in present} | {name: name for name in present}
    names = (shard_name(prefix, shard, header.num_shards) for shard in range(header.num_shards))
    shards = tuple(spellings.get(name) or spellings.get(loosely(name), name) for name in names)
    return BundleStore(path=prefix, index=index, shards=shards, header=header)


def _object_graph(tensor: Tensor) -> Message:
    if tensor.dtype != "string" or tensor.shape != ():
        raise DamagedError(tensor.dense().name, f"its {OBJECT_GRAPH} is not one string, so it is damaged.")
    return PROTO.parse("TrackableObjectGraph", tensor.array().item(), tensor.dense().name)


class _Shards:
    """The data files. As in TensorFlow, one that no entry needs may be empty or absent."""

    def __init__(self, folder: Folder, names: tuple[str, ...]) -> None:
        self._folder = folder
        self._opened = [self._open(name) for name in names]
        self._unmet: dict[int, int] = {}
        self._filled: set[int] = set()

    def reaching(self, shard: int, end: int) -> Source | None:
        """The shard, if it is that long."""
        source = self._opened[shard]
        if not isinstance(source, UnreadableError) and end <= source.size:
            if end == source.size:
                self._filled.add(shard)
            return source
        self._unmet[shard] = max(end, self._unmet.get(shard, 0))
        return None

    def damage(self) -> list[UnreadableError]:
        longer = (source for n, source in enumerate(self._opened) if n not in self._filled and n not in self._unmet)
        swollen = (swelling(source) for source in longer if isinstance(source, Source))
        short = [self._fault(self._opened[shard], end) for shard, end in sorted(self._unmet.items())]
        return [*short, *filter(None, swollen)]

    def _open(self, name: str) -> Source | UnreadableError:
        if not self._folder.has(name):
            cause = "this data file is missing; the index holds only names and shapes. Copy it beside the index."
            return UnreadableError(self._folder.path(name), cause)
        try:
            source = self._folder.open(name)
            return genuine(source) if source.size else source
        except UnreadableError as error:
            return error

    @staticmethod
    def _fault(source: Source | UnreadableError, end: int) -> UnreadableError:
        if isinstance(source, UnreadableError):
            return source
        return impostor(source) or TruncatedError.at(source.name, source.size, end)


class _Entries:
    """Makes tensors of the index's records. One whose bytes cannot be had is still listed."""

    def __init__(self, file: str, store: BundleStore, records: dict[bytes, bytes], shards: _Shards) -> None:
        self._file, self._records, self._shards = file, records, shards
        self._order, self._shard_count = store.order, len(store.shards)
        self._layouts: dict[tuple[int, bytes], Layout] = {}
        self.damage: list[UnreadableError] = []

    def place(self, key: bytes, piece_of: str = "") -> _Place:
        """A record, read and checked."""
        name, record = piece_of or key.decode("utf-8", "surrogateescape"), self._records[key]
        entry = FLAT.parse("BundleEntryProto", record, self._file)
        code, shape = kind = entry.dtype, entry.shape
        if (layout := self._layouts.get(kind)) is None:
            message = PROTO.parse("TensorShapeProto", shape, self._file)
            layout = self._layouts[kind] = layout_of(code, message, self._file, name)
        shard_id, offset, size = entry.shard_id, entry.offset, entry.size
        if not size and entry.slices and not piece_of:  # a sliced tensor has no bytes of its own
            whole = BundleTensor(name=name, shape=layout.shape, dtype=layout.dtype, record=record)
            return name, layout, record, self._with_pieces(whole, key, entry, layout)
        fits = size >= prod(layout.shape) if layout.dtype == "string" else layout.nbytes in (size, None)
        if not fits or offset < 0 or size < 0 or not 0 <= shard_id < self._shard_count:
            cause = f"the entry of {name} gives an impossible place: {size:,} bytes at {offset:,} in shard {shard_id}."
            self.damage.append(DamagedError(self._file, cause))
            return name, layout, record, None
        shard = self._shards.reaching(shard_id, offset + size)
        return name, layout, record, (shard, offset, size, entry.crc32c) if shard else None

    def tensor(self, place: _Place) -> BundleTensor:
        name, layout, record, at = place
        if isinstance(at, BundleTensor):
            return at
        data = self._data(name, layout, *at) if at else None
        return BundleTensor(name=name, shape=layout.shape, dtype=layout.dtype, data=data, record=record)

    def _data(self, name: str, layout: Layout, shard: Source, offset: int, size: int, checksum: int) -> Source:
        if layout.nbytes is None:
            return Packed(shard.slice(offset, size), name, layout.dtype, prod(layout.shape), checksum, self._order)
        data = Checked(shard, offset, size, checksum, name)
        return swapped(data, layout.dtype) if self._order == "big" else data

    def _with_pieces(self, whole: BundleTensor, key: bytes, entry: Message, layout: Layout) -> BundleTensor:
        slices = [read_extents(PROTO.parse("TensorSliceProto", record, self._file)) for record in entry.slices]
        keys = [piece_key(key, extents) for extents in slices] if lie_apart(slices, layout.shape) else []
        pieces = [self.tensor(self.place(key, whole.name)) for key in keys if key in self._records]
        wanted = [(piece_shape(extents, layout.shape), layout.dtype) for extents in slices] if keys else None
        if [(piece.shape, piece.dtype) for piece in pieces] != wanted:
            self.damage.append(incomplete(self._file, whole.name))
            return whole
        if not all(piece.stored for piece in pieces):
            return whole
        if not tile(slices, layout.shape):
            return replace(whole, partition=Partition(None, tuple(zip(slices, pieces, strict=True))))
        partition = assembled(self._file, layout.shape, layout.dtype, list(zip(slices, pieces, strict=True)))
        return replace(whole, data=partition.whole, partition=partition)


def incomplete(file: str, name: str) -> DamagedError:
    return DamagedError(file, f"the stored slices of {name} do not make up the whole variable.")
