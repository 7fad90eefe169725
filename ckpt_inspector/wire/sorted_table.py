"""LevelDB's sorted string table: checksummed blocks of ascending keys, an index of those blocks, and a footer."""

import struct
from bisect import bisect_left
from collections.abc import Iterable
from os.path import commonprefix
from typing import IO, NamedTuple

from ..core.errors import DamagedError, UnsupportedError
from ..core.extras import import_extra
from ..core.source import Source
from .crc32c import ChecksumError, extend, masked
from .protobuf import read_varint, varint

BLOCK_BYTES = 256 << 10

_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_FOOTER_BYTES = 48
_TRAILER = struct.Struct("<BI")  # after each block: its compression, and the checksum of block and compression
_PLAIN, _SNAPPY = 0, 1
_MAX_EXPANSION = 32  # Snappy reaches 22 at most, and keys that share a prefix 16 between two restarts
_RESTART_INTERVAL = 16


class Handle(NamedTuple):
    offset: int
    size: int


def is_table(source: Source) -> bool:
    return source.size >= _FOOTER_BYTES and source.read(source.size - len(_MAGIC)) == _MAGIC


class Table:
    """Opening reads the footer and the index. A block is read, and its checksum verified, when it is asked for."""

    def __init__(self, source: Source) -> None:
        if not is_table(source):
            cause = f"the file is cut short or damaged: it ends at byte {source.size:,} without a table's footer."
            raise DamagedError(source.name, f"{cause} Copy or download it again.")
        self._source = source
        self._latest: tuple[Handle | None, dict[bytes, bytes]] = None, {}
        start = source.size - _FOOTER_BYTES
        footer = source.read(start)
        try:
            _, after_metaindex = _read_handle(footer, 0)
            index = self.block(_read_handle(footer, after_metaindex)[0])
            self.handles = [_read_handle(value, 0)[0] for value in index.values()]
        except IndexError as error:
            raise self._damaged(start) from error
        self._upper_bounds = list(index)

    def get(self, key: bytes) -> bytes | None:
        position = bisect_left(self._upper_bounds, key)
        return self.block(self.handles[position]).get(key) if position < len(self.handles) else None

    def block(self, handle: Handle) -> dict[bytes, bytes]:
        """The entries of one block, in order."""
        latest, entries = self._latest
        if handle != latest:
            try:
                entries = _parse_block(self._unpacked(handle))
            except (IndexError, ValueError) as error:
                raise self._damaged(handle.offset) from error
            self._latest = handle, entries
        return entries

    def _unpacked(self, handle: Handle) -> bytes:
        name, end = self._source.name, handle.offset + handle.size
        if end + _TRAILER.size > self._source.size:
            raise ValueError("the block lies outside the file")
        data = self._source.read(handle.offset, handle.size)
        compression, checksum = _TRAILER.unpack(self._source.read(end, _TRAILER.size))
        if masked(extend(extend(0, data), bytes([compression]))) != checksum:
            cause = f"the block at byte {handle.offset:,} does not match its checksum. Copy or download the file again."
            raise ChecksumError(name, cause)
        if compression not in (_PLAIN, _SNAPPY):
            raise UnsupportedError.variant(name, f"tables with the compression {compression}")
        return _decompressed(data, name) if compression == _SNAPPY else data

    def _damaged(self, offset: int) -> DamagedError:
        return DamagedError(self._source.name, f"its table is damaged at byte {offset:,}. Copy or download it again.")


def _read_handle(data: bytes, position: int) -> tuple[Handle, int]:
    offset, position = read_varint(data, position)
    size, position = read_varint(data, position)
    return Handle(offset, size), position


def _decompressed(data: bytes, file: str) -> bytes:
    cramjam = import_extra("cramjam", "snappy", file)
    if read_varint(data, 0)[0] > _MAX_EXPANSION * len(data):
        raise ValueError("the declared size is impossible")
    try:
        return bytes(cramjam.snappy.decompress_raw(data))
    except cramjam.DecompressionError as error:
        raise ValueError(error) from error


def _parse_block(data: bytes) -> dict[bytes, bytes]:
    end = len(data) - 4 - 4 * int.from_bytes(data[-4:], "little")
    entries, key, position, allowance = {}, b"", 0, _MAX_EXPANSION * len(data)
    while position < end:
        shared, fresh, size = data[position : position + 3]
        if shared | fresh | size < 0x80:  # nearly always, each takes one byte
            position += 3
        else:
            shared, position = read_varint(data, position)
            fresh, position = read_varint(data, position)
            size, position = read_varint(data, position)
        allowance -= shared
        if shared > len(key) or allowance < 0:
            raise ValueError("a key shares more than there is")
        start = position + fresh
        key = key[:shared] + data[position:start]
        position = start + size
        entries[key] = data[start:position]
    if position != end:
        raise ValueError("the entries overrun the block")
    return entries


class _Block:
    """A block being built."""

    def __init__(self, restart_interval: int = _RESTART_INTERVAL) -> None:
        self._restart_interval = restart_interval
        self._data = bytearray()
        self._restarts = [0]
        self.count = 0
        self.last_key = b""

    @property
    def size(self) -> int:
        return len(self._data) + 4 * len(self._restarts) + 4

    def add(self, key: bytes, value: bytes) -> None:
        shared = 0
        if self.count % self._restart_interval:
            shared = _shared_length(self.last_key, key)
        elif self.count:
            self._restarts.append(len(self._data))
        self._data += varint(shared) + varint(len(key) - shared) + varint(len(value)) + key[shared:] + value
        self.count += 1
        self.last_key = key

    def finished(self) -> bytes:
        return bytes(self._data) + struct.pack(f"<{len(self._restarts) + 1}I", *self._restarts, len(self._restarts))


def write_table(out: IO[bytes], entries: Iterable[tuple[bytes, bytes]], block_bytes: int = BLOCK_BYTES) -> None:
    """Keys must ascend. Blocks and index keys are chosen as LevelDB chooses them, so a table is rewritten exactly."""
    written = 0

    def emit(block: _Block) -> bytes:
        nonlocal written
        data = block.finished()
        out.write(data + _TRAILER.pack(_PLAIN, masked(extend(0, data + bytes([_PLAIN])))))
        handle = varint(written) + varint(len(data))
        written += len(data) + _TRAILER.size
        return handle

    index, block = _Block(restart_interval=1), _Block()
    for key, value in entries:
        if block.count and key <= block.last_key:
            raise ValueError(f"the key {key!r} is out of order")
        if block.count and block.size >= block_bytes:
            index.add(_separator(block.last_key, key), emit(block))
            block = _Block()
        block.add(key, value)
    if block.count:
        index.add(_successor(block.last_key), emit(block))
    handles = emit(_Block()) + emit(index)
    out.write(handles.ljust(_FOOTER_BYTES - len(_MAGIC), b"\0") + _MAGIC)


def _shared_length(first: bytes, second: bytes) -> int:
    return len(commonprefix([first, second]))  # noqa: RUF071


def _separator(low: bytes, high: bytes) -> bytes:
    """A short key that is at least `low` and below `high`."""
    shared = _shared_length(low, high)
    return low[:shared] + bytes([low[shared] + 1]) if shared < len(low) and low[shared] + 1 < high[shared] else low


def _successor(key: bytes) -> bytes:
    """A short key that is at least `key`."""
    kept = len(key) - len(key.lstrip(b"\xff"))
    return key[:kept] + bytes([key[kept] + 1]) if kept < len(key) else key
