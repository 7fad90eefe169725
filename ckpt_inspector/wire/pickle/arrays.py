"""NumPy's arrays and scalars in a decoded pickle, as lazy arrays."""

import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from math import prod

import numpy as np

from ...core import limits
from ...core.computed import Deferred
from ...core.errors import DamagedError, UnreadableError, UnsupportedError
from ...core.source import MemorySource, Source
from ..npy import Npy
from .latin1 import from_utf8
from .records import Bytes, Call, Global, LongText, text_of

_CORES = ("numpy.core", "numpy._core")
_KNOWN = {
    Global("numpy", "ndarray"): "ndarray",
    Global("numpy", "dtype"): "dtype",
    Global("_codecs", "encode"): "encode",
    **{Global(f"{core}.multiarray", name): name for core in _CORES for name in ("_reconstruct", "scalar")},
    **{Global(f"{core}.numeric", "_frombuffer"): "_frombuffer" for core in _CORES},
    **{Global(module, name): "bytes" for module in ("builtins", "__builtin__") for name in ("bytes", "bytearray")},
}
ARRAY_GLOBALS = frozenset(_KNOWN)  # all that a pickle of arrays asks for

_TYPE_CODE = re.compile(r"[biufcSUO]\d{1,9}")


@dataclass(frozen=True, eq=False, repr=False)
class ObjectArray:
    shape: tuple[int, ...]
    items: list[object]  # in C order


def read_array(value: object, file: str) -> Npy | ObjectArray | None:
    """None if the value is no array or scalar of NumPy's. `file` is for messages."""
    if not isinstance(value, Call):
        return None
    match _function(value), value.args, value.state:
        case "_reconstruct", _, (*_, shape, dtype, int(fortran), data):
            return _array(shape, dtype, bool(fortran), data, file)
        case "_frombuffer", (data, dtype, shape, "C" | "F" as order, *_), _:
            return _array(shape, dtype, order == "F", data, file)
        case "_frombuffer", (data, dtype, shape, "K", axes), _:
            return _transposed(_array(shape, dtype, False, data, file), _sizes(axes, file), file)
        case "scalar", (dtype, data), _:
            return _array((), dtype, False, data, file)
        case "_reconstruct" | "_frombuffer" | "scalar", _, _:
            raise _damaged(file, "record")
    return None


def scalar_of(value: object) -> bool | int | float | complex | str | None:
    """A scalar of NumPy's as Python's own. None for any other value, and for one that cannot be read."""
    if isinstance(value, Call) and _function(value) == "scalar":
        with suppress(UnreadableError, ValueError):
            if isinstance(scalar := read_array(value, ""), Npy):
                item = scalar.body.elements(scalar.dtype).item()
                return item if isinstance(item, int | float | complex | str) else None
    return None


def check_shape(shape: tuple[int, ...], dtype: np.dtype, file: str) -> None:
    """Refuse a shape that NumPy could not make, even if it is empty."""
    limits.RANK.check(len(shape), file)
    if prod(filter(None, (*shape, dtype.itemsize))) > sys.maxsize:
        raise DamagedError(file, "it declares an array of an impossible shape, so it is damaged.")


def _function(call: Call) -> str | None:
    return _KNOWN.get(call.target) if isinstance(call.target, Global) else None


def _array(sizes: object, element: object, fortran: bool, data: object, file: str) -> Npy | ObjectArray:
    shape, dtype = _sizes(sizes, file), _dtype(element, file)
    check_shape(shape, dtype, file)
    if not dtype.hasobject:
        return Npy(shape, dtype, fortran, _data(data, prod(shape) * dtype.itemsize, file))
    if not isinstance(data, list) or len(data) != prod(shape):
        raise _damaged(file, "list of objects")
    return ObjectArray(shape, data)


def _transposed(stored: Npy | ObjectArray, axes: tuple[int, ...], file: str) -> Npy:
    if not isinstance(stored, Npy) or sorted(axes) != list(range(len(stored.shape))):
        raise _damaged(file, "order of axes")

    def reordered() -> Source:
        return MemorySource(file, stored.body.elements(stored.dtype).reshape(stored.shape).transpose(axes).tobytes())

    return Npy(
        tuple(stored.shape[axis] for axis in axes), stored.dtype, False, Deferred(file, stored.body.size, reordered)
    )


def _sizes(value: object, file: str) -> tuple[int, ...]:
    if isinstance(value, tuple) and all(type(size) is int and 0 <= size <= sys.maxsize for size in value):
        return value
    raise _damaged(file, "shape")


def _dtype(value: object, file: str) -> np.dtype:
    match value:
        case Call(args=(name, *_), state=(_, byte_order, *_)) if _function(value) == "dtype":
            code, order = text_of(name) or "", text_of(byte_order)
            if _TYPE_CODE.fullmatch(code) and order in ("<", ">", "|", "="):
                with suppress(TypeError, ValueError):
                    return np.dtype(object if code[0] == "O" else f"{order}{code}")
    raise UnsupportedError.variant(file, "a pickled array with elements other than numbers, text or objects")


def _data(value: object, size: int, file: str) -> Source:
    match value:
        case Call(args=(Call() | Bytes() as inner,)) if _function(value) == "bytes":
            value = inner
    match value:
        case Bytes(source=source) if source.size == size:
            return source
        case Call(args=()) if _function(value) == "bytes" and not size:
            return MemorySource(file, b"")
        case Call(args=(str() | LongText() as text, codec)) if _function(value) in ("encode", "bytes"):
            if text_of(codec) in ("latin1", "latin-1"):
                if isinstance(text, str):
                    text = LongText(MemorySource(file, text.encode("utf-8", "surrogatepass")))
                return from_utf8(text.utf8, size)
    raise _damaged(file, "data")


def _damaged(file: str, part: str) -> DamagedError:
    return DamagedError(file, f"the {part} of a pickled array is not as NumPy writes it, so the file is damaged.")
