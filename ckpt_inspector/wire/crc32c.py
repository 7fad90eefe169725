"""CRC-32C, and the masked form of it that LevelDB and its descendants store."""

from ..core.errors import DamagedError
from ..core.source import CHUNK_BYTES


class ChecksumError(DamagedError):
    """Stored bytes are not those that their checksum was made from."""


def extend(crc: int, data: bytes | memoryview) -> int:
    """The CRC of earlier bytes, whose CRC is `crc`, followed by `data`. That of no bytes is 0."""
    import google_crc32c

    for start in range(0, len(data), CHUNK_BYTES):  # the library takes no views, so copy a little at a time
        crc = google_crc32c.extend(crc, bytes(data[start : start + CHUNK_BYTES]))
    return crc


def masked(crc: int) -> int:
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
