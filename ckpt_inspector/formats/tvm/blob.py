"""A saved DLTensor, as it is found in a .params file and, in base64, inside JSON."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np

from ...core import limits
from ...core.computed import Elementwise, joined
from ...core.dtypes import is_numeric
from ...core.errors import DamagedError, FixRefusedError
from ...core.source import Cursor, MemorySource, Source
from ...core.tensor import Shape, Tensor, opaque
from .type_codes import CODES, Era, TypeCode, dtype_name, with_lanes

_MAGIC = 0xDD5E40F096B4A13F
_HEADER = "<QQiiiBBH"
_NIBBLES = ("int4", "uint4", "float4_e2m1fn")


@dataclass(frozen=True)
class Blob:
    """`body` is shorter than `nbytes` where the blob is cut short."""

    code: TypeCode
    shape: Shape
    nbytes: int
    body: Source
    lanes: int = 1
    device: tuple[int, int] = (1, 0)
    reserved: int = 0

    def source(self) -> Source:
        header = struct.pack(_HEADER, _MAGIC, self.reserved, *self.device, len(self.shape), *self.code, self.lanes)
        header += struct.pack(f"<{len(self.shape)}qq", *self.shape, self.nbytes)
        return joined(self.body.name, [MemorySource(self.body.name, header), self.body])

    @property
    def refusal(self) -> str:
        """Why every TVM refuses this header, if it does."""
        wanted = prod(self.shape) * -(-self.code[1] // 8)
        if self.device[0] != 1:
            return f"is marked as on device type {self.device[0]}, not on the CPU"
        return f"declares {self.nbytes:,} bytes, where its shape takes {wanted:,}" if self.nbytes != wanted else ""

    @property
    def needed(self) -> int:
        """The bytes that hold all the values. TVM ignores lanes when it saves, and so saves too few."""
        bits = self.code[1]
        return -(-prod(self.shape) * self.lanes * (8 if bits == 1 else bits) // 8)


@dataclass(frozen=True, slots=True, kw_only=True)
class BlobTensor(Tensor):
    """`blob` is None where the payload is lost. `locate` gives its path in an IR file, which can be long."""

    blob: Blob | None = None
    mechanism: str = ""
    locate: Callable[[], str] | None = None

    def details(self) -> dict[str, str]:
        details = {"Stored in": self.mechanism, "Path": self.locate() if self.locate else ""}
        if self.blob:
            lanes = f", {self.blob.lanes} lanes" if self.blob.lanes > 1 else ""
            details["Type code"] = "{}, {} bits".format(*self.blob.code) + lanes
        return {label: text for label, text in details.items() if text}


def read_blob(cursor: Cursor) -> Blob:
    """Steps over the values, or as many of them as there are."""
    start, file = cursor.position, cursor.source.name
    magic, reserved, device_type, device_id, rank, code, bits, lanes = cursor.unpack(_HEADER)
    if magic != _MAGIC or rank < 0:
        raise DamagedError(file, f"there is no tensor at byte {start:,}, where one should start, so it is damaged.")
    limits.RANK.check(rank, file)
    *shape, nbytes = cursor.unpack(f"<{rank}qq")
    if min(*shape, nbytes, lanes - 1) < 0:
        raise DamagedError(file, f"the tensor at byte {start:,} claims an impossible size, so it is damaged.")
    body = cursor.skip(min(nbytes, cursor.remaining))
    return Blob((code, bits), tuple(shape), nbytes, body, lanes, (device_type, device_id), reserved)


def tensor_of(name: str, blob: Blob, era: Era) -> BlobTensor:
    dtype, shape = dtype_name(blob.code, era), with_lanes(blob.shape, blob.lanes)
    is_whole = blob.body.size >= max(blob.nbytes, blob.needed)
    data = None
    if is_whole:
        packed = blob.body.slice(0, blob.needed)
        data = _unpacked(packed, prod(shape)) if dtype in _NIBBLES else values(packed, prod(shape), dtype)
    return BlobTensor(name=name, shape=shape, dtype=dtype, data=data, blob=blob)


def values(packed: Source, count: int, dtype: str) -> Source:
    """A byte or more for each element. Four-bit values come in pairs, unless there is a byte for each."""
    if dtype in _NIBBLES and packed.size < count:
        return _unpacked(packed, count)
    if is_numeric(dtype) and not dtype.startswith("float6_"):
        return packed
    return opaque(packed, dtype)


def can_write(dtype: str, era: Era = "new") -> bool:
    return dtype in CODES[era] and not dtype.startswith("float6_")


def blob_of(tensor: Tensor, era: Era) -> Blob:
    _, shape, dtype = tensor.parts()
    if not can_write(dtype, era):
        raise FixRefusedError(
            f"{tensor.name} has the type {dtype}, which cannot be written with TVM's {era} type codes."
        )
    body = _packed(tensor.dense()) if dtype in _NIBBLES else tensor.dense()
    return Blob(CODES[era][dtype], shape, body.size, body)


def _unpacked(packed: Source, count: int) -> Source:
    """Two to a byte, the high nibble first. ml_dtypes reads a four-bit value from a byte's low half."""

    def compute(start: int, stop: int) -> np.ndarray:
        pairs = packed.elements(np.uint8, start // 2, (stop + 1) // 2)
        return np.stack([pairs >> 4, pairs & 15], axis=1).ravel()[start % 2 :][: stop - start]

    return Elementwise(packed.name, count, 1, compute)


def _packed(elements: Source) -> Source:
    """TVM saves a byte for each element all the same, so the second half is filler."""

    def compute(start: int, stop: int) -> np.ndarray:
        nibbles = np.zeros(2 * (stop - start), np.uint8)
        given = elements.elements(np.uint8, min(2 * start, elements.size), min(2 * stop, elements.size))
        nibbles[: len(given)] = given & 15
        return nibbles[::2] << 4 | nibbles[1::2]

    return Elementwise(elements.name, elements.size, 1, compute)
