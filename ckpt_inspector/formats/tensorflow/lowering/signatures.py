"""What the definition of an operator says about a node: its attributes' values, and its outputs."""

from functools import cache
from typing import Any

from ....core.tensor import PartialShape
from ....wire.protobuf import Message
from ..graphs.graph_file import attribute
from ..graphs.releases import Operator, default_of, releases
from ..schema import dtype_name, read_shape

_KINDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")
_MOST_OUTPUTS = 1 << 16


@cache
def definition(op: str) -> Operator | None:
    return next((operator for release in reversed(releases()) if (operator := release.operator(op))), None)


def stated(node: Message, name: str) -> Message | None:
    """An AttrValue: the node's own, or the default."""
    return node.attr[name] if name in node.attr else default_of(node.op, name)


def plain(value: Message) -> Any:
    """Text as `str`, a type by its name, a shape as a tuple or None, a function by its name, and a list as a list."""
    for field, content in value.ListFields():
        if field.name != "list":
            return _item(field.name, content)
    return [_item(kind, item) for kind in _KINDS for item in getattr(value.list, kind)]


def _item(kind: str, item: Any) -> Any:
    match kind:
        case "s":
            return item.decode(errors="replace")
        case "type":
            return dtype_name(item)
        case "shape":
            return read_shape(item)
        case "func":
            return item.name
    return item


@cache
def structural_attributes(op: str) -> frozenset[str]:
    """Those that only give the types and the numbers of inputs and outputs."""
    operator = definition(op)
    arguments = (*operator.inputs, *operator.outputs) if operator else ()
    return frozenset(name for argument in arguments for name in (argument.counter, argument.type))


def output_types(node: Message) -> list[str] | None:
    """None for an operator that is not TensorFlow's own."""
    if (operator := definition(node.op)) is None:
        return None
    types: list[str | None] = []
    for argument in operator.outputs:
        value = stated(node, argument.type)
        given = dtype_name(int(argument.type)) if argument.type.isdecimal() else plain(value) if value else None
        count = min(attribute(node, argument.counter).i, _MOST_OUTPUTS) if argument.counter else 1
        types += given if isinstance(given, list) else [given] * count
    return [dtype if isinstance(dtype, str) else "float32" for dtype in types]


def recorded_shape(node: Message, output: int) -> PartialShape | None:
    """What TensorFlow inferred when it wrote the graph, for the inputs as they were declared."""
    for name in ("_output_shapes", "output_shapes"):
        if output < len(shapes := attribute(node, name).list.shape):
            return read_shape(shapes[output])
    return None
