"""What the rules of neural-network layers share."""

import math
from collections.abc import Iterable

from ....core.tensor import PartialShape
from .table import Call, ShapeError


def pairs(text: str) -> dict[str, str]:
    """Defaults, written as `"axis=1 eps=0.001"`."""
    return dict(pair.split("=") for pair in text.split())


def fitted(call: Call, index: int, *shape: int | None) -> PartialShape:
    """`Call.need` for a shape of known rank."""
    return call.need(index, shape) or shape


def with_rank(call: Call, index: int, rank: int) -> PartialShape:
    return fitted(call, index, *(None,) * rank)


def known(call: Call, index: int) -> PartialShape | None:
    """What is known of an input; None also if the node lacks it."""
    return call.need(index, None)


def size_at(shape: PartialShape | None, rank: int, axis: int) -> int | None:
    """One dimension of a shape, provided that it has the expected rank."""
    return shape[axis] if shape is not None and len(shape) == rank else None


def first_known(*sizes: int | None) -> int | None:
    return next((size for size in sizes if size is not None), None)


def times(*sizes: int | None) -> int | None:
    return None if None in sizes else math.prod(size for size in sizes if size is not None)


def volume(shape: Iterable[int | None] | None) -> int | None:
    return None if shape is None else times(*shape)


def divided(size: int | None, parts: int, what: str) -> int | None:
    if size is not None and size % parts:
        raise ShapeError(f"{size} {what} cannot be divided by {parts}")
    return None if size is None else size // parts


def replaced(shape: PartialShape, axis: int, size: int | None) -> PartialShape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def at_least(shape: PartialShape, rank: int) -> None:
    if len(shape) < rank:
        raise ShapeError(f"it needs at least {rank} dimensions")


def positive(call: Call, name: str) -> int:
    if (number := call.settings.integer(name)) < 1:
        raise call.settings.unreadable(name)
    return number


def positives(call: Call, name: str, count: int) -> tuple[int, ...]:
    numbers = call.settings.integers(name)
    if len(numbers) != count or min(numbers) < 1:
        raise call.settings.unreadable(name)
    return numbers


def passed_through(call: Call) -> PartialShape | None:
    """The first input and the first output have one shape, which is returned."""
    shape = call.need(0, call.output())
    call.give(shape)
    return shape
