"""One of the two models: its wiring, and the settings and weights of its steps."""

from importlib import import_module
from typing import Any

import numpy as np

from ..core.contents import Contents
from ..core.conversion import OnnxModel
from ..core.errors import CheckpointError
from ..core.runnable import Computed, Runnable
from ..registry import PIVOT
from .measuring import Axes, gap
from .wiring import MOVERS, Step, Wiring

# Settings with a number for each axis, whose default is this number throughout.
_USUAL_BY_AXIS = {"strides": 1, "dilations": 1, "pads": 0, "output_padding": 0}


class Side:
    def __init__(self, runnable: Runnable, contents: Contents) -> None:
        self.runnable, self._contents = runnable, contents
        self.wiring = Wiring(runnable.model.proto.graph)
        self.computed = {each.value: each for each in runnable.values}
        self.wiring.outputs = [self._unaliased(name) for name in self.wiring.outputs]

    def _unaliased(self, name: str) -> str:
        """A translation gives an output its name with an Identity, which is no value of the source."""
        while name not in self.computed and (step := self.wiring.maker.get(name)) and step.op == "Identity":
            name = step.inputs[0]
        return name

    def constant(self, name: str) -> np.ndarray | None:
        """A weight, or what is computed from weights alone. None if that cannot be had."""
        model = self.runnable.model
        try:
            if name in model.weights:
                return model.weights[name].array()
            part = PIVOT.prepared(self.runnable.name, self._computing(name), [Computed(name, f"{name}:", None)], {}, {})
            return next((array for _, array in part.stream()), None)
        except CheckpointError:
            return None

    def tensor_behind(self, name: str) -> str:
        """The stored tensor that a constant is made from, as far as there is one."""
        weights, source = self.runnable.model.weights, name
        while (step := self.wiring.maker.get(source)) and step.inputs:
            source = step.inputs[0]
        if source not in weights:
            return name
        rows = [tensor.name for tensor in self._contents.tensors if tensor.data is weights[source].data]
        return rows[0] if rows and source not in rows else source  # a translation may call it otherwise

    def weight_equal_to(self, array: np.ndarray) -> str | None:
        """None too for an array of one number, which many weights may equal by chance."""
        if array.size < 2 or (array == array.flat[0]).all():
            return None
        alike = ((name, each) for name, each in self.runnable.model.weights.items() if each.shape == array.shape)
        return next((self.tensor_behind(name) for name, each in alike if np.array_equal(each.array(), array)), None)

    def stored_axes(self, tensor: str, taken: np.ndarray, axes: Axes) -> Axes | None:
        """What transposes the stored tensor as `axes` transpose `taken`, the layout in which an operator gets it."""
        try:
            stored = self._contents.tensor(tensor).array()
        except CheckpointError:
            return None
        found = gap(taken, stored, 0)
        if found.error != 0 or stored.ndim != taken.ndim:
            return None
        order = np.array(found.axes or range(stored.ndim))
        return tuple(order[list(axes)][np.argsort(order)].tolist())

    def operator(self, name: str) -> str:
        """Of a translated layer, not the transpose that ends it."""
        step = self.wiring.maker[name]
        while step.op in MOVERS and step.data and step.data[0] not in self.computed:
            if (earlier := self.wiring.maker.get(step.data[0])) is None:
                break
            step = earlier
        return step.op

    def settings(self, step: Step) -> dict[str, Any]:
        """Its attributes with their defaults, so that one which is spelled out equals one which is left out."""
        onnx = import_module("onnx")
        opset = next((each.version for each in self.runnable.model.proto.opset_import if not each.domain), 1)
        given = list(step.node.attribute)
        if not step.node.domain and onnx.defs.has(step.op, opset):
            defaults = (each.default_value for each in onnx.defs.get_schema(step.op, opset).attributes.values())
            given = [*(each for each in defaults if each.name), *given]
        found = {each.name: _plain(each) for each in given}
        if step.family in ("Conv", "ConvTranspose"):
            found.pop("kernel_shape", None)  # the kernel itself tells
        return {
            name: value
            for name, value in found.items()
            if not (name in _USUAL_BY_AXIS and isinstance(value, list) and set(value) <= {_USUAL_BY_AXIS[name]})
        }

    def _computing(self, name: str) -> OnnxModel:
        whole, weights = self.runnable.model
        steps, waiting = set[Step](), [name]
        while waiting:
            if (step := self.wiring.maker.get(waiting.pop())) and step not in steps:
                steps.add(step)
                waiting += step.inputs
        part = type(whole)(ir_version=whole.ir_version, opset_import=whole.opset_import)
        part.graph.node.extend(step.node for step in sorted(steps, key=lambda step: step.position))
        part.graph.node.add(op_type="Identity", input=[name], output=[f"{name}:"])
        read = {value for node in part.graph.node for value in node.input}
        part.graph.initializer.extend(tensor for tensor in whole.graph.initializer if tensor.name in read)
        part.graph.output.add(name=f"{name}:")
        return OnnxModel(part, {each: weight for each, weight in weights.items() if each in read})


def _plain(attribute: Any) -> Any:
    """A subgraph or a tensor gives None: its names may differ where it means the same."""
    for field, value in attribute.ListFields():
        match field.name:
            case "i":
                return value
            case "f":
                return float(f"{value:.7g}")
            case "s":
                return value.decode(errors="replace")
            case "ints":
                return list(value)
            case "floats":
                return [float(f"{each:.7g}") for each in value]
            case "strings":
                return [each.decode(errors="replace") for each in value]
    return None
