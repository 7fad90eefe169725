"""Storages: the flat buffers that a pickle refers to, and that tensors are views of."""

from typing import NamedTuple

from ...core.dtypes import is_numeric, itemsize
from ...wire.pickle import Global, Persistent, text_of

STORAGE_DTYPES = {
    "Float": "float32",
    "Double": "float64",
    "Half": "float16",
    "BFloat16": "bfloat16",
    "Bool": "bool",
    "Long": "int64",
    "Int": "int32",
    "Short": "int16",
    "Char": "int8",
    "Byte": "uint8",
    "Untyped": "uint8",
    "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
    "QInt8": "qint8",
    "QUInt8": "quint8",
    "QInt32": "qint32",
    "QUInt4x2": "quint4x2",
    "QUInt2x4": "quint2x4",
}


class StorageRef(NamedTuple):
    """`elements` is the whole storage's. Before 0.4 a reference could start `skipped` elements into it."""

    key: str
    dtype: str
    device: str
    elements: int
    skipped: int = 0

    @property
    def width(self) -> int:
        return itemsize(self.dtype) if is_numeric(self.dtype) else 4 if self.dtype == "qint32" else 1


def storage_ref(value: object) -> StorageRef | None:
    match value:
        case Persistent((tag, Global(name=kind), key, device, int(count), *view)) if text_of(tag) == "storage":
            dtype = STORAGE_DTYPES.get(kind.removesuffix("Storage"))
            skipped = view[0][1] if view and isinstance(view[0], tuple) and len(view[0]) == 3 else 0
            if dtype and count >= 0 and isinstance(skipped, int) and skipped >= 0:
                return StorageRef(text_of(key) or str(key), dtype, text_of(device) or "cpu", count, skipped)
    return None
