"""The pickle in `.metadata`, which says what the items are and where their chunks lie."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ....core import limits
from ....core.errors import DamagedError, UnsupportedError
from ....core.folder import stays_inside
from ....core.source import Source
from ....core.tensor import Shape
from ....core.text import listed
from ....wire.pickle.decoder import read_pickle
from ....wire.pickle.records import Call, Dict, Global, text_of
from ....wire.pickle.writer import pickled
from ..objects import attributes, by_text, class_of, entries
from ..values import sizes_of

METADATA = ".metadata"
PACKAGE = "torch.distributed.checkpoint"

Path = tuple[str | int, ...]  # the keys and list positions that lead to an item in the nested state dict


class Chunk(NamedTuple):
    """A box of a tensor, which `length` bytes of `file` hold as a whole torch.save zip. Other items have no box."""

    offsets: Shape
    sizes: Shape
    file: str
    start: int
    length: int


class Entry(NamedTuple):
    """Only tensors have a shape. Empty chunks are left out, since no loader reads them."""

    chunks: Sequence[Chunk]
    shape: Shape | None = None
    dtype: str | None = None
    properties: Call | None = None


@dataclass(frozen=True)
class Index:
    entries: Mapping[str, Entry] = field(default_factory=dict)
    paths: Mapping[str, Path] = field(default_factory=dict)
    others: Mapping[str, object] = field(default_factory=dict)  # the pickle's remaining fields
    asked_for: Sequence[Global] = ()


def read_index(source: Source) -> Index:
    pickle = read_pickle(source)
    fields = dict(attributes(pickle.value))
    if (items := fields.pop("state_dict_metadata", None)) is None or entries(items) is None:
        raise _damaged(source, "lists no state dict")
    limits.TENSORS.check(len(entries(items) or ()), source.name)
    places = _places(source, fields.pop("storage_data", None))
    found = {key: _entry(source, key, record, places) for key, record in by_text(items).items()}
    planned = by_text(fields.get("planner_data"))
    paths = {key: path for key in (*planned, *found) if key in found and (path := _path(key, planned.get(key)))}
    return Index(found, paths, fields, pickle.globals)


def _damaged(source: Source, what: str) -> DamagedError:
    return DamagedError(source.name, f"it {what}, so it is damaged. Copy or download it again.")


def _path(key: str, planned: object) -> Path:
    is_path = isinstance(planned, tuple | list) and all(
        isinstance(step, str) or (type(step) is int and 0 <= step < limits.TENSORS.value) for step in planned
    )
    if is_path and isinstance(planned, tuple | list) and planned and ".".join(map(str, planned)) == key:
        return tuple(planned)
    return (key,)


_Places = Mapping[tuple[str | None, Shape], tuple[str, int, int]]


def _places(source: Source, storage_data: object) -> _Places:
    places = {}
    for index, info in entries(storage_data) or ():
        key, place = attributes(index), attributes(info)
        if transforms := entries(place.get("transform_descriptors")):
            names = listed(text_of(name) or "?" for _, name in transforms)
            raise UnsupportedError.variant(source.name, f"chunks that were passed through {names}")
        match text_of(place.get("relative_path")), place.get("offset"), place.get("length"):
            case str(file), int(start), int(length):
                if not stays_inside(file):
                    raise DamagedError(source.name, f"it names {file!r}, which lies outside its folder.")
                if not (0 <= start < 1 << 63 and 0 <= length < 1 << 63):
                    raise _damaged(source, f"gives an impossible range in {file}")
                places[text_of(key.get("fqn")), sizes_of(key.get("offset")) or ()] = file, start, length
            case _:
                raise UnsupportedError.variant(source.name, "what a storage writer other than FileSystemWriter saved")
    return places


def _entry(source: Source, key: str, record: object, places: _Places) -> Entry:
    def chunk(offsets: Shape, sizes: Shape) -> Chunk:
        if (key, offsets) not in places:
            raise _damaged(source, f"lists {key}, and not which file holds it")
        return Chunk(offsets, sizes, *places[key, offsets])

    if not places:
        raise UnsupportedError.variant(source.name, "metadata that names no files, as other storage writers leave it")
    if isinstance(record, Call) and class_of(record).endswith(".BytesStorageMetadata"):
        return Entry([chunk((), ())])
    fields = attributes(record)
    shape, properties = sizes_of(fields.get("size")), fields.get("properties")
    match properties:
        case Call(state=(Global("torch", dtype), *_)) if shape is not None:
            pass
        case _:
            raise UnsupportedError.variant(source.name, f"the kind of item that {key} is")
    chunks = []
    for _, box in entries(fields.get("chunks")) or ():
        offsets, sizes = (sizes_of(attributes(box).get(name)) for name in ("offsets", "sizes"))
        if offsets is None or sizes is None or not len(offsets) == len(sizes) == len(shape):
            raise _damaged(source, f"gives {key} a chunk that does not fit its axes")
        if 0 not in sizes:
            chunks.append(chunk(offsets, sizes))
    return Entry(chunks, shape, dtype, properties)


def index_pickle(index: Index) -> Source:
    items, places = Dict(), Dict()
    for key, entry in index.entries.items():
        items.entries.append((key, _record(entry)))
        for position, chunk in enumerate(entry.chunks):
            box = {} if entry.shape is None else {"offset": _size(chunk.offsets), "index": position}
            place = {"relative_path": chunk.file, "offset": chunk.start, "length": chunk.length}
            places.entries.append(
                (_object("MetadataIndex", {"fqn": key, **box}), _object("_StorageInfo", place, "filesystem"))
            )
    planned = Dict(list(index.paths.items()))
    fields = {**index.others, "state_dict_metadata": items, "planner_data": planned, "storage_data": places}
    return pickled(METADATA, _object("Metadata", fields))


def _record(entry: Entry) -> Call:
    if entry.shape is None or entry.dtype is None:
        return _object("BytesStorageMetadata", {})
    # The record that was read is kept, since its class has moved between releases.
    properties = entry.properties or _plain_properties()
    assert isinstance(properties.state, tuple)
    boxes = [_object("ChunkStorageMetadata", {"offsets": _size(c[0]), "sizes": _size(c[1])}) for c in entry.chunks]
    typed = replace(properties, state=(Global("torch", entry.dtype), *properties.state[1:]))
    return _object("TensorStorageMetadata", {"properties": typed, "size": _size(entry.shape), "chunks": boxes})


def _plain_properties() -> Call:
    strided = Call(Global("torch.serialization", "_get_layout"), ("torch.strided",))
    contiguous = Call(Global(f"{PACKAGE}.metadata", "_MEM_FORMAT_ENCODING"), (0,))
    return replace(_object("TensorProperties", {}), state=(None, strided, False, contiguous, False))


def _object(name: str, fields: Mapping[str, object], module: str = "metadata") -> Call:
    state = Dict(list(fields.items())) if fields else None
    return Call(Global(f"{PACKAGE}.{module}", name), (), state=state, opcode="NEWOBJ")


def _size(shape: Shape) -> Call:
    return Call(Global("torch", "Size"), (tuple(shape),))
