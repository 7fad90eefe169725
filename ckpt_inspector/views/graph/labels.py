"""The short texts in the graph's boxes."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from ...core.graph import Node
from ...core.tensor import Tensor
from ...core.text import printable
from ..dimensions import compact
from .diagram import Scope

# Frameworks name their operators alike, so a guess from the name is enough to choose a colour. The first match wins.
_FAMILIES = {
    "other": r"random|(?<!sub)(?<!re)(?<!up)sample_|regressionoutput|truncatednormal",
    "norm": r"norm|(^|_)lrn",
    "layer": (
        r"conv(?!ert)|(?<!to)(?<!to_)dense|fully|(?<!bi)linear|gemm|matmul|einsum|dot$|embed|rnn|lstm|gru|attention"
    ),
    "activation": r"activation|elu|sigmoid|tanh|soft(max|min|plus|sign)|swish|silu|_act$",
    "pool": r"pool|resize|sampl|roi_?align",
}
# These are short enough to occur inside other words, so they count only as whole ones.
_WORDS = {
    "control": "foreach while loop cond if case switch merge enter exit iteration call scan",
    "math": (
        "add plus sub subtract minus rminus mul multiply div rdiv divide mod pow power neg negative abs exp log sqrt "
        "rsqrt square squared erf sin cos sum mean prod max min maximum minimum argmax argmin clip floor ceil round "
        "greater less lesser equal logical where select"
    ),
    "layout": (
        "reshape flatten transpose swap swapaxes squeeze unsqueeze expand concat concatenate stack pack unpack split "
        "slice crop pad tile repeat gather take shape layout broadcast cast quantize dequantize requantize"
    ),
}


@lru_cache(maxsize=1024)
def family(op: str) -> str:
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+", op)}
    by_pattern = (name for name, pattern in _FAMILIES.items() if re.search(pattern, op.lower()))
    by_word = (name for name, known in _WORDS.items() if words.intersection(known.split()))
    return next(by_pattern, None) or next(by_word, "other")


def main_operator(operators: Sequence[Node]) -> tuple[str, str]:
    """What best describes a folded scope, if anything does, and its family."""
    by_family = {family(node.op): node.op for node in reversed(operators)}
    # A normalisation that is spelt out in arithmetic is known only by its scope.
    if inner := next((node.scope[-1] for node in operators if node.scope and family(node.scope[-1]) == "norm"), None):
        by_family.setdefault("norm", inner)
    name = next((name for name in ("layer", "norm", "pool", "activation") if name in by_family), "other")
    return "" if name == "other" else by_family[name], name


def operator_title(op: str) -> str:
    """TVM names a fused operator for all that it does, between words and a number that tell the reader nothing."""
    if not (fused := re.fullmatch(r"fused?_+(.+?)(_\d+)?", op)):
        return op
    words = (word for word in fused[1].split("_") if word not in ("", "nn", "contrib", "broadcast", "elemwise"))
    return " ".join(words) or op


def scope_name(scope: Scope) -> str:
    return "/".join(scope)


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
    return "" if tensor is None or tensor.shape is None else compact(tensor.shape)


def tensor_note(tensor: Tensor | None) -> str:
    """The shape, and whatever is unusual about the storage."""
    if tensor is None or not tensor.stored:
        return f"{shape_text(tensor)} no values".strip()
    return shape_text(tensor) if tensor.stype == "default" else f"{shape_text(tensor)} {tensor.stype}"
