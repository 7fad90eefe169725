"""Products of matrices, and the bias that follows a layer."""

from .....translation.emitting import Value
from ..node import Translation
from ..table import translates


def _turned(t: Translation, x: Value) -> Value:
    rank = t.rank(x)
    return t.permuted(x, [*range(rank - 2), rank - 1, rank - 2])


@translates("MatMul", ignores=["grad_a", "grad_b"])
def matrix_product(t: Translation) -> Value:
    a, b = (t.shaped(x, [None, None]) for x in t.inputs)
    return t.op("MatMul", _turned(t, a) if t.attr("transpose_a") else a, _turned(t, b) if t.attr("transpose_b") else b)


@translates("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", ignores=["grad_x", "grad_y"])
def batched_product(t: Translation) -> Value:
    a, b = (t.cast(x, t.dtypes[0]) for x in t.inputs)
    return t.op("MatMul", _turned(t, a) if t.attr("adj_x") else a, _turned(t, b) if t.attr("adj_y") else b)


@translates("Einsum")
def einsum(t: Translation) -> Value:
    """ONNX's shape rule knows only small letters."""
    equation = t.attr("equation")
    capitals = sorted({letter for letter in equation if letter.isupper()})
    unused = [letter for letter in "abcdefghijklmnopqrstuvwxyz" if letter not in equation][: len(capitals)]
    return t.op("Einsum", *t.inputs, equation=equation.translate(str.maketrans("".join(capitals), "".join(unused))))


@translates("BiasAdd", "BiasAddV1")
def bias(t: Translation) -> Value:
    x, values = t.inputs
    is_first = t.choice("data_format", ["NHWC", "NCHW"], "NHWC") == "NCHW"
    return t.op("Add", x, t.along(values, 1, t.rank(x)) if is_first else values)
