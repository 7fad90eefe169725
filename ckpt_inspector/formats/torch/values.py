"""The values that a tensor's record stands for."""

from collections.abc import Hashable, Mapping
from functools import cache
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...core import limits
from ...core.computed import Elementwise, converted
from ...core.dtypes import is_numeric, numpy_dtype
from ...core.errors import UnsupportedError
from ...core.source import Source
from ...core.sparse import INDEX, Csr, Sparse, coo
from ...core.tensor import Quantised, Shape, opaque
from ...wire.npy import Npy
from ...wire.pickle.arrays import read_array
from ...wire.pickle.records import Call, Dict, Global, text_of
from .records import contiguous_strides, core_of, function_of, is_array
from .storage import StorageRef, storage_ref, width_of

_CODES = {"qint8": "i1", "quint8": "u1", "qint32": "<i4"}
_MOST_NESTED = 4


class View(NamedTuple):
    """Where the elements of a plain tensor lie in its storage."""

    offset: int
    strides: Shape
    needs_grad: bool = False


class Values(NamedTuple):
    """`identity` is equal for the same view of the same storage. `is_cut` says that the file lacks some of it."""

    shape: Shape | None = None
    dtype: str | None = None
    data: Source | Sparse | None = None
    storage: StorageRef | None = None
    view: View | None = None
    identity: Hashable = None
    is_cut: bool = False


class ValueReader:
    """What cannot be made sense of has no data. Equal tensors get one data object, which `known` keeps over edits."""

    def __init__(self, file: str, storages: Mapping[str, Source], known: dict[Hashable, Any]) -> None:
        self._file = file
        self._storages = storages
        self._known = known

    def read(self, record: object, depth: int = 0) -> Values:
        if not isinstance(record, Call) or depth > _MOST_NESTED:
            return Values()
        values = self._read(core_of(record), depth)
        if values.identity is None:
            return values._replace(identity=record)
        return values._replace(data=self._known.setdefault(values.identity, values.data))

    def _read(self, core: Call, depth: int) -> Values:
        match function_of(core), core.args:
            case "_rebuild_tensor" | "_rebuild_tensor_v2", (storage, offset, shape, stride, *rest):
                return _flagged(self._view(storage, offset, shape, stride, None, True in rest[:1]), rest[2:])
            case "_rebuild_tensor_v3", (storage, offset, shape, stride, grad, _, Global(name=dtype), *flags):
                return _flagged(self._view(storage, offset, shape, stride, dtype, grad is True), flags)
            case "_rebuild_qtensor", (storage, offset, shape, stride, tuple(scheme), *_):
                return self._quantised(self._view(storage, offset, shape, stride), scheme, depth)
            case "_rebuild_sparse_tensor", (Call(args=(layout,)), tuple(parts)):
                return self._sparse(text_of(layout), parts, depth)
            case "_rebuild_meta_tensor_no_storage", (Global(name=dtype), shape, *_):
                return Values(sizes_of(shape), dtype)
            case name, (Call() as held, Global(name=dtype), *_) if "device_tensor" in name or "xla" in name:
                return _as_type(self.read(held, depth + 1), dtype)
            case name, () if name.endswith("Tensor") and isinstance(core.state, tuple) and len(core.state) == 4:
                return self._view(*core.state)
        return self._array(core) if is_array(core) else Values()

    def _array(self, record: Call) -> Values:
        try:
            array = read_array(record, self._file)
        except UnsupportedError:
            return Values()
        assert isinstance(array, Npy)
        return Values(array.shape, array.dtype.name, array.values(), identity=record)

    def _view(
        self,
        storage: object,
        offset: object,
        size: object,
        stride: object,
        dtype: str | None = None,
        grad: bool = False,
    ) -> Values:
        ref, shape, strides = storage_ref(storage), sizes_of(size), sizes_of(stride)
        if ref and shape == strides == () and not ref.elements:  # before 0.4, no sizes meant no elements
            shape, strides = (0,), (1,)
        if ref is None or shape is None or strides is None or len(strides) != len(shape) or not isinstance(offset, int):
            return Values(shape)
        dtype, offset, source = dtype or ref.dtype, offset + ref.skipped, self._storages.get(ref.key)
        width, count = width_of(dtype), prod(shape)
        values = Values(
            shape, dtype, None, ref, View(offset, strides, grad), (source or ref.key, offset, shape, strides, dtype)
        )
        if dtype in ("quint4x2", "quint2x4"):  # several elements to a byte
            return values
        span = 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True)) if count else 0
        start = offset * width if count else 0
        if source is None or start < 0 or start + span * width > source.size or count * width >= 1 << 63:
            return values._replace(is_cut=True)
        data = _strided(source.slice(start, span * width), shape, strides, width)
        return values._replace(data=data if is_numeric(dtype) else opaque(data, dtype))

    def _quantised(self, codes: Values, scheme: tuple[object, ...], depth: int) -> Values:
        """The values are (code - zero point) * scale, with one of each for the tensor or for each slice of an axis."""
        shape, stored = codes.shape or (), codes.data
        unread = codes._replace(data=None, view=None, identity=None)
        match scheme:
            case (_, float() | int() as scale, int(zero_point)):
                factors, axis = [self._factor([scale], depth), self._factor([zero_point], depth)], len(shape)
            case (_, scales, zero_points, int(axis)) if 0 <= axis < len(shape):
                factors = [self._factor(scales, depth), self._factor(zero_points, depth)]
            case _:
                return unread
        channels, run = prod(shape[axis : axis + 1]), prod(shape[axis + 1 :])
        if not isinstance(stored, Source) or codes.dtype not in _CODES or any(f[1] != channels for f in factors):
            return unread
        element = _CODES[codes.dtype]

        def compute(start: int, stop: int) -> np.ndarray:
            channel = np.arange(start, stop) // run % channels
            scale, zero_point = (read()[channel] for _, _, read in factors)
            return np.asarray((stored.elements(element, start, stop) - zero_point) * scale, "<f4")

        data = Quantised(stored, Elementwise(stored.name, prod(shape), 4, compute))
        return unread._replace(data=data, identity=(codes.identity, axis, *(factor[0] for factor in factors)))

    def _factor(self, given: object, depth: int) -> tuple[Hashable, int | None, Any]:
        """The identity and the length of some scales or zero points, and a function that reads them."""
        if isinstance(given, list) and all(isinstance(n, int | float) and abs(n) < 1e38 for n in given):
            return tuple(given), len(given), lambda: np.array(given, np.float32)
        shape, dtype, data, _, _, identity, _ = self.read(given, depth + 1)
        if not (isinstance(data, Source) and shape and dtype and is_numeric(dtype)):
            return None, None, None
        return identity, prod(shape), cache(lambda: data.elements(numpy_dtype(dtype)).astype(np.float32))

    def _sparse(self, layout: str | None, parts: tuple[object, ...], depth: int) -> Values:
        count = 2 if layout == "torch.sparse_coo" else 3
        if len(parts) <= count:
            return Values()
        *indices, values = read = [self.read(part, depth + 1) for part in parts[:count]]
        shape, dtype = sizes_of(parts[count]), values.dtype
        identity = (layout, shape, *(part.identity for part in read))
        found = Values(shape, dtype, None, values.storage, None, identity, any(part.is_cut for part in read))
        sources = [
            converted(part.data, numpy_dtype(part.dtype), INDEX)
            for part in indices
            if isinstance(part.data, Source) and part.dtype in ("int32", "int64")
        ]
        is_whole = isinstance(values.data, Source) and len(sources) == len(indices)
        if not (shape and dtype and is_numeric(dtype) and values.shape and is_whole):
            return found
        assert isinstance(values.data, Source)
        kept, dims, sizes = values.shape[0], len(shape) - len(values.shape) + 1, [part.shape for part in indices]
        if count == 2 and dims > 0 and sizes == [(dims, kept)] and values.shape[1:] == shape[dims:]:
            return found._replace(data=coo(values.data, sources[0], shape, dims, dtype))
        if layout == "torch.sparse_csr" and len(shape) == dims == 2 and sizes == [(shape[0] + 1,), (kept,)]:
            return found._replace(data=Csr(values.data, *sources))
        return found


def sizes_of(value: object) -> Shape | None:
    sizes = value.args[0] if isinstance(value, Call) and function_of(value) == "Size" and value.args else value
    if not isinstance(sizes, tuple | list) or len(sizes) > limits.RANK.highest:
        return None
    return tuple(sizes) if all(type(size) is int and 0 <= size < 1 << 62 for size in sizes) else None


def _flagged(values: Values, metadata: list[object]) -> Values:
    """PyTorch conjugates and negates lazily, and stores only a note of it."""
    flags = tuple(name for flags in metadata if isinstance(flags, Dict) for name, on in flags.by_text().items() if on)
    if not flags:
        return values
    stored, dtype = values.data, values.dtype or ""
    values = values._replace(data=None, view=None, identity=(values.identity, flags))
    if not isinstance(stored, Source) or not is_numeric(dtype) or dtype == "bool" or set(flags) - {"conj", "neg"}:
        return values

    def compute(start: int, stop: int) -> np.ndarray:
        run = stored.elements(numpy_dtype(dtype), start, stop)
        run = run.conj() if "conj" in flags else run
        return -run if "neg" in flags else run

    return values._replace(data=Elementwise(stored.name, prod(values.shape or ()), width_of(dtype), compute))


def _as_type(held: Values, dtype: str) -> Values:
    """A tensor of a device with no storages, such as XLA, is saved as a copy that may have a wider type."""
    if not (isinstance(held.data, Source) and held.dtype and is_numeric(held.dtype) and is_numeric(dtype)):
        return Values(held.shape, dtype, is_cut=held.is_cut)
    data = converted(held.data, numpy_dtype(held.dtype), numpy_dtype(dtype))
    return Values(held.shape, dtype, data, held.storage, identity=(held.identity, dtype))


def _strided(span: Source, shape: Shape, strides: Shape, width: int) -> Source:
    count = prod(shape)
    if not count or is_contiguous(shape, strides):
        return span
    held: list[np.ndarray] = []

    def compute(start: int, stop: int) -> np.ndarray:
        """No run in C order is a run on disk, so the span is held in memory until its last element has been read."""
        flat = held[0] if held else span.elements(f"V{width}")
        held[:] = [flat] if stop < count else []
        return np.asarray(as_strided(flat, shape, [step * width for step in strides], writeable=False).flat[start:stop])

    return Elementwise(span.name, count, width, compute)


def is_contiguous(shape: Shape, strides: Shape) -> bool:
    return all(size == 1 or a == b for size, a, b in zip(shape, strides, contiguous_strides(shape), strict=True))
