"""The short texts in the graph's boxes."""

import re
import unicodedata
from functools import lru_cache

from ...core.tensor import Tensor
from ...core.text import printable

# Frameworks name their operators alike, so a guess from the name is enough to choose a colour. The first match wins.
_FAMILIES = {
    "norm": r"norm|^lrn$",
    "layer": r"conv(?!ert)|dense|fully|linear|gemm|matmul|dot$|embed|rnn|lstm|gru|attention",
    "activation": r"activation|elu|sigmoid|tanh|softmax|softplus|swish|silu",
    "pool": r"pool|resize|sampl",
}


@lru_cache(maxsize=1024)
def family(op: str) -> str:
    return next((name for name, pattern in _FAMILIES.items() if re.search(pattern, op.lower())), "other")


def columns(text: str) -> int:
    """Width in the cells of a monospaced font."""
    return len(text) if text.isascii() else sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def shortened(text: str, most: int) -> str:
    """Printable text of at most `most` columns. It keeps the end, where generated names differ."""
    text = printable(text[-most - 1 :])
    if columns(text) <= most:
        return text
    text = text[-most + 1 :]
    while columns(text) >= most:
        text = text[1:]
    return "…" + text


def local_name(parameter: str, operator: str) -> str:
    """'weight' for 'net_conv0_weight' in the box of 'net_conv0_fwd'."""
    start = 0
    for separator in re.finditer("[_./]", parameter[:-1]):
        if not (operator + separator[0]).startswith(parameter[: separator.end()]):
            break
        start = separator.end()
    return parameter[start:]


def shape_text(tensor: Tensor | None) -> str:
    """Empty if the shape is unknown."""
    if tensor is None or tensor.shape is None:
        return ""
    return "\N{MULTIPLICATION SIGN}".join(map(str, tensor.shape)) or "scalar"


def tensor_note(tensor: Tensor | None) -> str:
    """The shape, and whatever is unusual about the storage."""
    if tensor is None or not tensor.stored:
        return f"{shape_text(tensor)} no values".strip()
    return shape_text(tensor) if tensor.stype == "default" else f"{shape_text(tensor)} {tensor.stype}"
