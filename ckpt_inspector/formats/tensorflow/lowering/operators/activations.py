"""Activations. ONNX has most under the same name, with the same constants, and its softmax also takes the last axis."""

from .....core.dtypes import is_float
from .....translation.emitting import Value, floating
from ..node import Translation
from ..table import translates


@translates("Elu", "Selu", "Softplus", "Softsign", "Sigmoid", "Tanh", "Softmax", "LogSoftmax")
def namesake(t: Translation) -> Value:
    return t.op(t.node.op, floating(t.inputs[0]))


@translates("Relu")
def relu(t: Translation) -> Value:
    (x,) = t.inputs
    return t.op("Relu", x) if is_float(x.dtype) else t.with_number("Max", x, 0)


@translates("Relu6")
def relu6(t: Translation) -> Value:
    (x,) = t.inputs
    return t.op("Clip", x, t.number(0, x.dtype), t.number(6, x.dtype))


@translates("LeakyRelu")
def leaky_relu(t: Translation) -> Value:
    return t.op("LeakyRelu", floating(t.inputs[0]), alpha=t.attr("alpha"))
