"""The values of a TensorProto: inline, or in a file beside the model."""

import os
import re
from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np

from ...core import limits
from ...core.computed import as_bytes
from ...core.dtypes import is_float, is_numeric, itemsize
from ...core.errors import FixRefusedError, UnreadableError
from ...core.extras import import_extra
from ...core.source import MemorySource, Source
from ...core.tensor import Encoded, Tensor, opaque, role_by_name
from ...wire.deferred import Deferred
from ...wire.protobuf import Message

# By TensorProto.DataType, from 1.
DTYPES = (
    *("float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16", "float64"),
    "uint32",
    *("uint64", "complex64", "complex128", "bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2"),
    *("float8_e5m2fnuz", "uint4", "int4", "float4_e2m1fn", "float8_e8m0fnu"),
)
_PACKED = ("uint4", "int4", "float4_e2m1fn")
_EXTERNAL = 1


def onnx_package(file: str) -> Any:
    return import_extra("onnx", "onnx", file)


def graphs(graph: Message) -> Iterator[Message]:
    """This graph, and all that are nested in it."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from graphs(inner)


def all_tensors(model: Message) -> Iterator[Message]:
    for graph in (inner for outer in (model.graph, *model.functions) for inner in graphs(outer)):
        yield from getattr(graph, "initializer", ())
        for sparse in getattr(graph, "sparse_initializer", ()):
            yield from (sparse.values, sparse.indices)
        for attribute in (attribute for node in graph.node for attribute in node.attribute):
            yield from [attribute.t] if attribute.HasField("t") else attribute.tensors


def external(proto: Message) -> dict[str, str] | None:
    if proto.data_location != _EXTERNAL:
        return None
    return {entry.key: os.fsdecode(entry.value) for entry in proto.external_data}  # bytes, where it is not UTF-8


def read_tensor(name: str, proto: Message, files: Mapping[str, Source], file: str) -> Tensor:
    """Raises if its external data is too short."""
    shape = tuple(proto.dims)
    dtype = DTYPES[proto.data_type - 1] if 0 < proto.data_type <= len(DTYPES) else f"type {proto.data_type}"
    limits.RANK.check(len(shape), file)
    if min(shape, default=0) < 0 or prod(filter(None, shape)) >= 1 << 59:
        raise UnreadableError(file, f"{name} claims the shape {shape}, so the file is damaged.")
    role = role_by_name(name) if is_float(dtype) and shape else "constant"
    return Tensor(
        name=name, shape=shape, dtype=dtype, data=_data(name, proto, prod(shape), dtype, files, file), role=role
    )


def _data(name: str, proto: Message, count: int, dtype: str, files: Mapping[str, Source], file: str) -> Source | None:
    if dtype == "string":
        strings = list(proto.string_data)
        is_whole = len(strings) == count
        return Encoded(MemorySource(file, b"".join(strings)), lambda: np.array(strings, object)) if is_whole else None
    size = (count + 1) // 2 if dtype in _PACKED else count * itemsize(dtype) if is_numeric(dtype) else None
    if (place := external(proto)) is not None:
        if (source := files.get(place.get("location", ""))) is None:
            return None
        if not re.fullmatch(r"[0-9]{1,19}", place.get("offset", "0")):
            raise UnreadableError(file, f"the offset of {name} is no number, so the file is damaged.")
        offset = int(place.get("offset", "0"))
        raw = source.slice(offset, max(source.size - offset, 0) if size is None else size)
    elif proto.HasField("raw_data") or size is None:
        raw = Deferred(file, len(proto.raw_data), lambda: MemorySource(file, proto.raw_data))
    elif count > 2 * proto.ByteSize():  # even packed, two elements take a byte
        raise UnreadableError(file, f"{name} holds fewer values than its shape needs, so the file is damaged.")
    else:
        return Deferred(file, count * itemsize(dtype), lambda: _decoded(name, proto, file))
    if size is None:
        return opaque(raw, dtype)
    if raw.size != size:
        raise UnreadableError(file, f"{name} holds {raw.size:,} bytes where its shape needs {size:,}.")
    return Deferred(file, count, lambda: _unpacked(raw, count)) if dtype in _PACKED else raw


def _decoded(name: str, proto: Message, file: str) -> Source:
    try:
        return MemorySource(file, bytes(as_bytes(onnx_package(file).numpy_helper.to_array(proto))))
    except (ValueError, TypeError) as error:
        raise UnreadableError(file, f"the values of {name} do not fit its shape ({error}).") from error


def _unpacked(raw: Source, count: int) -> Source:
    """Two to a byte, the low nibble first."""
    pairs = raw.elements(np.uint8)
    return MemorySource(raw.name, np.stack([pairs & 15, pairs >> 4], axis=1).tobytes()[:count])


def to_proto(name: str, tensor: Tensor) -> Message:
    if tensor.dtype not in DTYPES:
        raise FixRefusedError(f"{tensor.name} has the type {tensor.dtype}, which ONNX lacks.")
    return onnx_package(name).numpy_helper.from_array(tensor.array(), name)
