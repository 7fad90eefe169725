"""Activations, and the softmax with its relatives."""

import numpy as np

from ..node import Node, writes
from ..values import literal

_FUNCTIONS = {
    "Relu": "F.relu",
    "Sigmoid": "torch.sigmoid",
    "Softplus": "F.softplus",
    "Softsign": "F.softsign",
    "HardSwish": "F.hardswish",
    "Mish": "F.mish",
}
_SELU = {"alpha": 1.6732632, "gamma": 1.050701}

_HARDMAX = '''
def hardmax(x, dim):
    """One at the first largest value along `dim`, and zero elsewhere."""
    return torch.zeros_like(x).scatter(dim, x.argmax(dim, keepdim=True), 1)
'''


def _number(n: Node, name: str, default: float) -> str:
    return literal(np.float32(n.attribute(name, default)))


@writes(*_FUNCTIONS)
def plain(n: Node) -> str:
    return f"{_FUNCTIONS[n.op]}({n.inputs[0]})"


@writes("LeakyRelu")
def leaky_relu(n: Node) -> str:
    return f"F.leaky_relu({n.inputs[0]}, {_number(n, 'alpha', 0.01)})"


@writes("Elu", "Celu")
def exponential_linear(n: Node) -> str:
    alpha = _number(n, "alpha", 1)
    return f"F.{n.op.lower()}({n.inputs[0]}{'' if alpha == '1.0' else f', {alpha}'})"


@writes("Selu")
def selu(n: Node) -> str:
    alpha, gamma = settings = [_number(n, name, default) for name, default in _SELU.items()]
    if settings == [literal(np.float32(default)) for default in _SELU.values()]:
        return f"F.selu({n.inputs[0]})"
    return f"{gamma} * F.elu({n.inputs[0]}, {alpha})"


@writes("Gelu")
def gelu(n: Node) -> str:
    is_approximate = n.attribute("approximate", "none") == "tanh"
    return f"F.gelu({n.inputs[0]}, approximate='tanh')" if is_approximate else f"F.gelu({n.inputs[0]})"


@writes("Swish")
def swish(n: Node) -> str:
    x, alpha = n.inputs[0], _number(n, "alpha", 1)
    return f"F.silu({x})" if alpha == "1.0" else f"{x} * torch.sigmoid({alpha} * {x})"


@writes("HardSigmoid")
def hard_sigmoid(n: Node) -> str:
    x, alpha, beta = n.inputs[0], _number(n, "alpha", 0.2), _number(n, "beta", 0.5)
    if (alpha, beta) == (literal(np.float32(1 / 6)), "0.5"):
        return f"F.hardsigmoid({x})"
    return f"({alpha} * {x} + {beta}).clamp(0, 1)"


@writes("ThresholdedRelu")
def thresholded_relu(n: Node) -> str:
    return f"F.threshold({n.inputs[0]}, {_number(n, 'alpha', 1)}, 0)"


@writes("Shrink")
def shrink(n: Node) -> str:
    x, bias, limit = n.inputs[0], _number(n, "bias", 0), _number(n, "lambd", 0.5)
    shrunk = f"torch.where({x} < -{limit}, {x} + {bias}, torch.where({x} > {limit}, {x} - {bias}, 0))"
    return f"{shrunk}.to({x}.dtype)"


@writes("Softmax", "LogSoftmax", "Hardmax")
def softmax(n: Node) -> str:
    x, axis = n.inputs[0], n.attribute("axis", -1 if n.opset >= 13 else 1)
    function = n.helper(_HARDMAX) if n.op == "Hardmax" else "F.softmax" if n.op == "Softmax" else "F.log_softmax"
    if n.opset >= 13 or axis == -1 or (x.shape is not None and axis == x.rank - 1):
        return f"{function}({x}, dim={axis})"
    return f"{function}({x}.flatten({axis}), dim=-1).reshape_as({x})"  # before opset 13, over all axes from `axis` on
