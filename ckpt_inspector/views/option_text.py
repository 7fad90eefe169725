"""A fix's option as the text of a box, and back."""

from collections.abc import Sequence
from typing import Any

from ..core.errors import OptionError
from ..core.options import Option
from ..core.shapes import parse_shape
from ..core.tensor import PartialShape
from ..core.text import printable
from .dimensions import editable

_ARROW = "->"
PLACEHOLDERS = {
    "names": "One name a line, or select rows of the table",
    "mapping": f"old name {_ARROW} new name, one pair a line",
    "regex": "A regular expression",
    "checkpoint": "Path of a checkpoint",
    "shapes": "name: 1, 3, 224, 224, one input a line",
    "number": "A number",
}


def written(option: Option, value: Any) -> str:
    if value is None:
        return ""
    if option.kind == "names":
        return "\n".join(map(printable, value))
    if option.kind == "mapping":
        return "\n".join(printable(f"{old} {_ARROW} {new}") for old, new in value.items())
    if option.kind == "shapes":
        return "\n".join(printable(f"{name}: {editable(shape)}") for name, shape in value.items())
    return str(value).removesuffix(".0") if option.kind == "number" else printable(value)


def parsed(option: Option, typed: str, inputs: Sequence[str]) -> Any:
    """None for an empty box. `inputs` names the graph's: a lone one need not be named."""
    lines = [line.strip() for line in typed.splitlines() if line.strip()]
    if option.kind == "names":
        return lines or None
    if option.kind == "mapping":
        return dict(_pair(option, line) for line in lines) or None
    if option.kind == "shapes":
        return dict(_shape(option, line, inputs) for line in lines) or None
    if option.kind == "number":
        return _number(option, typed) if lines else None
    return typed or None


def _shape(option: Option, line: str, inputs: Sequence[str]) -> tuple[str, PartialShape]:
    name, colon, sizes = line.rpartition(":")
    if not colon and len(inputs) != 1:
        raise OptionError(f"each line of {option.name!r} must be 'name: shape'; one is {line!r}.")
    return name.strip() if colon else inputs[0], parse_shape(sizes.strip())


def _number(option: Option, typed: str) -> float:
    try:
        return float(typed)
    except ValueError:
        raise OptionError(f"the option {option.name!r} must be a number; it was {typed!r}.") from None


def _pair(option: Option, line: str) -> tuple[str, str]:
    old, arrow, new = line.partition(_ARROW)
    if not arrow:
        raise OptionError(f"each line of {option.name!r} must be 'old {_ARROW} new'; one is {line!r}.")
    return old.strip(), new.strip()
