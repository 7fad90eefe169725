"""The values of a TensorProto, as in a Const node or a V1 checkpoint."""

from collections.abc import Mapping
from math import prod

import numpy as np

from ...core.computed import Elementwise
from ...core.dtypes import is_numeric, numpy_dtype
from ...core.errors import DamagedError, FixRefusedError
from ...core.source import MemorySource, Source
from ...core.tensor import Encoded, Shape, Tensor
from ...wire.hollow import LEAST_BYTES, hold, ticket_in
from ...wire.protobuf import Message
from .schema import PROTO, dtype_code, shape_message

# The list that holds each type, and how to read its items. Other integers are in int_val.
_LISTS = {
    "float32": ("float_val", "<f4"),
    "float64": ("double_val", "<f8"),
    "complex64": ("scomplex_val", "<f4"),
    "complex128": ("dcomplex_val", "<f8"),
    "int64": ("int64_val", "<i8"),
    "uint32": ("uint32_val", "<u4"),
    "uint64": ("uint64_val", "<u8"),
    "bool": ("bool_val", "?"),
    "float16": ("half_val", "<u2"),
    "bfloat16": ("half_val", "<u2"),
}


def content_of(proto: Message, file: str, held: Mapping[str, Source]) -> Source:
    """Its `tensor_content`, or what is held in place of that."""
    content = proto.tensor_content
    return held.get(ticket_in(content)) or MemorySource(file, content)


def proto_values(proto: Message, shape: Shape, dtype: str, file: str, held: Mapping[str, Source] = {}) -> Source | None:
    """None for types that hold no values, such as a resource. A short list repeats its last item; none means zeros."""
    count = prod(shape)
    if dtype == "string":
        strings = list(proto.string_val)[:count]
        return Encoded(
            MemorySource(file, b"".join(strings)), lambda: _padded(np.array(strings or [b""], object), 0, count)
        )
    if not is_numeric(dtype):
        return None
    element = numpy_dtype(dtype)
    if (content := content_of(proto, file, held)).size:
        if content.size != count * element.itemsize:
            raise DamagedError(file, f"a tensor of shape {shape} holds {content.size:,} bytes, so it is damaged.")
        return content
    if dtype.startswith(("float8", "float4")):
        listed = np.frombuffer(proto.float8_val, element)
    elif dtype in _LISTS:
        field, item = _LISTS[dtype]
        items = np.array(getattr(proto, field), np.int64 if field == "half_val" else item).astype(item)
        listed = items[: items.nbytes // element.itemsize * element.itemsize // items.itemsize].view(element)
    else:
        listed = np.array(proto.int_val, np.int32).astype(element)
    values = listed if len(listed) else np.zeros(1, element)
    return Elementwise(file, count, element.itemsize, lambda start, stop: _padded(values, start, stop))


def _padded(values: np.ndarray, start: int, stop: int) -> np.ndarray:
    given = values[start:stop]
    return np.concatenate([given, np.repeat(values[-1:], stop - start - len(given))])


def to_proto(tensor: Tensor, held: dict[str, Source]) -> Message:
    """Many numbers are added to `held`, unread."""
    _, shape, dtype = tensor.parts()
    code = dtype_code(dtype)
    if code is None or not (is_numeric(dtype) or dtype == "string"):
        raise FixRefusedError(f"{tensor.name} has the type {dtype}, which a TensorFlow constant cannot hold.")
    proto = PROTO["TensorProto"](dtype=code, tensor_shape=shape_message(shape))
    if dtype == "string":
        proto.string_val.extend(item if isinstance(item, bytes) else item.encode() for item in tensor.array().ravel())
    else:
        data = tensor.dense().slice(0, tensor.dense_nbytes)  # a source of its own, since constants are never tied
        proto.tensor_content = data.read() if data.size < LEAST_BYTES else hold(data, held)
    return proto
