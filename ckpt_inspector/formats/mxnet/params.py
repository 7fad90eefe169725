"""A .params file, whichever container it uses, and the binary list that came before MXNet 2.0."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, Literal

from ...core import limits
from ...core.bulk import in_bulk
from ...core.contents import Output, unique_names
from ...core.errors import DamagedError, UnreadableError
from ...core.source import Cursor, Source
from ...core.text import counted
from ...wire.documents import encode
from .ndarray import CutRecordError, NDArray, Record, read_records, record_parts

LIST_MAGIC = struct.pack("<Q", 0x112)
TAGS = ("arg", "aux")


@dataclass(frozen=True)
class ParamsFile:
    """How the arrays are packed: as a binary `list`, as 2.0's `npz`, or as one bare `npy`."""

    name: str
    container: Literal["list", "npz", "npy"] = "list"
    named: bool = True
    reserved: int = 0
    trailer: Source | None = None  # bytes after the names, which MXNet ignores

    @property
    def is_plain_array(self) -> bool:
        """Whether nothing ties the file to MXNet, other than that 2.0 can load it."""
        return self.container == "npy" and not self.name.lower().endswith((".params", ".param", ".nd"))


@dataclass(frozen=True)
class Params:
    """What was read from a .params file, as far as it could be."""

    file: ParamsFile
    arrays: tuple[NDArray, ...] = ()
    damage: tuple[UnreadableError, ...] = ()


def with_keys(arrays: Sequence[NDArray], keys: Sequence[str]) -> tuple[NDArray, ...]:
    """Give the arrays their names from the file, with the `arg:` or `aux:` tag as their collection."""
    return tuple(
        replace(array, name=name, collection=tag, repeats=repeats)
        for array, (name, tag, repeats) in zip(arrays, _namings(keys), strict=True)
    )


def _namings(keys: Sequence[str]) -> Iterator[tuple[str, str | None, str | None]]:
    """For each key a name of its own, its tag, and the stored name if that had to change."""
    tags = [key[:3] if key[:3] in TAGS and key[3:4] == ":" else None for key in keys]
    names = [key[4:] if tag else key for tag, key in zip(tags, keys, strict=True)]
    for tag, name, unique in zip(tags, names, unique_names(names), strict=True):
        yield unique, tag, None if unique == name else name


def _numbered(records: Sequence[Record]) -> tuple[NDArray, ...]:
    return tuple(record.named(str(position)) for position, record in enumerate(records))


@in_bulk()
def read_list(name: str, source: Source) -> Params:
    cursor, records = Cursor(source, window_bytes=1024), list[Record]()
    try:
        _, reserved, count = cursor.unpack("<8sQQ")
        limits.TENSORS.check(min(count, cursor.remaining // 4), source.name)  # what cannot fit is plain damage
    except UnreadableError as error:
        return Params(ParamsFile(name), damage=(error,))
    try:
        records.extend(read_records(cursor, count))  # which keeps those before an error
        keys = _read_keys(Cursor(source, cursor.position), count)
    except UnreadableError as error:
        cause = f"{error.cause} The names of its {counted(count, 'array')} come last in the file, and are lost."
        cut = [error.record] if isinstance(error, CutRecordError) else []
        return Params(ParamsFile(name, named=False), _numbered(records + cut), (type(error)(error.file, cause),))
    names, trailer = keys
    file = ParamsFile(name, named=bool(names) or not count, reserved=reserved, trailer=trailer)
    if not names:
        return Params(file, _numbered(records))
    return Params(file, tuple(record.named(*naming) for record, naming in zip(records, _namings(names), strict=True)))


def _read_keys(cursor: Cursor, count: int) -> tuple[list[str], Source | None]:
    (name_count,) = cursor.unpack("<Q")
    if name_count not in (0, count):
        cause = f"at byte {cursor.position - 8:,} it lists {counted(name_count, 'name')}, so the file is damaged."
        raise DamagedError(cursor.source.name, cause)
    names = [cursor.take(cursor.unpack("<Q")[0]).decode("utf-8", "surrogateescape") for _ in range(name_count)]
    return names, cursor.skip(cursor.remaining) if cursor.remaining else None


def list_output(file: ParamsFile, arrays: Sequence[NDArray]) -> Output:
    def write(out: IO[bytes]) -> None:
        out.write(LIST_MAGIC + struct.pack("<QQ", file.reserved, len(arrays)))
        for array in arrays:
            header, parts = record_parts(array)
            out.write(header)
            for part in parts:
                part.copy_to(out)
        keys = [encode(array.key) for array in arrays] if file.named else []
        out.write(struct.pack("<Q", len(keys)) + b"".join(struct.pack("<Q", len(key)) + key for key in keys))
        if file.trailer:
            file.trailer.copy_to(out)

    return Output(file.name, sum(array.nbytes or 0 for array in arrays), write)
