"""Shapes as the widget writes them."""

from collections.abc import Iterable

from ..core.tensor import PartialShape


def compact(shape: PartialShape | None) -> str:
    """For the graph and the tables."""
    if shape is None:
        return "unknown"
    return "\N{MULTIPLICATION SIGN}".join(_sizes(shape)) or "scalar"


def shapes_text(shapes: Iterable[PartialShape | None]) -> str:
    """The first of several outputs, and how many other shapes they have."""
    distinct = list(dict.fromkeys(shapes))
    if len(distinct) > 1:
        return f"{compact(distinct[0])} +{len(distinct) - 1}"
    return compact(distinct[0]) if distinct else ""


def editable(shape: PartialShape) -> str:
    """For a text box: `parse_shape` reads it back."""
    return ", ".join(_sizes(shape)) or "()"


def _sizes(shape: PartialShape) -> list[str]:
    return ["?" if size is None else str(size) for size in shape]
