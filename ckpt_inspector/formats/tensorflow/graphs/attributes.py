"""A node's attributes as short texts. A tensor is described, and only a few numbers of it are ever shown."""

from collections.abc import Iterator, Mapping
from itertools import islice
from math import prod
from typing import Any

import numpy as np

from ....wire.protobuf import Message
from ..schema import dtype_name, read_shape

MAX_ITEMS = 16
MAX_BYTES = 200
_KINDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")
_NUMBER_FIELDS = {"float32": "float_val", "float64": "double_val", "int32": "int_val", "int64": "int64_val"}


class Attributes(Mapping[str, str]):
    """Worded when asked for, since a graph has many nodes and a person looks at few."""

    __slots__ = ("_node",)

    def __init__(self, node: Message) -> None:
        self._node = node

    def __getitem__(self, name: str) -> str:
        if name in self._node.attr:
            return _value_text(self._node.attr[name])
        if name == "device" and self._node.device:
            return str(self._node.device)
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        names = set(self._node.attr)
        names |= {"device"} if self._node.device else set()
        return iter(sorted(names, key=lambda name: (name.startswith("_"), name)))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def element_count(tensor: Message) -> int:
    return prod(max(dim.size, 0) for dim in tensor.tensor_shape.dim)


def _value_text(value: Message) -> str:
    for field, content in value.ListFields():
        if field.name != "list":
            return _item_text(field.name, content)
    for kind in _KINDS:
        if items := getattr(value.list, kind):
            texts = [_item_text(kind, item) for item in islice(items, MAX_ITEMS)]
            more = f", and {len(items) - MAX_ITEMS:,} more" if len(items) > MAX_ITEMS else ""
            return f"[{', '.join(texts)}{more}]"
    return "[]" if value.HasField("list") else ""


def _item_text(kind: str, item: Any) -> str:
    match kind:
        case "s":
            return str(item[:MAX_BYTES].decode(errors="backslashreplace")) + ("…" if len(item) > MAX_BYTES else "")
        case "f":
            return f"{item:.7g}"
        case "type":
            return dtype_name(item) or f"type {item}"
        case "shape":
            return _shape_text(item)
        case "tensor":
            return _tensor_text(item)
        case "func":
            return str(item.name)
    return str(item)


def _shape_text(message: Message) -> str:
    shape = read_shape(message)
    return "unknown" if shape is None else f"({', '.join('?' if size is None else str(size) for size in shape)})"


def _tensor_text(tensor: Message) -> str:
    """Constants such as an axis, a shape or an epsilon are really settings, so they are spelt out."""
    dtype, count = dtype_name(tensor.dtype), element_count(tensor)
    described = f"{dtype or 'unknown type'} {_shape_text(tensor.tensor_shape)}"
    is_setting = count == 1 or (dtype in ("int32", "int64") and count <= MAX_ITEMS)
    if dtype not in _NUMBER_FIELDS or not is_setting:
        return described
    stored = np.dtype(dtype).newbyteorder("<")
    if len(tensor.tensor_content) == count * stored.itemsize:
        numbers = np.frombuffer(tensor.tensor_content, stored).tolist()
    else:
        numbers = getattr(tensor, _NUMBER_FIELDS[dtype])[:count]
    texts = [_item_text("f" if stored.kind == "f" else "i", number) for number in numbers]
    return f"{described}: {', '.join(texts)}" if texts else described
