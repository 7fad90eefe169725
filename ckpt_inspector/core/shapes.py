"""What shape inference finds out about a graph."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .errors import OptionError
from .tensor import PartialShape

InputShapes = Mapping[str, PartialShape]
NamedShapes = Mapping[str, Sequence[int | str | None]]  # an open size may have a name, such as "batch"

_SEPARATOR = re.compile(r"\s*[,xX\N{MULTIPLICATION SIGN}]\s*|\s+")
_SIZE = re.compile("[0-9]{1,18}")
_UNKNOWN = ("?", "None", "-1")


@dataclass(frozen=True)
class Mismatch:
    """The node at position `node` cannot take its inputs. `tensor` is the stored one that does not fit, if any."""

    node: int
    message: str
    tensor: str | None = None


@dataclass(frozen=True)
class Inference:
    """A shape has None for an unknown dimension, and is None when even its rank is unknown.

    `outputs` and `multiply_adds` run parallel to the graph's nodes. `named` uses the framework's own names.
    """

    named: Mapping[str, PartialShape | None]
    inputs: Mapping[str, PartialShape | None]
    outputs: Sequence[tuple[PartialShape | None, ...]]
    multiply_adds: Sequence[int | None]
    mismatches: Sequence[Mismatch] = ()  # in graph order
    unknown_operators: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the nodes of each


def common_shape(a: PartialShape | None, b: PartialShape | None) -> PartialShape | None:
    """What is true of both."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else None for x, y in zip(a, b, strict=True))


def format_shape(shape: PartialShape | None) -> str:
    """`(1, 3, ?, ?)`."""
    return "unknown" if shape is None else str(tuple(shape)).replace("None", "?")


def parse_shape(text: str) -> PartialShape:
    """Reads `1,3,224,224`, `1x3x224x224` and `(?, 3, 224, 224)`. Empty brackets are a scalar."""
    inner = text.strip()
    if inner[:1] + inner[-1:] in ("()", "[]"):
        inner = inner[1:-1].strip()
        if not inner:
            return ()
    words = _SEPARATOR.split(inner.removesuffix(",").rstrip())
    if not all(word in _UNKNOWN or _SIZE.fullmatch(word) for word in words):
        raise OptionError(f"{text!r} is not a shape. Write sizes such as 1,3,224,224, with ? for an unknown one.")
    return tuple(None if word in _UNKNOWN else int(word) for word in words)


def parse_named_shape(text: str) -> tuple[int | str | None, ...]:
    """Also reads `batch, 3, 224, 224`."""
    words = [word.strip() for word in text.strip().strip("()[]").removesuffix(",").split(",")]
    is_name = [word[:1].isalpha() and word not in _UNKNOWN for word in words]
    if not any(is_name):
        return parse_shape(text)
    parts = ((word,) if named else parse_shape(word) for word, named in zip(words, is_name, strict=True))
    return tuple(size for part in parts for size in part)


def fits(shape: PartialShape | None, wanted: PartialShape | None) -> bool:
    """Whether two shapes agree wherever both are known."""
    if shape is None or wanted is None or shape == wanted:
        return True
    return len(shape) == len(wanted) and all(
        a is None or b is None or a == b for a, b in zip(shape, wanted, strict=True)
    )
