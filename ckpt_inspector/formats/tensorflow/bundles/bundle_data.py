"""The bytes of one entry in a bundle's data file, checked against the entry's checksum as they are read."""

import threading
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np

from ....core.computed import converted
from ....core.dtypes import itemsize
from ....core.errors import UnsupportedError
from ....core.source import Source
from ....core.tensor import Encoded
from ....wire.crc32c import ChecksumError, extend, masked
from ....wire.protobuf import read_varint, varint

ByteOrder = Literal["little", "big"]

_MAX_VARINT_BYTES = 10
_SUMMING = threading.Lock()


def mismatch(file: str, tensor: str) -> ChecksumError:
    cause = f"the bytes of {tensor} do not match their checksum, so they are damaged. Copy or download the file again."
    return ChecksumError(file, cause)


class Checked(Source):
    """Numbers. Reads extend one running checksum, so reading all of them in order raises at the end if it fails."""

    __slots__ = ("_checksum", "_crc", "_offset", "_shard", "_summed", "_tensor")

    def __init__(self, shard: Source, offset: int, size: int, checksum: int, tensor: str) -> None:
        self.name, self.size = shard.name, size
        self._shard, self._offset = shard, offset
        self._checksum, self._tensor = checksum, tensor
        self._summed = self._crc = 0

    def fill(self, offset: int, buffer: memoryview) -> None:
        self._shard.fill(self._offset + offset, buffer)
        self._add(offset, buffer)

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[memoryview]:
        for chunk in self._shard.chunks(self._offset + start, self._offset + (self.size if stop is None else stop)):
            self._add(start, chunk)
            start += len(chunk)
            yield chunk

    def _add(self, offset: int, data: memoryview) -> None:
        end = offset + len(data)
        with _SUMMING:
            if offset <= self._summed < end:
                self._crc, self._summed = extend(self._crc, data[self._summed - offset :]), end
            if end == self._summed == self.size and masked(self._crc) != self._checksum:
                raise mismatch(self.name, self._tensor)


def swapped(source: Source, dtype: str) -> Source:
    """In the other byte order."""
    width = itemsize(dtype) // (2 if dtype.startswith("complex") else 1)
    return converted(source, np.dtype(f">u{width}"), np.dtype(f"<u{width}"))


class Packed(Encoded):
    """Elements of no fixed width. Their checksum is not that of the plain bytes, so it is copied along with them."""

    __slots__ = ("_count", "_dtype", "_tensor", "checksum", "order")

    def __init__(self, stored: Source, tensor: str, dtype: str, count: int, checksum: int, order: ByteOrder) -> None:
        super().__init__(stored, self._strings)
        self._tensor, self._dtype, self._count = tensor, dtype, count
        self.checksum, self.order = checksum, order

    def verify(self) -> None:
        """A type that we do not know passes, since we do not know what its checksum covers."""
        try:
            if self._dtype == "string":
                lengths, start = self._lengths()
                crc = self._extended(_lengths_crc(lengths, self.order), start, self.size)
            elif self._dtype == "variant":
                crc = self._variants_crc()
            else:
                return
        except IndexError as error:
            raise mismatch(self.name, self._tensor) from error
        if masked(crc) != self.checksum:
            raise mismatch(self.name, self._tensor)

    def _strings(self) -> np.ndarray:
        if self._dtype != "string":
            raise UnsupportedError.variant(self.name, f"values of the type {self._dtype}, as in {self._tensor}")
        self.verify()
        lengths, start = self._lengths()
        text = self.read(start + 4)
        return np.array([text[low:high] for low, high in pairwise(accumulate(lengths, initial=0))], object)

    def _lengths(self) -> tuple[list[int], int]:
        """The length of each string, and the offset of the checksum that follows the lengths."""
        head, lengths, position = self.head(self._count * _MAX_VARINT_BYTES), [], 0
        for _ in range(self._count):
            length, position = read_varint(head, position)
            lengths.append(length)
        if position + 4 + sum(lengths) != self.size:
            raise IndexError("the strings do not fill their entry")
        return lengths, position

    def _variants_crc(self) -> int:
        """Each element is a length, that many bytes and a checksum."""
        crc = end = 0
        for _ in range(self._count):
            length, used = read_varint(self.read(end, min(_MAX_VARINT_BYTES, self.size - end)), 0)
            start, end = end + used, end + used + length + 4
            if end > self.size:
                raise IndexError("a variant overruns its entry")
            crc = self._extended(extend(crc, length.to_bytes(8, self.order)), start, end)
        return crc

    def _extended(self, crc: int, start: int, stop: int) -> int:
        for chunk in self.chunks(start, stop):
            crc = extend(crc, chunk)
        return crc


def pack_strings(strings: np.ndarray, order: ByteOrder) -> tuple[bytes, int]:
    """The bytes of an entry, and its checksum."""
    items = [item if isinstance(item, bytes) else item.encode(errors="surrogatepass") for item in strings.ravel()]
    lengths = [len(item) for item in items]
    crc = _lengths_crc(lengths, order)
    body = b"".join([masked(crc).to_bytes(4, order), *items])
    return b"".join(map(varint, lengths)) + body, masked(extend(crc, body))


def _lengths_crc(lengths: list[int], order: ByteOrder) -> int:
    return extend(0, b"".join(length.to_bytes(8 if length >> 32 else 4, order) for length in lengths))
