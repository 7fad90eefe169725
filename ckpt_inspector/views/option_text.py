"""A fix's option as the text of a box, and back."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from ..core.errors import OptionError
from ..core.options import Option
from ..core.shapes import parse_named_shape, parse_shape
from ..core.sizes import spelt_size
from ..core.text import printable
from .dimensions import editable

_ARROW = "->"
_NUMBERS: dict[str, tuple[Callable[[str], float], str]] = {
    "number": (float, "a number"),
    "integer": (int, "a whole number"),
}
PLACEHOLDERS = {
    "names": "One name a line, or select rows of the table",
    "mapping": f"old name {_ARROW} new name, one pair a line",
    "data": "The path of an .npz",
    "regex": "A regular expression",
    "checkpoint": "Path of a checkpoint",
    "checkpoints": "The path of one checkpoint a line",
    "shapes": "name: 1, 3, 224, 224, one input a line",
    "named shapes": "name: batch, 3, 224, 224, one input a line",
    "number": "A number",
    "integer": "A whole number",
    "integers": "Whole numbers, such as 1, 0",
    "size": "Bytes, or a size such as 5GB",
    "json": 'Text, or JSON such as 8, true or ["a"]',
}


def written(option: Option, value: Any) -> str:
    if value is None:
        return ""
    if option.kind in ("names", "checkpoints"):
        return "\n".join(map(printable, value))
    if option.kind == "mapping":
        return "\n".join(printable(f"{old} {_ARROW} {new}") for old, new in value.items())
    if option.kind in ("shapes", "named shapes"):
        return "\n".join(printable(f"{name}: {editable(shape)}") for name, shape in value.items())
    if option.kind == "integers":
        return ", ".join(map(str, value))
    if option.kind == "size":
        return spelt_size(value)
    if option.kind == "json":
        is_plain = isinstance(value, str) and value.strip() and value.isprintable() and _json_or_text(value) == value
        return str(value) if is_plain else json.dumps(value)
    return str(value).removesuffix(".0") if option.kind in _NUMBERS else printable(value)


def parsed(option: Option, typed: str, inputs: Sequence[str]) -> Any:
    """None for an empty box. `inputs` names the graph's: a lone one need not be named."""
    lines = [line.strip() for line in typed.splitlines() if line.strip()]
    if option.kind in ("names", "checkpoints"):
        return lines or None
    if option.kind == "mapping":
        return dict(_pair(option, line) for line in lines) or None
    if option.kind in ("shapes", "named shapes"):
        return dict(_shape(option, line, inputs) for line in lines) or None
    if option.kind in _NUMBERS:
        return _number(option, typed) if lines else None
    if option.kind == "integers":
        return option.checked(typed) if lines else None
    if option.kind == "json":
        return _json_or_text(typed) if lines else None
    return typed or None


def _shape(option: Option, line: str, inputs: Sequence[str]) -> tuple[str, Sequence[int | str | None]]:
    name, colon, sizes = line.rpartition(":")
    if not colon and len(inputs) != 1:
        raise OptionError(f"each line of {option.name!r} must be 'name: shape'; one is {line!r}.")
    parse = parse_shape if option.kind == "shapes" else parse_named_shape
    return name.strip() if colon else inputs[0], parse(sizes.strip())


def _number(option: Option, typed: str) -> float:
    read, wanted = _NUMBERS[option.kind]
    try:
        return read(typed)
    except ValueError:
        raise OptionError(f"the option {option.name!r} must be {wanted}; it was {typed!r}.") from None


def _json_or_text(typed: str) -> Any:
    try:
        return json.loads(typed, parse_constant=str)
    except (ValueError, RecursionError):
        return typed


def _pair(option: Option, line: str) -> tuple[str, str]:
    old, arrow, new = line.partition(_ARROW)
    if not arrow:
        raise OptionError(f"each line of {option.name!r} must be 'old {_ARROW} new'; one is {line!r}.")
    return old.strip(), new.strip()
