"""One array, and its binary record as written before MXNet 2.0."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import Literal, NamedTuple

from ...core import limits
from ...core.computed import converted, joined
from ...core.dtypes import itemsize, numpy_dtype
from ...core.errors import DamagedError, TruncatedError
from ...core.source import Cursor, MemorySource, Source
from ...core.sparse import INDEX, Csr, RowSparse, Sparse
from ...core.tensor import Shape, Tensor

RecordLayout = Literal["V0", "V1", "V2", "V3", "npy"]

DTYPES = (
    *("float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"),
    *("int16", "uint16", "uint32", "uint64", "bfloat16"),
)
STYPES = ("default", "row_sparse", "csr")

_MAGICS: dict[RecordLayout, int] = {"V1": 0xF993FAC8, "V2": 0xF993FAC9, "V3": 0xF993FACA}
_LAYOUTS = {magic: layout for layout, magic in _MAGICS.items()}
_DEVICES = {1: "cpu", 2: "gpu", 3: "cpu_pinned", 5: "cpu_shared"}
_UNDEFINED_STYPE = -1
# For the usual ranks, how many bytes of shape, device and element type follow.
_DENSE_OPENINGS = {
    struct.pack("<Iii", magic, 0, rank): 8 * rank + 12
    for magic in (_MAGICS["V2"], _MAGICS["V3"])
    for rank in range(1, 6)
}


@dataclass(frozen=True, slots=True, kw_only=True)
class NDArray(Tensor):
    layout: RecordLayout = "V2"
    device: tuple[int, int] = (1, 0)
    repeats: str | None = None  # the stored name, where the table needed another because an earlier array has it
    blank: bytes | None = None  # the record of an array that was saved with no contents
    is_big_endian: bool = False  # as a .npy can be; `data` is little-endian all the same

    @property
    def stored_name(self) -> str:
        return self.name if self.repeats is None else self.repeats

    @property
    def key(self) -> str:
        """The name in the file, with its tag."""
        return f"{self.collection}:{self.stored_name}" if self.collection else self.stored_name

    def details(self) -> dict[str, str]:
        kind, number = self.device
        return {"Record": self.layout, "Saved from": f"{_DEVICES.get(kind, kind)}({number})"}


class CutRecordError(TruncatedError):
    """The file ends inside the values of `record`, whose header is whole."""

    record: "Record"


class Record(NamedTuple):
    """An array whose name is still to come. It is several times cheaper to make than an `NDArray`."""

    layout: RecordLayout
    shape: Shape | None = None
    dtype: str | None = None
    device: tuple[int, int] = (1, 0)
    data: Source | Sparse | None = None
    blank: bytes | None = None

    def named(self, name: str, collection: str | None = None, repeats: str | None = None) -> NDArray:
        layout, shape, dtype, device, data, blank = self
        return NDArray(
            name=name,
            shape=shape,
            dtype=dtype,
            data=data,
            collection=collection,
            layout=layout,
            device=device,
            repeats=repeats,
            blank=blank,
        )


def read_records(cursor: Cursor, count: int) -> Iterator[Record]:
    """A model has few distinct headers, so that of a dense array is parsed only the first time."""
    known: dict[bytes, tuple[RecordLayout, Shape | None, str | None, tuple[int, int], int]] = {}
    for _ in range(count):
        start = cursor.position
        header = _dense_header(cursor)
        if header in known:
            layout, shape, dtype, device, size = known[header]
            if size <= cursor.remaining:
                yield Record(layout, shape, dtype, device, cursor.skip(size))
                continue
        cursor.position = start
        found = read_record(cursor)
        if header and isinstance(found.data, Source):
            known[header] = (found.layout, found.shape, found.dtype, found.device, found.data.size)
        yield found


def _dense_header(cursor: Cursor) -> bytes:
    """The whole header, if it starts as that of a dense array since 0.12 does. Otherwise nothing."""
    try:
        opening = cursor.take(12)  # magic, storage type and rank
        rest = _DENSE_OPENINGS.get(opening)
        return opening + cursor.take(rest) if rest else b""
    except TruncatedError:  # the last record may be shorter
        return b""


def read_record(cursor: Cursor) -> Record:
    """Read the header at the cursor, and step over the values."""
    start = cursor.position
    (first,) = cursor.unpack("<I")
    layout = _LAYOUTS.get(first, "V0")
    stype = cursor.unpack("<i")[0] if layout in ("V2", "V3") else 0
    if not _UNDEFINED_STYPE <= stype < len(STYPES):
        raise _damaged(cursor, start, f"the storage type {stype}")
    stored_shape = _read_shape(cursor, start) if stype > 0 else None
    shape: Shape | None = (
        cursor.unpack(f"<{_rank(cursor, start, first)}I") if layout == "V0" else _read_shape(cursor, start)
    )
    if shape is None or (-1 in shape if layout == "V3" else not shape):
        return Record(layout, blank=cursor.source.read(start, cursor.position - start))
    if min(shape, default=0) < 0:
        raise _damaged(cursor, start, f"the shape {shape}")
    device = cursor.unpack("<ii")
    dtype = _read_dtype(cursor, start)
    try:
        if stype > 0:
            data: Source | Sparse = _read_sparse(cursor, start, STYPES[stype], shape, stored_shape or (), dtype)
        else:
            data = cursor.skip(prod(shape) * itemsize(dtype))
    except TruncatedError as error:
        cut = CutRecordError(error.file, error.cause)
        cut.record = Record(layout, shape, dtype, device)
        raise cut from None
    return Record(layout, shape, dtype, device, data)


def record(array: NDArray) -> Source:
    """The bytes of an array's record in its layout."""
    header, parts = record_parts(array)
    return joined(array.name, [MemorySource(array.name, header), *parts])


def record_parts(array: NDArray) -> tuple[bytes, list[Source]]:
    """A record as its header, and the sources that follow it."""
    if array.blank is not None:
        return array.blank, []
    data, shape, dtype = array.parts()
    place_and_type = struct.pack("<iii", *array.device, DTYPES.index(dtype))
    if not isinstance(data, Sparse):
        if array.layout == "V0":
            return struct.pack(f"<I{len(shape)}I", len(shape), *shape) + place_and_type, [data]
        stype = b"" if array.layout == "V1" else struct.pack("<i", 0)
        return struct.pack("<I", _MAGICS[array.layout]) + stype + _shape_bytes(shape) + place_and_type, [data]
    stored_shape, indices = sparse_storage(data, shape)
    header = struct.pack("<Ii", _MAGICS[array.layout], STYPES.index(data.stype))
    header += _shape_bytes(stored_shape) + _shape_bytes(shape) + place_and_type
    for index in indices:
        header += struct.pack("<i", DTYPES.index("int64")) + _shape_bytes((index.size // INDEX.itemsize,))
    return header, [data.values, *indices]


def sparse_storage(data: Sparse, shape: Shape) -> tuple[Shape, list[Source]]:
    """The shape of the stored values, and the index arrays."""
    if isinstance(data, RowSparse):
        return (data.rows.size // INDEX.itemsize, *shape[1:]), [data.rows]
    assert isinstance(data, Csr), "other sparse tensors are densified on their way into MXNet"
    return (data.columns.size // INDEX.itemsize,), [data.indptr, data.columns]


def blank_record(layout: RecordLayout) -> bytes:
    """The record of an array with no contents, in layout V2 or V3."""
    return struct.pack("<Iii", _MAGICS[layout], 0, -1 if layout == "V3" else 0)


def sparse_parts(stype: str, shape: Shape, dtype: str, values: Source, indices: list[Source]) -> Sparse:
    """Sparse storage from its values and int64 index arrays, once their sizes are seen to agree."""
    count, kept = values.size // itemsize(dtype), indices[-1].size // INDEX.itemsize
    if stype == "row_sparse" and shape and kept <= shape[0] and count == kept * prod(shape[1:]):
        return RowSparse(values, *indices)
    indptr_fits = len(shape) == 2 and (not count or indices[0].size == (shape[0] + 1) * INDEX.itemsize)
    if stype == "csr" and indptr_fits and count == kept:
        return Csr(values, *indices)
    raise DamagedError(values.name, f"the parts of a {stype} array of shape {shape} disagree in size.")


def _read_sparse(cursor: Cursor, start: int, stype: str, shape: Shape, stored_shape: Shape, dtype: str) -> Sparse:
    headers = [(_read_dtype(cursor, start), _read_shape(cursor, start)) for _ in range(1 + (stype == "csr"))]
    values = cursor.skip(_count(stored_shape) * itemsize(dtype))
    indices = [
        converted(cursor.skip(_count(index_shape) * itemsize(index_dtype)), numpy_dtype(index_dtype), INDEX)
        for index_dtype, index_shape in headers
    ]
    return sparse_parts(stype, shape, dtype, values, indices)


def _count(shape: Shape | None) -> int:
    return prod(shape) if shape else 0


def _read_shape(cursor: Cursor, start: int) -> Shape | None:
    (rank,) = cursor.unpack("<i")
    return None if rank == -1 else cursor.unpack(f"<{_rank(cursor, start, rank)}q")


def _rank(cursor: Cursor, start: int, rank: int) -> int:
    if not 0 <= rank <= limits.RANK.highest:
        raise _damaged(cursor, start, f"{rank:,} dimensions")
    limits.RANK.check(rank, cursor.source.name)
    return rank


def _read_dtype(cursor: Cursor, start: int) -> str:
    code: int = cursor.unpack("<i")[0]
    if not 0 <= code < len(DTYPES):
        raise _damaged(cursor, start, f"the element type {code}")
    return DTYPES[code]


def _shape_bytes(shape: Shape) -> bytes:
    return struct.pack(f"<i{len(shape)}q", len(shape), *shape)


def _damaged(cursor: Cursor, start: int, claim: str) -> DamagedError:
    cause = f"the array record at byte {start:,} claims {claim}, so the file is damaged. Copy or download it again."
    return DamagedError(cursor.source.name, cause)
