"""The values of a TensorProto: in the message, held in the model's file, or in a file beside that."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ...core import limits
from ...core.computed import Deferred, Elementwise, as_bytes
from ...core.dtypes import is_float, is_numeric, itemsize
from ...core.errors import DamagedError, FixRefusedError
from ...core.extras import import_extra
from ...core.source import MemorySource, Source
from ...core.sparse import coo
from ...core.tensor import Encoded, Tensor, opaque, role_by_name
from ...translation.streaming import EXTERNAL as EXTERNAL
from ...translation.streaming import tickets
from ...wire.hollow import LEAST_BYTES, hold
from ...wire.protobuf import Message

# By TensorProto.DataType, from 1.
DTYPES = (
    *("float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16", "float64"),
    "uint32",
    *("uint64", "complex64", "complex128", "bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2"),
    *("float8_e5m2fnuz", "uint4", "int4", "float4_e2m1fn", "float8_e8m0fnu"),
    *("uint2", "int2", "float6_e2m3fn", "float6_e3m2fn"),
)
_PACKED_BITS = {
    "uint2": 2,
    "int2": 2,
    "uint4": 4,
    "int4": 4,
    "float4_e2m1fn": 4,
    "float6_e2m3fn": 6,
    "float6_e3m2fn": 6,
}
PLAIN_DTYPES = frozenset(DTYPES) - {"string", *_PACKED_BITS}  # stored as the table holds them
_LISTED_AS_STORED = {"float_data": ("float32", "complex64"), "double_data": ("float64", "complex128")}


def onnx_package(file: str) -> Any:
    return import_extra("onnx", "onnx", file)


def graphs(graph: Message) -> Iterator[Message]:
    """This graph, and all that are nested in it."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from graphs(inner)


def initializers(graph: Message) -> list[Message]:
    """Of a sparse one, the values bear the name."""
    return [*graph.initializer, *(sparse.values for sparse in graph.sparse_initializer)]


def defined(graph: Message) -> Iterator[str]:
    """The values that a graph itself gives."""
    yield from (value.name for value in (*graph.input, *initializers(graph)))
    yield from (name for node in graph.node for name in node.output)


def used_values(graph: Message) -> set[str]:
    every = list(graphs(graph))
    return {name for g in every for node in g.node for name in node.input} | {v.name for g in every for v in g.output}


def discarded(graph: Message) -> set[str]:
    """The initializers that ONNX Runtime drops unread, since nothing uses them and no caller can feed them."""
    return {tensor.name for tensor in graph.initializer} - used_values(graph) - {value.name for value in graph.input}


def dtype_name(code: int) -> str:
    return DTYPES[code - 1] if 0 < code <= len(DTYPES) else f"type {code}"


def all_tensors(model: Message) -> Iterator[Message]:
    """The top-level initializers come first."""
    for graph in (inner for outer in (model.graph, *model.functions) for inner in graphs(outer)):
        yield from getattr(graph, "initializer", ())
        for sparse in getattr(graph, "sparse_initializer", ()):
            yield from (sparse.values, sparse.indices)
        for attribute in (attribute for node in graph.node for attribute in node.attribute):
            yield from [attribute.t] if attribute.HasField("t") else attribute.tensors


def external(proto: Message) -> dict[str, str] | None:
    if proto.data_location != EXTERNAL:
        return None
    return {entry.key: os.fsdecode(entry.value) for entry in proto.external_data}  # bytes, where it is not UTF-8


def read_tensor(name: str, proto: Message, files: Mapping[str, Source], file: str) -> Tensor:
    """Raises if its external data is too short."""
    shape, dtype = _shape(name, proto, file), dtype_name(proto.data_type)
    role = role_by_name(name) if is_float(dtype) and shape else "constant"
    return Tensor(
        name=name, shape=shape, dtype=dtype, data=_data(name, proto, prod(shape), dtype, files, file), role=role
    )


def read_sparse(name: str, proto: Message, files: Mapping[str, Source], file: str) -> Tensor:
    """Each value has its position in the flattened tensor, or a row of coordinates."""
    shape, (values, indices) = (
        _shape(name, proto, file),
        (read_tensor(name, p, files, file) for p in (proto.values, proto.indices)),
    )
    if not (shape and is_numeric(values.dtype or "") and values.stored and indices.stored):
        return replace(values, shape=shape, data=None)
    count = values.size or 0
    if indices.shape not in ((count,), (count, len(shape))) or not (indices.dtype or "").startswith("int"):
        raise DamagedError(file, f"the indices of the sparse {name} do not fit its values.")

    def by_axis() -> Source:
        given = indices.array().astype("<i8")
        try:
            rows = given.T if given.ndim == 2 else np.array(np.unravel_index(given, shape), "<i8")
        except ValueError as error:
            raise DamagedError(file, f"an index of the sparse {name} lies outside it.") from error
        return MemorySource(file, rows.tobytes())

    coordinates = Deferred(file, 8 * count * len(shape), by_axis)
    data = coo(values.dense(), coordinates, shape, len(shape), values.dtype or "")
    return replace(values, shape=shape, data=replace(data, index_bytes=indices.nbytes or 0))


def _shape(name: str, proto: Message, file: str) -> tuple[int, ...]:
    shape = tuple(proto.dims)
    limits.RANK.check(len(shape), file)
    if min(shape, default=0) < 0 or prod(filter(None, shape)) >= 1 << 59:
        raise DamagedError(file, f"{name} claims the shape {shape}, so the file is damaged.")
    return shape


def stored_bytes(proto: Message) -> int | None:
    """What its shape and type need. None where the elements have no known width."""
    count, dtype = prod(proto.dims), dtype_name(proto.data_type)
    bits = _PACKED_BITS.get(dtype)
    return (count * bits + 7) // 8 if bits else count * itemsize(dtype) if is_numeric(dtype) else None


def _data(name: str, proto: Message, count: int, dtype: str, files: Mapping[str, Source], file: str) -> Source | None:
    if dtype == "string":
        strings = list(proto.string_data)
        if len(strings) != count:
            raise DamagedError(file, f"{name} holds {len(strings):,} strings where its shape needs {count:,}.")
        return Encoded(MemorySource(file, b"".join(strings)), lambda: np.array(strings, object))
    bits = _PACKED_BITS.get(dtype)
    size = stored_bytes(proto)
    if (place := external(proto)) is not None:
        if (source := files.get(place.get("location", ""))) is None:
            return None
        if not re.fullmatch(r"[0-9]{1,19}", place.get("offset", "0")):
            raise DamagedError(file, f"the offset of {name} is no number, so the file is damaged.")
        if size is not None and place.get("length", "0").lstrip("0") not in ("", str(size)):
            raise DamagedError(file, f"the length of {name} is not the {size:,} bytes that its shape needs.")
        offset = int(place.get("offset", "0"))
        raw = source.slice(offset, max(source.size - offset, 0) if size is None else size)
    elif (ticket := (held := tickets(proto)).get("raw_data", "")) in files:
        raw = files[ticket]
    elif proto.HasField("raw_data") or size is None:
        raw = Deferred(file, len(proto.raw_data), lambda: MemorySource(file, proto.raw_data))
    elif listed := [field for field in held if held[field] in files]:
        field = listed[0]
        if dtype not in _LISTED_AS_STORED[field] or _listed_values(proto) != len(getattr(proto, field)):
            raise DamagedError(file, f"{name} lists values of another type than its own, so the file is damaged.")
        raw = files[held[field]]
    elif _listed_values(proto) not in (count * (2 if "complex" in dtype else 1), size if bits else None):
        raise DamagedError(file, f"{name} does not hold as many values as its shape needs, so the file is damaged.")
    else:
        return Deferred(file, count * itemsize(dtype), lambda: _decoded(name, proto, file))
    if size is None:
        return opaque(raw, dtype)
    if raw.size != size:
        raise DamagedError(file, f"{name} holds {raw.size:,} bytes where its shape needs {size:,}.")
    return _unpacked(raw, count, bits) if bits else raw


def _listed_values(proto: Message) -> int:
    return sum(map(len, (proto.float_data, proto.int32_data, proto.int64_data, proto.double_data, proto.uint64_data)))


def _decoded(name: str, proto: Message, file: str) -> Source:
    try:
        return MemorySource(file, bytes(as_bytes(onnx_package(file).numpy_helper.to_array(proto))))
    except (ValueError, TypeError) as error:
        raise DamagedError(file, f"the values of {name} do not fit its shape ({error}).") from error


def _unpacked(raw: Source, count: int, bits: int) -> Source:
    """A byte for each element. They are stored with no gap, the low bits first."""

    def compute(start: int, stop: int) -> np.ndarray:
        first, skipped = divmod(start * bits, 8)
        stream = np.unpackbits(raw.elements(np.uint8, first, (stop * bits + 7) // 8), bitorder="little")
        return np.packbits(stream[skipped : skipped + (stop - start) * bits].reshape(-1, bits), 1, "little")

    return Elementwise(raw.name, count, 1, compute)


def to_held_proto(name: str, tensor: Tensor, files: dict[str, Source]) -> Message:
    """Large values join `files`, and are read only when they are written."""
    if tensor.dtype not in PLAIN_DTYPES or (values := tensor.dense()).size < LEAST_BYTES:
        return to_proto(name, tensor)
    code = DTYPES.index(tensor.dtype) + 1
    return onnx_package(name).TensorProto(name=name, dims=tensor.shape, data_type=code, raw_data=hold(values, files))


def to_proto(name: str, tensor: Tensor) -> Message:
    if tensor.dtype not in DTYPES:
        raise FixRefusedError(f"{tensor.name} has the type {tensor.dtype}, which ONNX lacks.")
    return onnx_package(name).numpy_helper.from_array(tensor.array(), name)
