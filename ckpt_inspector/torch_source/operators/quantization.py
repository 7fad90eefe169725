"""Between floats and the integers that stand for them. The tensors are plain ones, and no gradient passes."""

import numpy as np

from ...core.dtypes import is_float
from ...translation.emitting import Refusal
from ..node import Node, writes
from ..values import Value, torch_dtype


def _along_axis(n: Node, setting: Value) -> str:
    """A scale or zero point, shaped to broadcast against the first input."""
    axis = n.attribute("axis", 1)
    if n.attribute("block_size", 0):
        raise Refusal("has no translation for quantization by blocks")
    if setting.rank == 0 or setting.shape == (1,):
        return n.operand(setting) if setting.rank == 0 else f"{setting}[0]"
    rank = n.inputs[0].rank
    return f"{setting}.reshape(-1{', 1' * (rank - 1 - axis % rank)})"


@writes("QuantizeLinear")
def quantize(n: Node) -> str:
    x, zero, dtype = n.inputs[0], n.input(2), n.outputs[0].dtype
    n.ignore("output_dtype", "saturate")  # the latter is for 8-bit floats
    target, limits = torch_dtype(dtype), np.iinfo(dtype)
    shift = "" if zero is None else f" + {_along_axis(n, zero)}"
    return (
        f"(({x} / {_along_axis(n, n.inputs[1])}).round().float(){shift}).clamp({limits.min}, {limits.max}).to({target})"
    )


@writes("DequantizeLinear")
def dequantize(n: Node) -> str:
    x, zero, target = n.inputs[0], n.input(2), torch_dtype(n.outputs[0].dtype)
    n.ignore("output_dtype")
    if is_float(x.dtype):
        raise Refusal(f"has no translation for an input of type {x.dtype}")
    steps = f"{x}" if zero is None else f"({x}.int() - {_along_axis(n, zero)})"
    return f"({steps}.float() * {_along_axis(n, n.inputs[1])}).to({target})"


_QUANTIZE_TO_RANGE = '''
def quantize_to_range(x):
    """As uint8, with the scale and the zero point that cover its values and zero."""
    low, high = x.min().clamp(max=0), x.max().clamp(min=0)
    scale = torch.where(high > low, (high - low) / 255, 1)
    zero = (-low / scale).round().clamp(0, 255)
    return ((x / scale).round() + zero).clamp(0, 255).byte(), scale, zero.byte()
'''


@writes("DynamicQuantizeLinear")
def quantize_to_range(n: Node) -> str:
    return f"{n.helper(_QUANTIZE_TO_RANGE)}({n.inputs[0]})"
