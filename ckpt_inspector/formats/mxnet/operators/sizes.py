"""Arithmetic on sizes and shapes of which any part may be unknown."""

import math
from collections.abc import Iterable, Sequence

from ....core.tensor import PartialShape
from .table import ShapeError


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


def total(sizes: Sequence[int | None]) -> int | None:
    return None if None in sizes else sum(size for size in sizes if size is not None)


def equal(a: int | None, b: int | None) -> int | None:
    if a is not None and b is not None and a != b:
        raise ShapeError(f"the sizes {a} and {b} have to be equal")
    return b if a is None else a


def quotient(size: int | None, parts: int) -> int | None:
    if parts < 1 or (size is not None and size % parts):
        raise ShapeError(f"{'a size' if size is None else size} cannot be divided by {parts}")
    return None if size is None else size // parts


def broadcast(shapes: Sequence[PartialShape]) -> PartialShape:
    result: list[int | None] = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        sizes = [shape[axis] for shape in shapes if len(shape) >= -axis]
        large = sorted({size for size in sizes if size is not None and size != 1})
        if len(large) > 1:
            raise ShapeError(f"the sizes {large[0]} and {large[1]} cannot be broadcast together")
        result.append(large[0] if large else None if None in sizes else 1)
    return tuple(result)


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ShapeError(f"there is no axis {axis} among {rank}")
    return axis % rank


def distinct_axes(axes: Sequence[int], rank: int) -> list[int]:
    found = [axis_of(axis, rank) for axis in axes]
    if len(set(found)) < len(found):
        raise ShapeError("it names an axis twice")
    return found
