"""What combines or orders the values along axes."""

import re

from ...core.dtypes import is_float
from ...translation.emitting import Refusal
from ..node import Node, writes
from ..values import Value, torch_dtype
from .shapes import axes_of, constant_axes

_REDUCTIONS = {
    "ReduceSum": "{x}.sum({over})",
    "ReduceMean": "{x}.mean({over})",
    "ReduceMax": "{x}.amax({over})",
    "ReduceMin": "{x}.amin({over})",
    "ReduceL1": "{x}.abs().sum({over})",
    "ReduceL2": "torch.linalg.vector_norm({x}, 2, {over})",
    "ReduceSumSquare": "{x}.square().sum({over})",
    "ReduceLogSum": "{x}.sum({over}).log()",
    "ReduceLogSumExp": "{x}.logsumexp({over})",
}
_NEED_FLOATS = {"ReduceMean", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp"}
_OVER_NO_AXES = {
    "ReduceL1": "{x}.abs()",
    "ReduceL2": "{x}.abs()",
    "ReduceSumSquare": "{x}.square()",
    "ReduceLogSum": "{x}.log()",
}


def _in_type(code: str, x: Value) -> str:
    """PyTorch sums and multiplies all integers as int64."""
    return code if is_float(x.dtype) or x.dtype == "int64" else f"{code}.to({torch_dtype(x.dtype)})"


@writes(*_REDUCTIONS, "ReduceProd")
def reduction(n: Node) -> str | list[Value]:
    x, axes = n.inputs[0], axes_of(n)
    keep = ", keepdim=True" if n.attribute("keepdims", 1) else ""
    if (n.attribute("noop_with_empty_axes", 0) and not axes) or x.shape == ():
        return _OVER_NO_AXES[n.op].format(x=x) if n.op in _OVER_NO_AXES else [x]
    if n.op == "ReduceProd":  # which takes one axis at a time
        ordered = sorted({axis % x.rank for axis in constant_axes(axes) or range(x.rank)}, reverse=True)
        return _in_type(f"{x}" + "".join(f".prod({axis}{keep})" for axis in ordered), x)
    if n.op in ("ReduceMax", "ReduceMin") and x.dtype == "bool":
        template = "{x}.any({over})" if n.op == "ReduceMax" else "{x}.all({over})"
    else:
        template = _REDUCTIONS[n.op]
    dims = axes or list(range(x.rank))
    over = f"dim=({', '.join(map(str, dims))}){keep}"
    if template.startswith(("{x}.amax", "{x}.amin")) and 0 in (x.shape or ()):
        raise Refusal("takes an empty tensor, of which PyTorch finds no extreme")
    overflows = x.dtype == "float16" and n.op.startswith("ReduceLog")
    if overflows or (n.op in _NEED_FLOATS and not is_float(x.dtype)):
        return template.format(x=f"{x}.double()", over=over) + f".to({torch_dtype(x.dtype)})"
    code = template.format(x=x, over=over)
    return _in_type(code, x) if ".sum(" in template else code


@writes("ArgMax", "ArgMin")
def position_of_extreme(n: Node) -> str:
    x, axis = n.inputs[0], n.attribute("axis", 0)
    call = f"{n.op.lower()}({axis}{', keepdim=True' if n.attribute('keepdims', 1) else ''})"
    if n.attribute("select_last_index", 0):
        return f"{x}.shape[{axis}] - 1 - {x}.flip({axis}).{call}"
    return f"{x}.{call}"


@writes("CumSum")
def running_sum(n: Node) -> str:
    x, axis = n.inputs[0], n.scalar(n.inputs[1])
    flip = f".flip({axis})" if n.attribute("reverse", 0) else ""
    terms = f"{x}{flip}"
    if n.attribute("exclusive", 0):
        terms = f"{n.helper(_DELAYED)}({terms}, {axis})"
    return _in_type(f"{terms}.cumsum({axis}){flip}", x)


_DELAYED = '''
def delayed(x, dim):
    """Each value one place later along `dim`, after a zero."""
    x = x.movedim(dim, -1)
    return F.pad(x, (1, 0))[..., :-1].movedim(-1, dim)
'''

_TOP_K = '''
def top_k(x, k, dim, largest=True):
    """As torch.topk, but of equal values the first comes first."""
    values, indices = x.sort(dim=dim, descending=largest, stable=True)
    return values.narrow(dim, 0, k), indices.narrow(dim, 0, k)
'''


@writes("TopK")
def top_k(n: Node) -> str:
    n.ignore("sorted")  # any order is right where it is 0
    k = n.attribute("k", 1) if n.opset < 10 else n.scalar(n.inputs[1])
    smallest = "" if n.attribute("largest", 1) else ", largest=False"
    return f"{n.helper(_TOP_K)}({n.inputs[0]}, {k}, dim={n.attribute('axis', -1)}{smallest})"


_UNIQUE = '''
def unique(x, dim, is_sorted):
    """The distinct slices, where each first occurs, which one each slice of `x` is, and their counts."""
    _, inverse, counts = torch.unique(x.detach(), dim=dim, return_inverse=True, return_counts=True)
    positions = torch.arange(len(inverse), device=x.device)
    first = torch.zeros_like(counts).scatter_reduce(0, inverse, positions, "amin", include_self=False)
    if not is_sorted:
        first, order = first.sort()
        inverse, counts = order.argsort()[inverse], counts[order]
    return x.index_select(dim, first), first, inverse, counts
'''


@writes("Unique")
def unique(n: Node) -> list[str]:
    x, axis = n.inputs[0], n.attribute("axis", None)
    slices = f"{x}.flatten(), 0" if axis is None else f"{x}, {axis}"
    found = n.let(f"{n.helper(_UNIQUE)}({slices}, is_sorted={bool(n.attribute('sorted', 1))})")
    return [f"{found}[{index}]" for index in range(len(n.outputs))]


@writes("Einsum")
def einsum(n: Node) -> str:
    equation = n.attribute("equation", "").replace(" ", "")
    if not re.fullmatch(r"[A-Za-z.,]*(->[A-Za-z.]*)?", equation):
        raise Refusal("has an equation that is not one of letters")
    return f"torch.einsum({equation!r}, {', '.join(f'{value}' for value in n.inputs)})"


@writes("Det")
def determinant(n: Node) -> str:
    return f"torch.linalg.det({n.inputs[0]})"
