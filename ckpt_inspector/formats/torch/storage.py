"""Storages: the flat buffers that a pickle refers to, and that tensors are views of."""

from typing import NamedTuple

from ...core.dtypes import is_numeric, itemsize
from ...wire.pickle.records import Global, Persistent, text_of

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
TYPED = {dtype: kind for kind, dtype in reversed(STORAGE_DTYPES.items()) if not dtype.startswith("q")}
# These have no storage class of their own.
UNTYPED = (
    *("uint16", "uint32", "uint64", "complex32", "float4_e2m1fn_x2"),
    *(f"float8_{kind}" for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")),
    *(f"bits{kind}" for kind in ("8", "16", "1x8", "2x4", "4x2")),
)
WRITABLE = frozenset({*TYPED, *UNTYPED})
UNTYPED_STORAGE = Global("torch.storage", "UntypedStorage")

_WIDTHS = {"qint32": 4, "complex32": 4, "bits16": 2}


def width_of(dtype: str) -> int:
    return _WIDTHS.get(dtype) or (itemsize(dtype) if is_numeric(dtype) else 1)


class StorageRef(NamedTuple):
    """`elements` is the whole storage's. Before 0.4 a reference could start `skipped` elements into it."""

    key: str
    dtype: str
    device: str
    elements: int
    skipped: int = 0

    @property
    def width(self) -> int:
        return width_of(self.dtype)

    @property
    def nbytes(self) -> int:
        return self.elements * self.width


def storage_ref(value: object) -> StorageRef | None:
    match value:
        case Persistent((tag, Global(name=kind), key, device, int(count), *view)) if text_of(tag) == "storage":
            dtype = STORAGE_DTYPES.get(kind.removesuffix("Storage"))
            skipped = view[0][1] if view and isinstance(view[0], tuple) and len(view[0]) == 3 else 0
            name = str(key) if isinstance(key, int) else text_of(key)
            if dtype and name is not None and count >= 0 and isinstance(skipped, int) and skipped >= 0:
                return StorageRef(name, dtype, text_of(device) or "cpu", count, skipped)
    return None


def new_reference(key: str, dtype: str, nbytes: int, device: str = "cpu") -> Persistent:
    if dtype in TYPED:
        return Persistent(
            ("storage", Global("torch", f"{TYPED[dtype]}Storage"), key, device, nbytes // width_of(dtype))
        )
    return Persistent(("storage", UNTYPED_STORAGE, key, device, nbytes))


def amended(value: object, key_prefix: str = "", device: str = "") -> Persistent | None:
    """A reference to a storage, with a longer key or another device. None for any other value."""
    match value, storage_ref(value):
        case Persistent((tag, kind, _, _, *rest)), StorageRef() as ref:
            return Persistent((tag, kind, key_prefix + ref.key, device or ref.device, *rest))
    return None
