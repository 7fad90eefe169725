"""What the rules of tensor operators share: saying once how axes correspond, and using that in both directions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod

from ....core.tensor import PartialShape
from .table import Call, Settings, ShapeError, axis_of

MAX_OUTPUTS = 4096  # the shapes of a node with more stay unknown


@dataclass(frozen=True)
class Same:
    """In a layout, an axis that has the size of this axis of the input."""

    axis: int


Layout = list[Same | int | None]


def same_axes(axes: Iterable[int]) -> Layout:
    return [Same(axis) for axis in axes]


def lay_out(call: Call, rank: int, layout: Layout, *, output: int = 0) -> None:
    """The first input has this rank, and the output has this layout."""
    data = call.need(0, (None,) * rank) or ()
    call.give(tuple(data[item.axis] if isinstance(item, Same) else item for item in layout), output)
    sizes = zip(layout, call.output(output) or (), strict=False)
    known = {item.axis: size for item, size in sizes if isinstance(item, Same)}
    call.need(0, tuple(known.get(axis) for axis in range(rank)))


def resize(call: Call, data: PartialShape, sizes: dict[int, int | None], *, output: int = 0) -> None:
    """The output is like the first input but for these axes."""
    lay_out(call, len(data), [sizes.get(axis, Same(axis)) for axis in range(len(data))], output=output)


def insert_axis(call: Call, axis: int, size: int) -> None:
    """The output is like the first input with one more axis."""
    data, result = shape_of(call), call.output()
    if data is not None or (result and (len(result) > 1 or call.is_np_shape)):
        rank = len(result or ()) - 1 if data is None else len(data)
        layout = same_axes(range(rank))
        layout.insert(axis_of(axis, rank + 1), size)
        lay_out(call, rank, layout)


def shape_of(call: Call, index: int = 0) -> PartialShape | None:
    return call.need(index, None)


def ranked(call: Call) -> PartialShape | None:
    """The first input of an operator that keeps the rank, which its output may be the first to tell."""
    result = call.output()
    return call.need(0, None if result is None else (None,) * len(result))


def product(sizes: Sequence[int | None]) -> int | None:
    return None if None in sizes else prod(size for size in sizes if size is not None)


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


def distinct_axes(axes: Sequence[int], rank: int) -> list[int]:
    found = [axis_of(axis, rank) for axis in axes]
    if len(set(found)) < len(found):
        raise ShapeError("it names an axis twice")
    return found


def optional_integer(settings: Settings, name: str) -> int | None:
    return settings.integer(name) if settings.is_set(name) else None


def numbered_outputs(count: int) -> list[str]:
    """How MXNet names the outputs of an operator that gives them no names."""
    if not 0 < count <= MAX_OUTPUTS:
        raise ShapeError(f"it cannot have {count} outputs")
    return ["output"] if count == 1 else [f"output{index}" for index in range(count)]
