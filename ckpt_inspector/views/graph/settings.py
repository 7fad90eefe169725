"""The few settings that a box shows beside its operator, such as "relu" or "max 3x3, stride 2"."""

import re
from collections.abc import Iterable, Sequence

from ...core.attributes import Attribute, Notation
from ...core.graph import Node
from ...core.tensor import PartialShape
from ..dimensions import compact
from .labels import family

# Frameworks have their own words for the same setting, and no two use one of these words for different things.
_KINDS = ("act_type", "pool_type", "sample_type", "mode", "interpolation")
_KERNELS = ("kernel", "kernel_size", "kernel_shape", "pool_size", "ksize")
_STRIDES = ("stride", "strides")
# MXNet leaves a default out of the file.
_DEFAULT_KINDS = {"Pooling": "max", "Pooling_v1": "max", "_npx_pooling": "max", "LeakyReLU": "leaky"}
_LONGEST = 60


def brief_settings(node: Node, notation: Notation, weights: Iterable[PartialShape | None] = ()) -> str:
    """`weights` are the shapes of the node's parameters, for a kernel that no attribute states."""
    if family(node.op) not in ("layer", "pool", "activation"):
        return ""
    default = _DEFAULT_KINDS.get(node.op, "") if notation == "plain" else ""
    kind = _word(node, *_KINDS) or default
    if _word(node, "global_pool").lower() in ("true", "1"):
        return f"global {kind}".strip()
    kernel = _sizes(node, _KERNELS, notation) or _kernel_of_weights(node, notation, weights)
    strides = _sizes(node, _STRIDES, notation)
    window = compact(kernel) if len(kernel) > 1 else f"kernel {compact(kernel)}" if kernel else ""
    step = f"stride {compact(strides[:1] if len(set(strides)) == 1 else strides)}" if set(strides) - {1} else ""
    activation = _word(node, "activation")
    if activation == "linear" and family(node.op) != "activation":
        activation = ""
    return ", ".join(filter(None, [f"{kind} {window}".strip(), step, activation]))


def _first(node: Node, names: Sequence[str]) -> Attribute:
    return next((node.attrs[name] for name in names if name in node.attrs), None)


def _word(node: Node, *names: str) -> str:
    value = _first(node, names)
    if isinstance(value, bytes):
        return value[:_LONGEST].decode(errors="replace")
    return str(value)[:_LONGEST] if isinstance(value, str | int) else ""


def _sizes(node: Node, names: Sequence[str], notation: Notation) -> PartialShape:
    """From a list, or from its text as MXNet and NNVM store it. TensorFlow also lists the batch and the channels."""
    sizes = tuple(map(int, re.findall(r"-?\d+", str(_first(node, names))[:_LONGEST])))
    if notation != "tensorflow":
        return sizes
    return sizes[2:] if _word(node, "data_format").startswith("NC") else sizes[1:-1]


def _kernel_of_weights(node: Node, notation: Notation, weights: Iterable[PartialShape | None]) -> PartialShape:
    filters = next((shape for shape in weights if shape and len(shape) > 2), ()) if "Conv" in node.op else ()
    return filters[:-2] if notation == "tensorflow" else filters[2:] if notation == "onnx" else ()
