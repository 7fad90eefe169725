"""Operators that compute nothing: constants, aliases and shapes."""

import re
from dataclasses import replace

import numpy as np

from ...translation.emitting import Refusal
from ..node import Node, Written, writes
from ..values import in_memory, literal

_PARAMETER = re.compile(r"\.(\w*weight|\w*bias|running_mean|running_var)$")
_CONSTANTS = {"value": None, "value_float": "float32", "value_floats": "float32"}
_CONSTANTS |= {"value_int": "int64", "value_ints": "int64"}


@writes("Constant")
def constant(n: Node) -> Written:
    for attribute, dtype in _CONSTANTS.items():
        if (value := n.attribute(attribute)) is not None:
            return n.scope.program.members.stored(in_memory(n.output_names[0], np.asarray(value, dtype)), "literal")
    raise Refusal("has no translation for a sparse tensor or text")


@writes("Identity")
def identity(n: Node) -> Written:
    """torch.onnx stores parameters with equal values once, and names the others so. They were never tied."""
    x, name = n.inputs[0], n.output_names[0]
    if x.tensor and x.origin == "weight" and _PARAMETER.search(name):
        return n.scope.program.members.stored(replace(x.tensor, name=name), "weight")
    return x


@writes("Dropout")
def dropout(n: Node) -> Written:
    """It drops again once the module is put into training."""
    ratio, training = n.input(1), n.input(2)
    if training and n.constant(training).any():
        raise Refusal("has no translation in training mode")
    n.ignore("seed")
    rate = n.scalar(ratio) if ratio else literal(n.attribute("ratio", 0.5))
    x = n.inputs[0]
    return [f"F.dropout({x}, {rate}, self.training)", f"torch.ones_like({x}, dtype=torch.bool)"][: 1 + (n.opset > 9)]


@writes("Shape")
def shape(n: Node) -> Written:
    """Of a tensor whose rank is unknown. Any other is left to `sizes`."""
    start, end = n.attribute("start", 0), n.attribute("end")
    part = f"[{start or ''}:{'' if end is None else end}]" if start or end is not None else ""
    return f"torch.tensor({n.inputs[0]}.shape{part}, dtype=torch.int64, device={n.device})"
