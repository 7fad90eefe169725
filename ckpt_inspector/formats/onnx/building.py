"""Adds nodes to a model's top-level graph, under names that are free."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...wire.protobuf import Message
from .tensors import defined, graphs, onnx_package


class Builder:
    """Nodes go to the graph's end, so it has to be sorted afterwards."""

    def __init__(self, model: Message, opset: int) -> None:
        self.model, self.opset = model, opset
        self._onnx = onnx_package(model.graph.name)
        every = list(graphs(model.graph))
        self._taken = {name for each in every for name in (*defined(each), *(node.name for node in each.node))}
        self._counts: dict[str, int] = {}

    def name(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._counts[wanted] = self._counts.get(wanted, 1) + 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._taken.add(name)
        return name

    def add(self, op: str, inputs: Sequence[str], label: str = "", output: str = "", **attributes: Any) -> str:
        """The name of its output, which is made from `label` unless it is given."""
        name = self.name(label or f"{output}_{op}")
        self.model.graph.node.append(self._onnx.helper.make_node(op, inputs, [output or name], name, **attributes))
        return output or name

    def integers(self, values: Sequence[int], label: str) -> str:
        """Before opset 9 a Constant holds only floats, so this is an initializer that `with_model` makes a row of."""
        proto = self._onnx.numpy_helper.from_array(np.array(values, np.int64))
        if self.opset >= 9:
            return self.add("Constant", [], label, value=proto)
        proto.name = self.name(label)
        self.model.graph.initializer.append(proto)
        if self.model.ir_version < 4:  # where every initializer is an input
            self.model.graph.input.append(self._onnx.helper.make_tensor_value_info(proto.name, 7, [len(values)]))
        return str(proto.name)
