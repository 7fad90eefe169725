"""The members of a zip that has lost its directory, found by walking their own headers (APPNOTE 4.3.7 and 4.3.9)."""

import struct
import zipfile
from typing import NamedTuple

from ..core.errors import DamagedError, TruncatedError
from ..core.source import CHUNK_BYTES, Cursor, Source

_HEADER = "<4s2xHH4xIIIHH"
_LOCAL_MAGIC, _DESCRIPTOR_MAGIC, _DIRECTORY_MAGIC = b"PK\x03\x04", b"PK\x07\x08", b"PK\x01\x02"
_HAS_DESCRIPTOR, _IS_UTF8 = 1 << 3, 1 << 11
_IN_ZIP64_EXTRA = 0xFFFFFFFF


class Recovery(NamedTuple):
    """`end` is the offset after the last whole member."""

    whole: list[zipfile.ZipInfo]
    end: int
    error: DamagedError


def recover(source: Source) -> Recovery:
    cursor, whole, end = Cursor(source, window_bytes=512), list[zipfile.ZipInfo](), 0
    try:
        while info := _member(cursor):
            whole.append(info)
            end = cursor.position
    except TruncatedError as error:
        return Recovery(whole, end, error)
    if source.read(end, 4) == _DIRECTORY_MAGIC:
        cause = f"the file is cut short or damaged: it ends at byte {source.size:,}, inside the zip's directory."
    else:
        cause = f"the zip has no directory, and no entry at byte {end:,}, where one should start, so it is damaged."
    return Recovery(whole, end, DamagedError(source.name, f"{cause} Copy or download it again."))


def _member(cursor: Cursor) -> zipfile.ZipInfo | None:
    offset = cursor.position
    magic, flags, method, crc, packed, size, name_bytes, extra_bytes = cursor.unpack(_HEADER)
    if magic != _LOCAL_MAGIC:
        return None
    info = zipfile.ZipInfo(cursor.take(name_bytes).decode("utf-8" if flags & _IS_UTF8 else "cp437", "replace"))
    extra = cursor.take(extra_bytes)
    if flags & _HAS_DESCRIPTOR:
        crc, packed, size = _descriptor(cursor)
    else:
        if _IN_ZIP64_EXTRA in (packed, size) and extra.startswith(b"\x01\0") and len(extra) >= 20:
            size, packed = struct.unpack_from("<QQ", extra, 4)
        cursor.skip(packed)
    info.header_offset, info.flag_bits, info.compress_type = offset, flags, method
    info.CRC, info.compress_size, info.file_size = crc, packed, size
    return info


def _descriptor(cursor: Cursor) -> tuple[int, int, int]:
    """A streaming writer puts the sizes after the data. The mark that gives its own distance is the real one."""
    source, start = cursor.source, cursor.position
    position, count = start, 4096
    while position + len(_DESCRIPTOR_MAGIC) <= source.size:
        window = source.read(position, min(count, source.size - position))
        at = -1
        while (at := window.find(_DESCRIPTOR_MAGIC, at + 1)) >= 0:
            cursor.position, distance = position + at + len(_DESCRIPTOR_MAGIC), position + at - start
            crc, packed, size = cursor.unpack("<III")
            if packed == distance & _IN_ZIP64_EXTRA:
                is_short_form = distance == packed and source.read(cursor.position, 2) == b"PK"
                return crc, distance, size if is_short_form else cursor.unpack("<Q")[0]
        position, count = position + max(1, len(window) - len(_DESCRIPTOR_MAGIC) + 1), min(4 * count, CHUNK_BYTES)
    raise TruncatedError.at(source.name, source.size, source.size + 1)
