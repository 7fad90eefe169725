"""Matrix products and look-ups, which are `nn.Linear` and `nn.Embedding` where their matrix is stored."""

from ...core.dtypes import is_float
from ..members import Arranged
from ..node import LAYERS, Node, Written, writes
from ..values import Value, literal

_FROM_END = '''
def from_end(indices, size):
    """A negative index counts from the end, as it does in ONNX."""
    return torch.where(indices < 0, indices + size, indices)
'''


@writes("MatMul")
def matrix_product(n: Node) -> Written:
    a, b = n.inputs
    weight = Arranged(b, is_transposed=True)
    return f"{_linear(n, weight, None)}({a})" if _is_weight(n, weight) else f"{a} @ {b}"


@writes("Gemm")
def general_matrix_product(n: Node) -> Written:
    (a, b), c = n.inputs[:2], n.input(2)
    alpha, beta = n.attribute("alpha", 1.0), n.attribute("beta", 1.0)
    c = c if beta else None
    left, is_transposed = f"{a}.T" if n.attribute("transA") else a.code, n.attribute("transB")
    weight = Arranged(b, is_transposed=not is_transposed)
    if alpha == 1 and _is_weight(n, weight):
        outputs = (weight.tensor.shape or ())[0]
        bias = Arranged(c, shape=(outputs,)) if c else None
        if c is None or (beta == 1 and c.shape in ((outputs,), (1, outputs)) and n.can_hold(bias)):
            return f"{_linear(n, weight, bias)}({left})"
    product = f"{left} @ {b}{'.T' if is_transposed else ''}"
    result = _scaled(product, alpha) + (f" + {_scaled(c.code, beta)}" if c else "")
    return result if is_float(a.dtype) or alpha == beta == 1 else f"({result}).to({a}.dtype)"


def _scaled(code: str, factor: float) -> str:
    return code if factor == 1 else f"{literal(factor)} * ({code})"


def _is_matrix(value: Value) -> bool:
    return value.tensor is not None and value.rank == 2 and is_float(value.dtype)


def _is_weight(n: Node, weight: Arranged) -> bool:
    return _is_matrix(weight.value) and n.can_hold(weight)


def _linear(n: Node, weight: Arranged, bias: Arranged | None) -> str:
    outputs, inputs = weight.tensor.shape or ()
    bias = bias or n.added_bias(outputs)
    return n.layer(f"nn.Linear({inputs}, {outputs}{'' if bias else ', bias=False'})", weight=weight, bias=bias)


def embedding(n: Node) -> str | None:
    table, indices = n.inputs
    if not (_is_matrix(table) and table.is_trainable and n.can_hold(table)) or indices.tensor or indices.sizes:
        return None
    if n.attribute("axis", 0) not in (0, -2):
        return None
    rows, columns = table.shape or ()
    layer = n.layer(f"nn.Embedding({rows}, {columns})", weight=table)
    return f"{layer}({n.helper(_FROM_END)}({indices}, {rows}))"


LAYERS["Gather"] = embedding
