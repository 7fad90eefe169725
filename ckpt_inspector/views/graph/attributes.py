"""A node's attributes as short texts, written the way that the users of its framework know them."""

from collections.abc import Callable

from ...core.attributes import Attribute, Notation, ShapeAttribute, TensorAttribute
from ...core.graph import Graph, Node

_MOST_ITEMS = 16
_LONGEST = 200


def attribute_texts(graph: Graph, node: Node) -> dict[str, str]:
    text = _TEXTS[graph.notation]
    return {name: text(value) for name, value in node.attrs.items()}


def _onnx_text(value: Attribute) -> str:
    match value:
        case bytes():
            return value[:_LONGEST].decode(errors="replace")
        case TensorAttribute():
            return f"a tensor of shape {value.shape}"
        case tuple():
            return str(list(value[:_MOST_ITEMS])) + (" ..." if len(value) > _MOST_ITEMS else "")
    return _scalar_text(value)


def _tensorflow_text(value: Attribute) -> str:
    match value:
        case bytes():
            return value[:_LONGEST].decode(errors="backslashreplace") + ("…" if len(value) > _LONGEST else "")
        case ShapeAttribute(None):
            return "unknown"
        case ShapeAttribute(tuple(sizes)):
            return f"({', '.join('?' if size is None else str(size) for size in sizes)})"
        case TensorAttribute(shape, dtype, values):
            described = f"{dtype or 'unknown type'} {_tensorflow_text(ShapeAttribute(shape))}"
            return f"{described}: {', '.join(map(_scalar_text, values))}" if values else described
        case tuple():
            more = f", and {len(value) - _MOST_ITEMS:,} more" if len(value) > _MOST_ITEMS else ""
            return f"[{', '.join(map(_tensorflow_text, value[:_MOST_ITEMS]))}{more}]"
    return _scalar_text(value)


def _scalar_text(value: Attribute) -> str:
    if isinstance(value, float):
        return f"{value:.7g}"  # the digits of a float32
    return "" if value is None else str(value)


_TEXTS: dict[Notation, Callable[[Attribute], str]] = {
    "plain": str,
    "keras": lambda value: str(value)[:_LONGEST],
    "onnx": _onnx_text,
    "tensorflow": _tensorflow_text,
}
