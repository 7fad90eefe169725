"""The calls by which a pickle rebuilds a tensor, read as tensors and written for new ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from ...core import limits
from ...core.computed import Elementwise, converted
from ...core.coo import coo
from ...core.dtypes import is_numeric, itemsize, numpy_dtype
from ...core.row_index import INDEX
from ...core.source import Slice, Source
from ...core.sparse import Csr, Sparse
from ...core.tensor import Shape, Tensor, opaque
from ...wire.pickle import Call, Dict, Global, Persistent, text_of
from .storage import STORAGE_DTYPES, StorageRef, storage_ref

_TYPED = {dtype: kind for kind, dtype in reversed(STORAGE_DTYPES.items()) if not dtype.startswith("q")}
_UNTYPED = (
    "uint16",
    "uint32",
    "uint64",
    *(f"float8_{k}" for k in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")),
)
WRITABLE = frozenset({*_TYPED, *_UNTYPED})


@dataclass(frozen=True, slots=True, kw_only=True)
class TorchTensor(Tensor):
    """`place` is the name that it was read under, of which `home` is the part that leads to its dictionary.

    `record` is the pickle's own call, or None for new values. Tensors with the same `storage` key are tied.
    """

    place: str | None = None
    home: str = ""
    record: Call | None = None
    storage: StorageRef | None = None

    @property
    def identity(self) -> object:
        """Equal for two names of the very same view."""
        start = self.data.offset if isinstance(self.data, Slice) else self.name
        return self.storage, self.shape, start

    def details(self) -> dict[str, str]:
        return {"Storage": self.storage.key, "Saved from": self.storage.device} if self.storage else {}


class Values(NamedTuple):
    shape: Shape | None = None
    dtype: str | None = None
    data: Source | Sparse | None = None
    storage: StorageRef | None = None


def function_of(value: object) -> str:
    """The name of the PyTorch function that a record calls, or nothing."""
    match value:
        case Call(target=Global(module, name)) if module.partition(".")[0] == "torch":
            return name
    return ""


def is_tensor(value: object) -> bool:
    name = function_of(value)
    return name == "Parameter" or (
        name.startswith("_rebuild_") and ("tensor" in name or "parameter" in name or "from_type" in name)
    )


def read_values(record: object, storages: Mapping[str, Source], depth: int = 0) -> Values:
    """What cannot be made sense of has no data."""
    if not isinstance(record, Call) or depth > 8:
        return Values()
    match function_of(record), record.args:
        case "_rebuild_parameter" | "_rebuild_parameter_with_state" | "Parameter", (inner, *_):
            return read_values(inner, storages, depth + 1)
        case "_rebuild_from_type" | "_rebuild_from_type_v2", (function, _, tuple(args), *_):
            return read_values(Call(function, args), storages, depth + 1)
        case "_rebuild_tensor_v3", (storage, offset, shape, stride, _, _, Global(name=dtype), *flags):
            return _view(storage_ref(storage), offset, shape, stride, storages, dtype, flags)
        case "_rebuild_tensor" | "_rebuild_tensor_v2" | "_rebuild_qtensor" as name, (
            storage,
            offset,
            shape,
            stride,
            *rest,
        ):
            return _view(storage_ref(storage), offset, shape, stride, storages, None, rest[2:] if "v2" in name else [])
        case "_rebuild_sparse_tensor", (layout, tuple(parts)):
            label = (
                layout.name if isinstance(layout, Global) else text_of(next(iter(getattr(layout, "args", ())), None))
            )
            return _sparse(str(label).rpartition("_")[2], parts, storages, depth)
        case "_rebuild_meta_tensor_no_storage", (Global(name=dtype), shape, *_):
            return Values(_sizes(shape), dtype)
    return Values()


def _sizes(value: object) -> Shape | None:
    sizes = value.args[0] if isinstance(value, Call) and function_of(value) == "Size" and value.args else value
    if not isinstance(sizes, tuple | list) or len(sizes) > limits.RANK.highest:
        return None
    return tuple(sizes) if all(type(size) is int and 0 <= size < 1 << 62 for size in sizes) else None


def _view(
    ref: StorageRef | None,
    offset: object,
    size: object,
    stride: object,
    storages: Mapping[str, Source],
    dtype: str | None,
    flags: list[object],
) -> Values:
    shape, strides = _sizes(size), _sizes(stride)
    if ref is None or shape is None or strides is None or len(strides) != len(shape) or not isinstance(offset, int):
        return Values(shape)
    dtype = dtype or ref.dtype
    width, count = itemsize(dtype) if is_numeric(dtype) else ref.width, prod(shape)
    span = 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True)) if count else 0
    source, start = storages.get(ref.key), (offset + ref.skipped) * width if count else 0
    if source is None or start < 0 or start + span * width > source.size or count * width >= 1 << 63:
        return Values(shape, dtype, None, ref)
    data = _strided(source.slice(start, span * width), shape, strides, width)
    # A lazy conjugate or negation, or quantisation, changes what the bytes mean.
    is_flagged = any(isinstance(flag, Dict) and any(value for _, value in flag.entries) for flag in flags)
    dtype = f"{dtype}, conjugated or negated" if is_flagged else dtype
    return Values(shape, dtype, data if is_numeric(dtype) else opaque(data, dtype), ref)


def contiguous_strides(shape: Shape) -> Shape:
    return tuple(prod(max(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape)))


def _strided(span: Source, shape: Shape, strides: Shape, width: int) -> Source:
    count = prod(shape)
    if not count or all(
        size == 1 or a == b for size, a, b in zip(shape, strides, contiguous_strides(shape), strict=True)
    ):
        return span
    held: list[NDArray[Any]] = []

    def compute(start: int, stop: int) -> NDArray[Any]:
        """No run in C order is a run on disk, so the span is held in memory until its last element has been read."""
        flat = held[0] if held else span.elements(f"V{width}")
        held[:] = [flat] * (stop < count)
        return np.asarray(as_strided(flat, shape, [step * width for step in strides], writeable=False).flat[start:stop])

    return Elementwise(span.name, count, width, compute)


def _sparse(layout: str, parts: tuple[object, ...], storages: Mapping[str, Source], depth: int) -> Values:
    count = 2 if layout == "coo" else 3
    if len(parts) <= count:
        return Values()
    *indices, values = (read_values(part, storages, depth + 1) for part in parts[:count])
    shape, dtype = _sizes(parts[count]), values.dtype
    sources = [
        converted(part.data, numpy_dtype(part.dtype), INDEX)
        for part in indices
        if isinstance(part.data, Source) and part.dtype in ("int32", "int64")
    ]
    data: Sparse | None = None
    if (
        shape
        and dtype
        and is_numeric(dtype)
        and values.shape
        and isinstance(values.data, Source)
        and len(sources) == len(indices)
    ):
        kept, dims = values.shape[0], len(shape) - len(values.shape) + 1
        if layout == "coo" and dims > 0 and indices[0].shape == (dims, kept) and values.shape[1:] == shape[dims:]:
            data = coo(values.data, sources[0], shape, dims, dtype)
        elif (
            layout == "csr"
            and len(shape) == dims == 2
            and [part.shape for part in indices] == [(shape[0] + 1,), (kept,)]
        ):
            data = Csr(values.data, *sources)
    return Values(shape, dtype, data, values.storage)


def new_record(tensor: Tensor, key: str, *, legacy: bool) -> Call:
    """The call for a contiguous tensor that has the storage `key` to itself."""
    _, shape, dtype = tensor.parts()
    hooks = Call(Global("collections", "OrderedDict"), ())
    if dtype in _TYPED:
        kind, count, function, extra = Global("torch", f"{_TYPED[dtype]}Storage"), prod(shape), "_rebuild_tensor_v2", []
    else:
        kind, count = Global("torch.storage", "UntypedStorage"), tensor.dense_nbytes
        function, extra = "_rebuild_tensor_v3", [Global("torch", dtype)]
    storage = Persistent(("storage", kind, key, "cpu", count, *[None] * legacy))
    return Call(Global("torch._utils", function), (storage, 0, shape, contiguous_strides(shape), False, hooks, *extra))
