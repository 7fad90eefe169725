"""The values of a graph's small constants, for operands that an older opset takes as attributes."""

from collections.abc import Mapping
from contextlib import suppress
from math import prod

import numpy as np

from ....core.errors import UnreadableError
from ....core.source import Source
from ....wire.protobuf import Message
from ..examining import domain_of
from ..tensors import dtype_name, read_tensor

_MOST_ELEMENTS = 64
_MOST_DEPTH = 8
_KEEP_THE_ELEMENTS = ("Identity", "Reshape", "Squeeze", "Unsqueeze")


class Constants:
    """Of one graph and those around it. Values are given flat."""

    def __init__(self, graph: Message, outer: "Constants | None", files: Mapping[str, Source], file: str) -> None:
        self._outer, self._files, self._file = outer, files, file
        self._fed = {value.name for value in graph.input}  # a caller may override an initializer that is listed there
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._makers = {name: node for node in graph.node for name in node.output}

    def value_of(self, name: str, depth: int = 0) -> np.ndarray | None:
        if name in self._fed or depth > _MOST_DEPTH:
            return None
        if name in self._stored:
            return self._read(self._stored[name])
        if name in self._makers:
            return self._computed(self._makers[name], depth)
        return self._outer.value_of(name, depth) if self._outer else None

    def _read(self, proto: Message) -> np.ndarray | None:
        with suppress(UnreadableError):
            if prod(proto.dims) <= _MOST_ELEMENTS:
                tensor = read_tensor(proto.name, proto, self._files, self._file)
                return tensor.array().ravel() if tensor.stored else None
        return None

    def _computed(self, node: Message, depth: int) -> np.ndarray | None:
        settings, op = {each.name: each for each in node.attribute}, "" if domain_of(node) else node.op_type
        if op == "Constant" and "value" in settings:
            return self._read(settings["value"].t)
        if op == "Constant" and "value_int" in settings:
            return np.array([settings["value_int"].i])
        if op == "Constant" and "value_ints" in settings:
            return np.array(settings["value_ints"].ints, np.int64)
        is_widening = op == "Cast" and "to" in settings and dtype_name(settings["to"].i) == "int64"
        if node.input and (op in _KEEP_THE_ELEMENTS or is_widening):
            return self.value_of(node.input[0], depth + 1)
        return None
