"""One node that is being rewritten, with what is known of its values, and the nodes that take its place."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ....wire.protobuf import Message
from ..examining import ValueType
from ..tensors import onnx_package

FLOAT, INT64, FLOAT16, DOUBLE, BFLOAT16 = 1, 7, 10, 11, 16


class NoOlderFormError(Exception):
    """Its text completes the operator's name, as in "with mode wrap"."""


@dataclass
class Site:
    node: Message
    opset: int  # that new nodes are written for
    types: Mapping[str, ValueType]
    value_of: Callable[[str], np.ndarray | None]  # of a small constant
    fresh: Callable[[str], str]  # a name like this one that the model does not have
    file: str
    added: list[Message] = field(default_factory=list)

    @property
    def onnx(self) -> Any:
        return onnx_package(self.file)

    def input(self, position: int) -> str:
        return str(self.node.input[position]) if position < len(self.node.input) else ""

    def get(self, name: str, default: Any = None) -> Any:
        for attribute in self.node.attribute:
            if attribute.name == name:
                value = self.onnx.helper.get_attribute_value(attribute)
                return value.decode(errors="replace") if isinstance(value, bytes) else value
        return default

    def pop(self, name: str, default: Any = None) -> Any:
        value = self.get(name, default)
        for attribute in [each for each in self.node.attribute if each.name == name]:
            self.node.attribute.remove(attribute)
        return value

    def set(self, name: str, value: object) -> None:
        self.pop(name)
        self.node.attribute.append(self.onnx.helper.make_attribute(name, value))

    def element_type(self, position: int = 0) -> int:
        if not (known := self.types.get(self.input(position))) or not known.element:
            raise NoOlderFormError("on a value whose type cannot be inferred")
        return known.element

    def shape(self, position: int = 0) -> Sequence[int | None] | None:
        known = self.types.get(self.input(position))
        return known.shape if known else None

    def rank(self, position: int = 0) -> int:
        if (shape := self.shape(position)) is None:
            raise NoOlderFormError("on a value whose rank cannot be inferred")
        return len(shape)

    def integers(self, position: int, what: str) -> list[int]:
        if (value := self.value_of(self.input(position))) is None:
            raise NoOlderFormError(f"with {what} computed at run time")
        return [int(each) for each in value.ravel()]

    def add(self, op: str, *inputs: str, into: str = "", **attributes: object) -> str:
        """Adds a node, and gives the name of its output."""
        output = into or self.fresh(f"{next(filter(None, self.node.output), '')}/{op}")
        self.added.append(self.onnx.helper.make_node(op, inputs, [output], self.fresh(f"{output}/node"), **attributes))
        return output

    def constant(self, value: float | Iterable[float], element: int = INT64) -> str:
        array = np.array(value, self.onnx.helper.tensor_dtype_to_np_dtype(element))
        return self.add("Constant", value=self.onnx.numpy_helper.from_array(array))

    def cast(self, value: str, source: int, target: int) -> str:
        return value if source == target else self.add("Cast", value, to=target)
