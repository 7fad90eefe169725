"""Layers and activations that a graph spells out in several nodes, and that PyTorch has a name for.

An idiom is recognised at its last node. The statements of the others are then dead, unless something else reads them.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.dtypes import is_float
from .members import Arranged
from .node import Node
from .operators.normalisation import epsilon_keyword, prelu_layer
from .values import Value, literal

# A tuple is an operator with its inputs, a list has alternatives, a string names a value, and a float is a constant.
Pattern = tuple[Any, ...] | list[Any] | str | float
Bound = Mapping[str, Value]


def _halved_product(x: Pattern, other: Pattern) -> list[Pattern]:
    return [("Mul", ("Mul", a, b), c) for a, b, c in ((x, other, 0.5), (x, 0.5, other), (other, 0.5, x))]


_ROOT_HALF = math.sqrt(0.5)
_ERF = [
    ("Add", 1.0, ("Erf", [("Div", "x", math.sqrt(2)), ("Mul", "x", _ROOT_HALF)])),
    ("Sub", 1.0, ("Erf", ("Mul", ("Neg", "x"), _ROOT_HALF))),
]
_CUBIC = ("Add", "x", ("Mul", 0.044715, [("Pow", "x", 3.0), ("Mul", "x", ("Mul", "x", "x"))]))
_TANH = ("Add", 1.0, ("Tanh", ("Mul", math.sqrt(2 / math.pi), _CUBIC)))
_ACTIVATIONS: dict[str, Pattern] = {
    "F.gelu({})": _halved_product("x", _ERF),
    'F.gelu({}, approximate="tanh")': _halved_product("x", _TANH),
    "F.silu({})": ("Mul", "x", ("Sigmoid", "x")),
}

_NEGATIVE_PARTS = [
    *_halved_product("slope", ("Sub", "x", ("Abs", "x"))),
    ("Mul", ("Neg", "slope"), ("Relu", ("Neg", "x"))),
    ("Mul", "slope", ("Min", "x", 0.0)),
]
_PRELU = ("Add", [("Relu", "x"), ("Max", "x", 0.0)], _NEGATIVE_PARTS)

_MEAN = ("ReduceMean", "x")
_CENTRED = ("Sub", "x", _MEAN)
_DEVIATION = ("Sqrt", ("Add", ("ReduceMean", [("Pow", _CENTRED, 2.0), ("Mul", _CENTRED, _CENTRED)]), "epsilon"))
_FACTOR = ("Mul", ("Reciprocal", _DEVIATION), "scale")
_LAYER_NORM = [
    ("Add", ("Mul", [("Div", _CENTRED, _DEVIATION), ("Mul", _CENTRED, ("Reciprocal", _DEVIATION))], "scale"), "bias"),
    ("Add", ("Mul", "x", _FACTOR), ("Sub", "bias", ("Mul", _MEAN, _FACTOR))),
]


def idiom(n: Node, producers: Mapping[str, Node]) -> str | None:
    """The code for the node's output, if it ends one."""
    if n.op not in ("Add", "Mul") or not is_float(n.outputs[0].dtype or "bool"):
        return None

    def found(pattern: Pattern) -> Iterator[Bound]:
        matches = _matches(pattern, n.outputs[0], {}, producers)
        return (bound for bound in matches if bound["x"].shape == n.outputs[0].shape)  # nothing is broadcast

    codes = (
        *(code.format(bound["x"]) for code, pattern in _ACTIVATIONS.items() for bound in found(pattern)),
        *(prelu_layer(n, bound["x"], bound["slope"]) for bound in found(_PRELU)),
        *(_layer_norm(n, **bound) for bound in found(_LAYER_NORM)),
    )
    return next(filter(None, codes), None)


def _layer_norm(n: Node, x: Value, scale: Value, bias: Value, epsilon: Value) -> str | None:
    size = x.shape and x.shape[-1]
    if not size or epsilon.constant is None or epsilon.constant.size != 1:
        return None
    if not all(v.tensor and v.tensor.size == size and v.shape and v.shape[-1] == size for v in (scale, bias)):
        return None
    held = {"weight": Arranged(scale, shape=(size,)), "bias": Arranged(bias, shape=(size,))}
    if not n.can_hold(*held.values()):
        return None
    setting = epsilon_keyword(float(literal(epsilon.constant.flat[0])))
    return f"{n.layer(f'nn.LayerNorm({size}{setting})', **held)}({x})"


def _matches(pattern: Pattern, value: Value, bound: Bound, producers: Mapping[str, Node]) -> Iterator[Bound]:
    if isinstance(pattern, list):
        yield from (match for each in pattern for match in _matches(each, value, bound, producers))
    elif isinstance(pattern, str):
        if bound.get(pattern, value).code == value.code:
            yield {**bound, pattern: value}
    elif isinstance(pattern, float):
        array = value.constant
        if array is not None and array.size == 1 and math.isclose(array.item(), pattern, rel_tol=2e-7):
            yield bound
    elif (node := producers.get(value.code)) and node.op == pattern[0]:
        if len(pattern) == 2 and (node.op != "ReduceMean" or _is_over_last_axis(node)):
            yield from _matches(pattern[1], node.inputs[0], bound, producers)
        elif len(pattern) == 3 and len(node.inputs) == 2:
            commutes = node.op in ("Add", "Mul", "Max", "Min")
            for first, second in (node.inputs, node.inputs[::-1])[: 1 + commutes]:
                for match in _matches(pattern[1], first, bound, producers):
                    yield from _matches(pattern[2], second, match, producers)


def _is_over_last_axis(n: Node) -> bool:
    x, given = n.inputs[0], n.input(1)
    axes = n.attribute("axes") if given is None or given.constant is None else given.constant.tolist()
    return bool(n.attribute("keepdims", 1)) and x.shape is not None and axes in ([-1], [x.rank - 1])
