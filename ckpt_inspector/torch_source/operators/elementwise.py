"""Arithmetic, comparisons and casts, each of which broadcasts as in NumPy."""

import math
from functools import reduce

import numpy as np

from ...core.dtypes import is_float
from ..node import Node, writes
from ..values import Value, literal, torch_dtype

_FUNCTIONS = {
    **{op: op.lower() for op in ["Abs", "Ceil", "Floor", "Round", "Sign", "Reciprocal", "Sqrt", "Exp", "Log", "Erf"]},
    "Expm1": "expm1",
    "Log1p": "log1p",
    **{op + kind: op.lower() + kind for op in ["Sin", "Cos", "Tan", "Asin", "Acos", "Atan"] for kind in ["", "h"]},
    "IsNaN": "isnan",
}
_SIGNS = {
    "Add": "+", "Sub": "-", "Mul": "*",
    "Equal": "==", "Less": "<", "LessOrEqual": "<=", "Greater": ">", "GreaterOrEqual": ">=",
    "And": "&", "Or": "|", "Xor": "^", "BitwiseAnd": "&", "BitwiseOr": "|", "BitwiseXor": "^",
}  # fmt: skip


def _is_number(n: Node, value: Value) -> bool:
    return n.operand(value) != value.code


def _operands(n: Node, a: Value, b: Value) -> tuple[str, str]:
    """At most one becomes a Python number, so that the result is a tensor of their type."""
    if _is_number(n, b):
        return a.code, n.operand(b)
    return n.operand(a), b.code


@writes(*_FUNCTIONS)
def function(n: Node) -> str:
    return f"torch.{_FUNCTIONS[n.op]}({n.inputs[0]})"


@writes("Neg", "Not", "BitwiseNot")
def prefix(n: Node) -> str:
    return f"{'-' if n.op == 'Neg' else '~'}{n.inputs[0]}"


@writes(*_SIGNS)
def infix(n: Node) -> str:
    return f" {_SIGNS[n.op]} ".join(_operands(n, *n.inputs))


@writes("Div")
def divide(n: Node) -> str:
    a, b = n.inputs
    torch_dtype(a.dtype or b.dtype)  # refuses if it is unknown whether they are integers
    if is_float(a.dtype or b.dtype):
        return " / ".join(_operands(n, a, b))
    return f"torch.div({a}, {n.operand(b)}, rounding_mode='trunc')"


@writes("Mod")
def modulo(n: Node) -> str:
    a, b = n.inputs
    return f"torch.fmod({a}, {n.operand(b)})" if n.attribute("fmod", 0) else f"{a} % {n.operand(b)}"


@writes("Pow")
def power(n: Node) -> str:
    base, exponent = n.inputs
    if base.dtype != exponent.dtype and not is_float(base.dtype):
        wide = "double" if is_float(exponent.dtype) else "long"
        return f"({base}.{wide}() ** {exponent}.{wide}()).to({torch_dtype(base.dtype)})"
    if base.dtype != exponent.dtype and not _is_number(n, exponent):
        return f"({base} ** {exponent}).to({torch_dtype(base.dtype)})"
    return f"{base} ** {n.operand(exponent)}"


@writes("BitShift")
def shift(n: Node) -> str:
    a, b = n.inputs
    return f"{a} {'<<' if n.attribute('direction', '') == 'LEFT' else '>>'} {n.operand(b)}"


@writes("Sum", "Mean")
def total(n: Node) -> str | list[Value]:
    if len(n.inputs) == 1:
        return list(n.inputs)
    added = " + ".join(f"{value}" for value in n.inputs)
    return added if n.op == "Sum" else f"({added}) / {len(n.inputs)}"


@writes("Max", "Min")
def extreme(n: Node) -> str | list[Value]:
    first, *others = sorted(n.inputs, key=lambda value: _is_number(n, value))
    if not others:
        return [first]
    name, bound = ("maximum", "min") if n.op == "Max" else ("minimum", "max")

    def joined(code: str, value: Value) -> str:
        return f"{code}.clamp({bound}={n.operand(value)})" if _is_number(n, value) else f"torch.{name}({code}, {value})"

    return reduce(joined, others, f"{first}")


@writes("Clip")
def clip(n: Node) -> str | list[Value]:
    x = n.inputs[0]
    if n.opset < 11:
        bounds = {
            name: literal(np.float32(value))
            for name in ("min", "max")
            if (value := n.attribute(name, None)) is not None
        }
    else:
        given = {name: value for name, value in (("min", n.input(1)), ("max", n.input(2))) if value is not None}
        are_numbers = all(_is_number(n, value) for value in given.values())  # clamp takes no mix of the two kinds
        bounds = {name: f"{n.operand(value) if are_numbers else value}" for name, value in given.items()}
    return f"{x}.clamp({', '.join(f'{name}={code}' for name, code in bounds.items())})" if bounds else [x]


@writes("Where")
def where(n: Node) -> str:
    condition, a, b = n.inputs
    return f"torch.where({condition}, {', '.join(_operands(n, a, b))})"


@writes("IsInf")
def is_infinite(n: Node) -> str:
    x, negative, positive = n.inputs[0], n.attribute("detect_negative", 1), n.attribute("detect_positive", 1)
    if negative and positive:
        return f"torch.isinf({x})"
    if negative or positive:
        return f"{x} == {literal(math.inf if positive else -math.inf)}"
    return f"torch.zeros_like({x}, dtype=torch.bool)"


@writes("Cast", "CastLike")
def cast(n: Node) -> str | list[Value]:
    x, dtype = n.inputs[0], n.outputs[0].dtype
    target = torch_dtype(dtype)
    n.ignore("to", "saturate", "round_mode")  # the last two are for 8-bit floats
    return [x] if x.dtype == dtype else f"{x}.to({target})"
