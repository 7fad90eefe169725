"""Zip members as lazy sources."""

import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import IO

from ..core import limits
from ..core.errors import DamagedError, UnsupportedError
from ..core.source import CHUNK_BYTES, Source
from .streams import as_file
from .zip_recovery import Recovery, recover

BEST_DEFLATE_RATIO = 1032

_LOCAL_HEADER = struct.Struct("<4s22xHH")
_LOCAL_MAGIC = b"PK\x03\x04"
_END_MAGIC = b"PK\x05\x06"
_ZIP64_END, _ZIP64_END_MAGIC = struct.Struct("<4s28xQ58x"), b"PK\x06\x06"
_ZIP64_EXTRA_BYTES = 20
_WORTH_PAUSING_BYTES = 64 << 10  # past any header: a paused stream holds memory
_HEADER_BYTES = 1 << 16  # a read that skips no more than this still gets its checksum verified
_ERRORS = (zipfile.BadZipFile, NotImplementedError, ValueError, OSError, EOFError, OverflowError, struct.error)


def is_zip(head: bytes) -> bool:
    return head.startswith((_LOCAL_MAGIC, _END_MAGIC))


def is_empty_zip(head: bytes) -> bool:
    return head.startswith(_END_MAGIC)


def first_member_name(head: bytes) -> bytes:
    """From the first bytes alone, so that a zip that is cut short can still be recognised."""
    if not head.startswith(_LOCAL_MAGIC) or len(head) < _LOCAL_HEADER.size:
        return b""
    return head[_LOCAL_HEADER.size :][: _LOCAL_HEADER.unpack_from(head)[1]]


def first_extra_field(head: bytes) -> bytes:
    """Of the first member's own header, by which some writers can be told."""
    name = first_member_name(head)
    return head[_LOCAL_HEADER.size + len(name) :][: _LOCAL_HEADER.unpack_from(head)[2]] if name else b""


class ZipMember(Source):
    """Streaming a member to its end verifies its CRC, so an export never gives damaged bytes a fresh checksum.

    A read of a compressed member goes on from where the last one ended, or else inflates it from its start.
    """

    def __init__(self, archive: Source, info: zipfile.ZipInfo) -> None:
        super().__init__(f"{archive.name}/{info.filename}", info.file_size)
        self.info = info
        self.compressed = info.compress_type != zipfile.ZIP_STORED
        self.has_checksum = True  # a writer may have been told to leave it out, which the zip cannot say
        self._archive = archive
        self._paused: list[_Inflation] = []
        if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnsupportedError(
                self.name, "it is encrypted, or packed by a method other than deflate. Unzip it first."
            )
        archive.require(info.header_offset, info.compress_size)
        if self.size > info.compress_size * (BEST_DEFLATE_RATIO if self.compressed else 1):
            raise DamagedError(self.name, "it declares more bytes than the zip can hold, so the zip is damaged.")

    @property
    def is_seekable(self) -> bool:
        return not self.compressed and self._archive.is_seekable

    @cached_property
    def _packed(self) -> Source:
        offset = self.info.header_offset
        magic, name_bytes, extra_bytes = _LOCAL_HEADER.unpack(self._archive.read(offset, _LOCAL_HEADER.size))
        if magic != _LOCAL_MAGIC:
            raise DamagedError(self.name, f"there is no zip entry at byte {offset:,}, so the zip is damaged.")
        return self._archive.slice(offset + _LOCAL_HEADER.size + name_bytes + extra_bytes, self.info.compress_size)

    def fill(self, offset: int, buffer: memoryview) -> None:
        if not self.compressed:
            self._packed.fill(offset, buffer)
            return
        for chunk in self.chunks(offset, offset + len(buffer)):
            buffer[: len(chunk)] = chunk
            buffer = buffer[len(chunk) :]

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        stop = self.size if stop is None else stop
        verify = self.has_checksum and stop == self.size and start <= _HEADER_BYTES
        crc = zlib.crc32(self.read(0, start)) if verify and start < stop else 0
        for chunk in self._inflated(start, stop) if self.compressed else self._packed.chunks(start, stop):
            if verify:
                crc = zlib.crc32(chunk, crc)
            yield chunk
        if verify and start < stop and crc != self.info.CRC:
            raise DamagedError(self.name, "its bytes do not match their checksum. Copy or download the file again.")

    def _inflated(self, start: int, stop: int) -> Iterator[memoryview]:
        try:
            inflation = self._paused.pop()  # so that no other thread has it
        except IndexError:
            inflation = _Inflation(self._packed, self.name)
        if inflation.position > start:
            inflation = _Inflation(self._packed, self.name)
        while inflation.position < start:
            inflation.take(min(CHUNK_BYTES, start - inflation.position))
        while inflation.position < stop:
            yield inflation.take(min(CHUNK_BYTES, stop - inflation.position))
        if _WORTH_PAUSING_BYTES <= stop < self.size:
            self._paused = [inflation]


class _Inflation:
    """A deflate stream that has been read up to `position`."""

    def __init__(self, packed: Source, name: str) -> None:
        self._inflater, self._packed, self._name = zlib.decompressobj(-zlib.MAX_WBITS), as_file(packed), name
        self.position = 0

    def take(self, count: int) -> memoryview:
        inflater, chunk = self._inflater, bytearray()
        while len(chunk) < count:
            feed = inflater.unconsumed_tail or self._packed.read(max(count, 1024))
            try:
                piece = inflater.decompress(feed, count - len(chunk))
            except zlib.error as error:
                raise DamagedError(self._name, f"its compressed data is damaged ({error}).") from error
            if not piece and (not feed or inflater.eof):
                raise DamagedError(self._name, "its compressed data ends early, so the zip is damaged.")
            chunk += piece
        self.position += count
        return memoryview(chunk)


def read_zip(source: Source) -> dict[str, ZipMember]:
    """The files of a zip, in their order. Only its directory is read."""
    # Only a zip64 can have over 65,535 members, and says how many just before its last two records.
    if source.size > limits.TENSORS.value * _LOCAL_HEADER.size + _ZIP64_END.size:
        magic, count = _ZIP64_END.unpack(source.read(source.size - _ZIP64_END.size))
        limits.TENSORS.check(count if magic == _ZIP64_END_MAGIC else 0, source.name)
    try:
        with zipfile.ZipFile(as_file(source)) as archive:
            infos = archive.infolist()
    except _ERRORS as error:
        raise _NoDirectoryError(source.name, f"the zip's directory cannot be read ({error}).") from error
    # zipfile takes a stored zip near the end of a cut one for the file itself, as in a self-extracting archive.
    if infos and source.head(4) == _LOCAL_MAGIC and min(info.header_offset for info in infos):
        raise _NoDirectoryError(source.name, "the zip's directory does not fit its entries.")
    return _members(source, infos)


def read_what_is_whole(source: Source) -> tuple[dict[str, ZipMember], Recovery | None]:
    """As `read_zip`. Of a zip that is cut short, the members before the cut, for which all of it may be read."""
    try:
        return read_zip(source), None
    except _NoDirectoryError:
        recovery = recover(source)
    if not (members := _members(source, recovery.whole)):
        raise recovery.error
    return members, recovery


class _NoDirectoryError(DamagedError):
    pass


def _members(source: Source, infos: Sequence[zipfile.ZipInfo]) -> dict[str, ZipMember]:
    members = {info.filename: ZipMember(source, info) for info in infos if not info.filename.endswith("/")}
    limits.check_unpacking(source.size, sum(member.size for member in members.values()), source.name)
    return members


def write_zip(out: IO[bytes], members: Iterable[tuple[str, Source]], *, compress: bool = False, align: int = 0) -> None:
    """Stream the members. They all get the zip epoch as their time, so the same input gives the same bytes.

    `align` pads each header, so that the data starts at a multiple of it and can be mapped.
    """
    with zipfile.ZipFile(out, "w") as archive:
        for name, source in members:
            info = zipfile.ZipInfo(name)
            info.file_size = source.size
            info.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            info.external_attr = 0o644 << 16
            is_large = source.size > zipfile.ZIP64_LIMIT // 2
            if align:
                used = _LOCAL_HEADER.size + len(name.encode()) + 4 + _ZIP64_EXTRA_BYTES * is_large
                padding = -(out.tell() + used) % align
                info.extra = struct.pack("<2sH", b"FB", padding) + bytes(padding)
            with archive.open(info, "w", force_zip64=is_large) as member:
                source.copy_to(member)
