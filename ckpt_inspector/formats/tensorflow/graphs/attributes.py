"""What a node says of itself, as typed values. A tensor is described, and only a few numbers of it are ever read."""

from math import prod
from typing import Any

import numpy as np

from ....core.attributes import Attribute, Scalar, ShapeAttribute, TensorAttribute, comparable
from ....core.graph import InputSpec
from ....wire.protobuf import Message
from ..schema import dtype_name, read_shape
from .graph_file import attribute, placeholder_shape

_LONGEST_SETTING = 16  # integers
_KINDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")
_NUMBER_FIELDS = {"float32": "float_val", "float64": "double_val", "int32": "int_val", "int64": "int64_val"}


def read_attributes(node: Message) -> dict[str, Attribute]:
    """With its device. TensorFlow's own, which start with an underscore, come last."""
    found: dict[str, Attribute] = {"device": str(node.device)} if node.device else {}
    found |= {name: _value(value) for name, value in node.attr.items()}
    return {name: found[name] for name in sorted(found, key=lambda name: (name.startswith("_"), name))}


def input_spec(meta: Message, node: Message) -> InputSpec:
    return InputSpec(node.name, placeholder_shape(meta, node), dtype_name(attribute(node, "dtype").type))


def element_count(tensor: Message) -> int:
    return prod(max(dim.size, 0) for dim in tensor.tensor_shape.dim)


def _value(value: Message) -> Attribute:
    for field, content in value.ListFields():
        if field.name != "list":
            return _item(field.name, content)
    for kind in _KINDS:
        if items := getattr(value.list, kind):
            return tuple(_item(kind, item) for item in items)
    return () if value.HasField("list") else None


def _item(kind: str, item: Any) -> Scalar:
    match kind:
        case "f":
            return comparable(item)
        case "type":
            return dtype_name(item) or f"type {item}"
        case "shape":
            return ShapeAttribute(read_shape(item))
        case "tensor":
            return TensorAttribute(read_shape(item.tensor_shape), dtype_name(item.dtype), _setting(item))
        case "func":
            return str(item.name)
    return item if isinstance(item, int | bytes) else str(item)


def _setting(tensor: Message) -> tuple[float, ...]:
    """The numbers of a constant such as an axis, a shape or an epsilon, and none of a weight."""
    dtype, count = dtype_name(tensor.dtype), element_count(tensor)
    is_setting = count == 1 or (dtype in ("int32", "int64") and count <= _LONGEST_SETTING)
    if dtype not in _NUMBER_FIELDS or not is_setting:
        return ()
    stored = np.dtype(dtype).newbyteorder("<")
    if len(tensor.tensor_content) == count * stored.itemsize:
        return tuple(map(comparable, np.frombuffer(tensor.tensor_content, stored).tolist()))
    return tuple(map(comparable, getattr(tensor, _NUMBER_FIELDS[dtype])[:count]))
